"""The contract that every ranker keeps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skyglean.sky.stamps import Stamp

TOP_SCORE = 5.0
FIND_SCORE = 4.0


class Reason(StrEnum):
    """Why a candidate was put forward. Labels store the names, and pages show the values."""

    COVERAGE = "it samples the variety in the data"
    OUTLIER = "it is unlike most of the data"
    LIKE_FINDS = "it is like the ones you rated highly"
    UNCERTAIN = "it is unlike anything you have labelled"
    BEST_GUESS = "it is the most promising one left"
    RANDOM = "it was drawn at random"
    RESTORED = "it was put back in the queue"


@dataclass(frozen=True, eq=False)
class Pool:
    """Every candidate's features, as (row, component) arrays by the name of the set."""

    sets: Mapping[str, NDArray[np.float32]]
    stamp: Callable[[int], Stamp | None] | None = None  # By row, for rankers that read pixels.

    def __len__(self) -> int:
        return len(self.first)

    @property
    def first(self) -> NDArray[np.float32]:
        """For methods that work on one set."""
        return next(iter(self.sets.values()))


@dataclass(frozen=True)
class Labels:
    """The labelled rows of a pool, oldest first, with their scores from 0 to `TOP_SCORE`.

    `examples` are finds from outside the pool, as (example, component) arrays by the name of the
    set. They may lack some sets, and not every ranker reads them.
    """

    rows: NDArray[np.int64]
    scores: NDArray[np.float64]
    examples: Mapping[str, NDArray[np.float32]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)


@dataclass(frozen=True)
class Ranking:
    """The rows to show next, best first, and what the ranker makes of every row in the pool."""

    leaders: NDArray[np.int64]
    reasons: list[Reason]  # One for each leader.
    scores: NDArray[np.floating]  # Higher comes sooner.
    predicted: NDArray[np.floating] | None = None  # The expected label, or NaN,
    spread: NDArray[np.floating] | None = None  # and its standard deviation.


class Ranker(ABC):
    """`fit` does the work that no label changes, and `rank` the rest.

    The same pool, seed and labels always give the same ranking.
    """

    def __init__(self, *, random_state: int = 0) -> None:
        self.random_state = random_state

    @abstractmethod
    def fit(self, pool: Pool) -> Self: ...

    @abstractmethod
    def rank(self, labels: Labels, available: NDArray[np.bool_], count: int) -> Ranking:
        """Choose up to `count` leaders from the rows where `available` is true."""


def best(
    scores: NDArray[np.floating], available: NDArray[np.bool_], count: int
) -> NDArray[np.int64]:
    """The `count` available rows with the highest scores, highest first."""
    rows = np.flatnonzero(available)
    if count < len(rows):
        rows = np.sort(rows[np.argpartition(-scores[rows], count)[:count]])
    return rows[np.argsort(-scores[rows], kind="stable")]
