"""Choose a hunt's candidates, and join them to their labels and scores."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skyglean.sky.errors import InputError
from skyglean.sky.export import Selection
from skyglean.webapp.archive.contents import shelves
from skyglean.webapp.hunts.columns import Columns
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.hunts.standing import accepted_rows

SELECTIONS: dict[str, Callable[[Hunt], Any]] = {
    "finds": lambda hunt: hunt.verdicts.finds().rows(),
    "labelled": lambda hunt: hunt.verdicts.answered().rows(),
    "accepted": accepted_rows,
    "archive": lambda hunt: np.concatenate([shelf.rows for shelf in shelves(hunt)]),
    "all": lambda hunt: np.arange(len(hunt.dataset.store)),
}


def select(hunt: Hunt, name: str, top: int | None = None) -> Selection:
    """The named selection: the best labelled first, then the unlabelled by the ranker's score."""
    if name not in SELECTIONS:
        raise InputError(f"There is no selection {name}. Choose from {', '.join(SELECTIONS)}.")
    columns, rows = Columns(hunt), np.unique(np.asarray(SELECTIONS[name](hunt), np.int64))
    scores = np.asarray(columns["score"])[rows]
    order = np.lexsort([-scores, -np.nan_to_num(columns.label_scores()[rows], nan=-1)])
    return select_rows(columns, rows[order][:top])


def select_rows(columns: Columns, rows: NDArray[np.int64]) -> Selection:
    return Selection(columns.table(rows), lambda index: columns.store.stamp(rows[index]))
