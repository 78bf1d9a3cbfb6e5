"""Score a pool of millions by scoring a few thousand of its rows exactly.

A stand-in for the exact score is fitted to a fixed sample of anchors: linear in the features and in
their lengths, plus what that misses at the row's nearest anchor. It takes one pass over the pool.
The rows that it likes best are then scored exactly.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from skyglean.ml.rankers.base import best

WHOLE_ROWS = 20_000  # A pool up to this size is scored exactly throughout.
ANCHORS = 1500
ROUNDS = (2000, 3000)  # Rows scored exactly after each fit. The first lot improve the second fit.
COARSE_COMPONENTS = 8  # Of each set, which are enough to find a row's anchor.
RIDGE = 1e-2
CHUNK_ROWS = 4096

Singles = NDArray[np.float32]
Rows = NDArray[np.int64]


class Screen:
    def __init__(self, sets: Sequence[Singles], random: np.random.Generator) -> None:
        self._sets, self._size = sets, len(sets[0])
        if self._size <= WHOLE_ROWS:
            return
        self._anchors = np.sort(random.choice(self._size, ANCHORS, replace=False))
        # Capped, so that a wild outlier does not take the lead for its length alone.
        lengths = np.column_stack([np.einsum("nd,nd->n", each, each) for each in sets])
        self._lengths = np.log1p(np.minimum(lengths, 25))
        anchors = self._coarse(self._anchors)
        halves = np.square(anchors).sum(axis=1) / 2
        self._nearest = np.empty(self._size, np.int16)
        for start in range(0, self._size, CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            self._nearest[chunk] = (self._coarse(chunk) @ anchors.T - halves).argmax(axis=1)

    def __call__(self, exact: Callable[[Rows], Singles], available: NDArray[np.bool_]) -> Singles:
        """Apply `exact`, whose result is (quantity, row) with the score first, to the whole pool.

        Rows that are not scored exactly get NaN for all but the score. That is the stand-in,
        lowered until it can put none of them ahead of the best exact rows.
        """
        if self._size <= WHOLE_ROWS:
            return exact(np.arange(self._size))
        rows, values = self._anchors, exact(self._anchors)
        waiting = available.copy()
        for count in ROUNDS:
            waiting[rows] = False
            guesses = self._guess(rows, values[0])
            more = best(guesses, waiting, count)
            rows, values = np.concatenate([rows, more]), np.hstack([values, exact(more)])
        waiting[rows] = False
        if waiting.any():
            guesses -= max(0, guesses[waiting].max() - np.median(values[0, ANCHORS:]))
        whole = np.full((len(values), self._size), np.nan, np.float32)
        whole[0] = guesses
        whole[:, rows] = values
        return whole

    def _guess(self, rows: Rows, scores: Singles) -> Singles:
        parts = [*self._sets, self._lengths]
        design = np.hstack([part[rows] for part in parts]).clip(-5, 5).astype(np.float64)
        design -= design.mean(axis=0)
        normal = design.T @ design + RIDGE * np.eye(design.shape[1])
        weights = np.linalg.solve(normal, design.T @ scores).astype(np.float32)
        ends = np.cumsum([part.shape[1] for part in parts])[:-1]
        linear = np.zeros(self._size, np.float32)
        for part, its_weights in zip(parts, np.split(weights, ends), strict=True):
            linear += part @ its_weights

        misses, cells = scores - linear[rows], self._nearest[rows]
        usual = np.median(misses)
        # Drawn towards the usual miss, as one anchor says little of its cell.
        counts = np.bincount(cells, minlength=ANCHORS) + 0.5
        by_cell = np.bincount(cells, misses - usual, ANCHORS) / counts
        return linear + (usual + by_cell).astype(np.float32)[self._nearest]

    def _coarse(self, rows: Rows | slice) -> Singles:
        return np.hstack([each[rows, :COARSE_COMPONENTS] for each in self._sets])
