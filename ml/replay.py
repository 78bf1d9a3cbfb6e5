"""Vet a pool against known answers, to compare rankers."""

import numpy as np
from numpy.typing import NDArray

from skyglean.ml.rankers.base import FIND_SCORE, Labels, Ranker


def replay(ranker: Ranker, truth: NDArray[np.float64], *, views: int, batch: int) -> list[int]:
    """The running total of finds after each view.

    The fitted ranker starts with no labels and learns only the answers that it asks for, `batch`
    at a time. Rows whose `truth` is NaN are never shown.
    """
    available = ~np.isnan(truth)
    viewed = np.empty(0, np.int64)
    while len(viewed) < views and available.any():
        count = min(batch, views - len(viewed))
        chosen = ranker.rank(Labels(viewed, truth[viewed]), available, count).leaders
        available[chosen] = False
        viewed = np.concatenate([viewed, chosen])
    return np.cumsum(truth[viewed] >= FIND_SCORE).tolist()
