"""Draw audits at random, more densely near the top of the ranking."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

TOP_STRATUM_ROWS = 8
TILT = 0.6  # A row's chance of being drawn falls as its rank to this power.


@dataclass(frozen=True)
class Draw:
    """One audit, and the state of the hunt when it was drawn."""

    row: int
    probability: float  # Its chance of being the one drawn, given the draws before it.
    archived: bool
    rows_above: int  # The eligible rows in higher strata,
    stratum_size: int  # in its own,
    eligible: int  # and in all.
    finds: int


def draw(
    scores: NDArray[np.floating],
    eligible: NDArray[np.bool_],
    archived: NDArray[np.bool_],
    count: int,
    finds: int,
    rng: np.random.Generator,
) -> list[Draw]:
    """Draw up to `count` eligible rows without replacement.

    Archived rows take their places by score among the rest, since a rejection may be wrong.
    """
    rows = np.flatnonzero(eligible)
    if not len(rows):
        return []
    edges = _edges(len(rows))
    strata = np.split(rows[np.argpartition(-scores[rows], edges[:-1])], edges[1:-1])
    sizes = np.diff(edges)
    density = (edges[:-1] + sizes / 2) ** -TILT

    draws = []
    for _ in range(min(count, len(rows))):
        weights = density * [len(stratum) for stratum in strata]
        chosen = rng.choice(len(strata), p=weights / weights.sum())
        place = rng.integers(len(strata[chosen]))
        row = strata[chosen][place]
        strata[chosen] = np.delete(strata[chosen], place)
        draws.append(
            Draw(
                row=int(row),
                probability=float(density[chosen] / weights.sum()),
                archived=bool(archived[row]),
                rows_above=int(edges[chosen]),
                stratum_size=int(sizes[chosen]),
                eligible=len(rows),
                finds=int(finds),
            )
        )
    return draws


def _edges(rows: int) -> NDArray[np.int64]:
    """The ranks between strata: the lower half of the rows, the next quarter, and so on up."""
    edges = [rows]
    while edges[-1] >= 2 * TOP_STRATUM_ROWS:
        edges.append(edges[-1] // 2)
    return np.array([0, *reversed(edges)])
