"""The control that any ranker must beat."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from skyglean.ml.rankers.base import Labels, Pool, Ranker, Ranking, Reason, best


class Chance(Ranker):
    def fit(self, pool: Pool) -> Self:
        self._scores = np.random.default_rng(self.random_state).random(len(pool))
        return self

    def rank(self, labels: Labels, available: NDArray[np.bool_], count: int) -> Ranking:
        leaders = best(self._scores, available, count)
        return Ranking(leaders, [Reason.RANDOM] * len(leaders), self._scores)
