"""Forecast the finds in the next hundred ranked views."""

from collections.abc import Sequence
from dataclasses import dataclass

from scipy import stats

VIEWS = 100
MIN_VIEWS = 30


@dataclass(frozen=True)
class Forecast:
    value: float
    low: int  # A 95% interval.
    high: int


def next_hundred(is_find: Sequence[bool]) -> Forecast | None:
    """From the outcomes of the ranked views so far, oldest first. None if they are too few."""
    if len(is_find) < MIN_VIEWS:
        return None
    recent = is_find[-MIN_VIEWS:]
    finds = stats.betabinom(VIEWS, sum(recent) + 0.5, len(recent) - sum(recent) + 0.5)
    low, high = finds.interval(0.95)
    return Forecast(float(finds.mean()), int(low), int(high))
