"""Isolation forest and neighbour score: the method of Astronomaly (Lochner & Bassett 2021)."""

from typing import Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.ensemble import IsolationForest, RandomForestRegressor
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.preprocessing import minmax_scale

from skyglean.ml.rankers import screening
from skyglean.ml.rankers.base import TOP_SCORE, Labels, Pool, Ranker, Ranking, Reason, best
from skyglean.ml.sampling import sample_rows

TREES = 200
ROUGH_TREES = 32  # Enough to tell which rows of a large pool could be among the oddest.
ODDEST_SHARE = 0.025
BLOCK_ROWS = 8192

Floats = NDArray[np.floating]


class NeighbourScore(Ranker):
    """Outliers first, turning down those near candidates that were labelled dull."""

    def fit(self, pool: Pool) -> Self:
        self._features = features = pool.first
        self._sample = sample = features[sample_rows(len(pool), screening.WHOLE_ROWS)]
        forest = IsolationForest(n_estimators=TREES, random_state=self.random_state).fit(sample)
        oddness = usual = -forest.score_samples(sample)
        if len(sample) < len(pool):
            rough = IsolationForest(n_estimators=ROUGH_TREES, random_state=self.random_state)
            oddness = _oddness(rough.fit(sample), features)
            count = max(int(ODDEST_SHARE * len(pool)), len(sample))
            oddest = best(oddness, np.ones(len(pool), bool), count)
            oddness[oddest] = _oddness(forest, features[oddest])
        self._outlier_scores = minmax_scale(oddness.clip(min=usual.min()), (0, TOP_SCORE))
        return self

    def rank(self, labels: Labels, available: NDArray[np.bool_], count: int) -> Ranking:
        scores, predicted = self._outlier_scores, None
        if len(labels):
            scores, predicted = self._weigh_labels(labels, available, count)
        leaders = best(scores, available, count)
        liked = np.zeros(len(leaders)) if predicted is None else predicted[leaders] > TOP_SCORE / 2
        reasons = [Reason.LIKE_FINDS if like else Reason.OUTLIER for like in liked]
        return Ranking(leaders, reasons, scores, predicted)

    def _weigh_labels(
        self, labels: Labels, available: NDArray[np.bool_], count: int
    ) -> tuple[Floats, Floats]:
        """Labels only ever lower a score. So go down a large pool from its oddest row, and stop
        where no other could still lead. The rest keep their order, behind the leaders."""
        labelled, ceilings = self._features[labels.rows], self._outlier_scores
        forest = RandomForestRegressor(TREES, n_jobs=-1, random_state=self.random_state)
        # Threads would add the predictions up in a different order each time.
        forest.fit(labelled, labels.scores).set_params(n_jobs=None)
        usual_distance = pairwise_distances_argmin_min(self._sample, labelled)[1].mean() or 1
        scores, predicted = np.zeros(len(ceilings)), np.full(len(ceilings), np.nan)
        waiting, rows, last_leader = available.copy(), np.arange(len(ceilings)), 0.0
        if len(self._sample) < len(ceilings):
            rows = best(ceilings, waiting, max(count, BLOCK_ROWS))
        while len(rows):
            predicted[rows] = forest.predict(self._features[rows])
            _, distances = pairwise_distances_argmin_min(self._features[rows], labelled)
            remoteness = distances / usual_distance
            scores[rows] = neighbour_score(ceilings[rows], predicted[rows], remoteness)
            waiting[rows] = False
            last_leader = scores[best(scores, available & ~waiting, count)].min(initial=TOP_SCORE)
            rows = best(ceilings, waiting & (ceilings > last_leader), 2 * len(rows))
        unweighed = np.isnan(predicted)
        scores[unweighed] = ceilings[unweighed] * last_leader / TOP_SCORE
        return scores, predicted


def _oddness(forest: IsolationForest, features: NDArray[np.float32]) -> Floats:
    blocks = np.split(features, range(4 * BLOCK_ROWS, len(features), 4 * BLOCK_ROWS))
    in_threads = Parallel(n_jobs=-1, prefer="threads")
    return -np.concatenate(in_threads(map(delayed(forest.score_samples), blocks)))


def neighbour_score(outlier_scores: Floats, predicted: Floats, remoteness: Floats) -> Floats:
    """S′ = S · tanh(exp(d / d̄) − 1 + artanh u), with u = 0.1 + 0.85 · clip(û, 0.1, 5) / 5.

    û is the predicted label and d the distance to the nearest labelled candidate, so the labels
    count for less the further away they are. `remoteness` is d / d̄.
    """
    relevance = 0.1 + 0.85 * predicted.clip(0.1, TOP_SCORE) / TOP_SCORE
    growth = np.expm1(np.minimum(remoteness, 10))  # tanh is 1 long before.
    return outlier_scores * np.tanh(growth + np.arctanh(relevance))
