"""Find the candidates nearest to others in feature space, holding one shard at a time."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import faiss
import numpy as np
from numpy.typing import ArrayLike, NDArray

from skyglean.ml.sampling import sample_rows
from skyglean.sky.store.dataset import Store
from skyglean.sky.store.files import replacing

EXACT_ROWS = 50_000  # Up to here a full scan takes a few milliseconds, and needs no file.
CELLS_SEARCHED = 12
ROWS_PER_CELL = 40  # To train on.


class SimilarityIndex:
    """For a large dataset the index takes a while to build, and is kept at `path`."""

    def __init__(self, store: Store, names: Sequence[str], path: Path) -> None:
        self._store, self._names = store, names
        if len(store) <= EXACT_ROWS:
            self._index = self._filled("Flat")
            return
        try:
            self._index = faiss.read_index(str(path), faiss.IO_FLAG_MMAP)
        except RuntimeError:  # It is missing or damaged.
            index = self._filled(f"IVF{int(np.sqrt(len(store)) / 2)},SQ8")
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as stream:
                faiss.write_index(index, faiss.PyCallbackIOWriter(stream.write))  # type: ignore[attr-defined]
            self._index = faiss.read_index(str(path), faiss.IO_FLAG_MMAP)
        faiss.extract_index_ivf(self._index).nprobe = CELLS_SEARCHED

    def nearest(self, row: int, count: int) -> list[int]:
        """The rows most like `row`, nearest first and without `row` itself."""
        return [other for other in self.around([row], count + 1).tolist() if other != row][:count]

    def around(self, rows: ArrayLike, count: int) -> NDArray[np.int64]:
        """About `count` rows in all: the nearest to each of `rows` in turn."""
        queries = self._store.vectors(self._names, rows)
        _, found = self._index.search(queries, -(-count // len(queries)))
        return found[found >= 0]

    def _filled(self, recipe: str) -> faiss.Index:
        store, names = self._store, self._names
        index = faiss.index_factory(store.vectors(names, [0]).shape[1], recipe)
        if index.is_trained:
            return self._add_rows(index)
        sample = sample_rows(len(store), ROWS_PER_CELL * faiss.extract_index_ivf(index).nlist)

        def build(empty: faiss.Index) -> faiss.Index:
            empty.train(store.vectors(names, sample))
            return self._add_rows(empty)

        if faiss.get_num_gpus():
            # faiss reports a lack of GPU memory as it does any other error.
            with suppress(RuntimeError):
                return faiss.index_gpu_to_cpu(build(faiss.index_cpu_to_all_gpus(index, ngpu=1)))
        return build(index)

    def _add_rows(self, index: faiss.Index) -> faiss.Index:
        for number in range(len(self._store.shards)):
            index.add(self._store.vectors(self._names, self._store.rows_in(number)))
        return index


def squared_distances(
    store: Store, names: Sequence[str], examples: NDArray[np.int64], rows: NDArray[np.int64]
) -> NDArray[np.float32]:
    """Of each of `rows` from the nearest of the example rows."""
    targets = {name: store.vectors([name], examples) for name in names}
    distances = np.empty(len(rows), np.float32)
    for shard, places, indices in store.locate(rows):
        # Picking most of a shard's rows out takes longer than measuring them all.
        before, after = (slice(None), indices) if len(indices) > 5000 else (indices, slice(None))
        squares = sum(_squares(shard.features(n)[before], targets[n]) for n in names)
        distances[places] = np.min(squares, axis=1)[after]
    return distances


def _squares(features: NDArray[np.float32], targets: NDArray[np.float32]) -> NDArray[np.float32]:
    lengths = np.einsum("nd,nd->n", features, features)[:, None]
    return lengths - 2 * features @ targets.T + np.sum(targets**2, axis=1)
