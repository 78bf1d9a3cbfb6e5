"""Isolation forest and neighbour score: the method of Astronomaly (Lochner & Bassett 2021)."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import IsolationForest, RandomForestRegressor
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.preprocessing import minmax_scale

from skyglean.ml.rankers.base import TOP_SCORE, Labels, Pool, Ranker, Ranking, Reason, best

TREES = 200


class NeighbourScore(Ranker):
    """Outliers first, turning down those near candidates that were labelled dull."""

    def fit(self, pool: Pool) -> Self:
        self._features = pool.first
        forest = IsolationForest(n_estimators=TREES, random_state=self.random_state)
        oddness = -forest.fit(self._features).score_samples(self._features)
        self._outlier_scores = minmax_scale(oddness, (0, TOP_SCORE))
        return self

    def rank(self, labels: Labels, available: NDArray[np.bool_], count: int) -> Ranking:
        scores, predicted = self._outlier_scores, None
        if len(labels):
            labelled = self._features[labels.rows]
            forest = RandomForestRegressor(TREES, random_state=self.random_state)
            predicted = forest.fit(labelled, labels.scores).predict(self._features)
            _, distances = pairwise_distances_argmin_min(self._features, labelled)
            scores = neighbour_score(scores, predicted, distances)

        leaders = best(scores, available, count)
        liked = np.zeros(len(leaders)) if predicted is None else predicted[leaders] > TOP_SCORE / 2
        reasons = [Reason.LIKE_FINDS if like else Reason.OUTLIER for like in liked]
        return Ranking(leaders, reasons, scores, predicted)


def neighbour_score(
    outlier_scores: NDArray[np.floating],
    predicted: NDArray[np.floating],
    distances: NDArray[np.floating],
) -> NDArray[np.floating]:
    """S′ = S · tanh(exp(d / d̄) − 1 + artanh u), with u = 0.1 + 0.85 · clip(û, 0.1, 5) / 5.

    û is the predicted label and d the distance to the nearest labelled candidate, so the labels
    count for less the further away they are.
    """
    relevance = 0.1 + 0.85 * predicted.clip(0.1, TOP_SCORE) / TOP_SCORE
    remoteness = np.minimum(distances / (distances.mean() or 1), 10)  # tanh is 1 long before.
    return outlier_scores * np.tanh(np.expm1(remoteness) + np.arctanh(relevance))
