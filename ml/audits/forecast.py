"""Forecast the finds in the next hundred ranked views."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

VIEWS = 100
MIN_FINDS = 10  # With fewer, and fewer views than it looks ahead, the ranker is still learning.
HALF_LIFE_VIEWS = 10
LASTING_SHARE = 0.4  # Of its yield, what a ranker keeps on average as it runs out of finds,
FINDS_TO_LEARN = 5  # though until it has about so many it may well improve.
CHANGE_SHAPE = 1.25  # Of the gamma distribution of that change.
LEVELS = (np.arange(40) + 0.5) / 40


@dataclass(frozen=True)
class Forecast:
    value: float
    low: int  # A 95% interval.
    high: int


def next_hundred(is_find: Sequence[bool]) -> Forecast | None:
    """From the outcomes of the ranked views so far, oldest first. None if it is too soon to say.

    The chance of a find will be 1 − (1 − p)^c. The recent views give a beta distribution for p,
    and c is an uncertain change.
    """
    outcomes = np.asarray(is_find, bool)
    finds = outcomes.sum()
    if len(outcomes) < VIEWS and finds < MIN_FINDS:
        return None

    weights = 0.5 ** (np.arange(len(outcomes))[::-1] / HALF_LIFE_VIEWS)
    recent = special.betaincinv(weights @ outcomes + 0.5, weights @ ~outcomes + 0.5, LEVELS)
    mean_change = LASTING_SHARE + FINDS_TO_LEARN / (finds + FINDS_TO_LEARN)
    change = special.gammaincinv(CHANGE_SHAPE, LEVELS) * mean_change / CHANGE_SHAPE
    chances = 1 - np.power.outer(1 - recent, change)

    def at_most(count: int) -> float:
        return special.bdtr(count, VIEWS, chances).mean()

    low, value, high = (bisect(range(VIEWS), level, key=at_most) for level in (0.025, 0.5, 0.975))
    return Forecast(value, low, high)
