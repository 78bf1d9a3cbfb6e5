"""Find the candidates nearest to others in feature space."""

import faiss
import numpy as np
from numpy.typing import NDArray

EXACT_ROWS = 100_000  # Up to here a full scan takes a few milliseconds.
CELLS_SEARCHED = 16


class SimilarityIndex:
    def __init__(self, features: NDArray[np.float32]) -> None:
        self._features = features
        rows, width = features.shape
        if rows <= EXACT_ROWS:
            self._index = faiss.index_factory(width, "Flat")
        else:
            cells = int(np.sqrt(rows) / 2)
            self._index = faiss.index_factory(width, f"IVF{cells},SQ8")
            self._index.train(features[np.random.default_rng(0).choice(rows, 40 * cells, False)])
            faiss.extract_index_ivf(self._index).nprobe = CELLS_SEARCHED
        self._index.add(features)

    def nearest(self, row: int, count: int) -> list[int]:
        """The rows most like `row`, nearest first and without `row` itself."""
        _, found = self._index.search(self._features[row : row + 1], count + 1)
        return [other for other in found[0].tolist() if other not in (row, -1)][:count]
