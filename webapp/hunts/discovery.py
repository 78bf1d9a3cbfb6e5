"""The discovery curve: finds against candidates seen."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skyglean.ml.rankers.base import FIND_SCORE
from skyglean.webapp.charts import Axis, polyline
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.hunts.standing import rescued_rows

MAX_POINTS = 600
RECENT_VIEWS = 100


@dataclass(frozen=True)
class Curve:
    x: Axis
    y: Axis
    points: str
    rescues: list[tuple[float, float]]  # The points of finds outside the selection function.
    views: int
    recent_views: int
    recent_finds: int


def viewing(hunt: Hunt) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The finds after 0, 1, 2 … views, and the views that were rescues.

    Implants are left out, as are labels that were imported or given in bulk.
    """
    viewed = hunt.verdicts.answered().filter(label__action__source="", is_implant=False)
    pairs = list(viewed.order_by("label").values_list("row", "score"))
    rows, scores = np.array(pairs, float).reshape(-1, 2).T
    rescues = 1 + np.flatnonzero(np.isin(rows, rescued_rows(hunt)))
    return np.concatenate([[0], np.cumsum(scores >= FIND_SCORE)]), rescues


def discovery_curve(hunt: Hunt, box: tuple[float, float, float, float]) -> Curve:
    """Draw within `box`: left, right, bottom, top."""
    totals, rescues = viewing(hunt)
    seen = len(totals) - 1
    x = Axis("candidates seen", 0, max(seen, 10), *box[:2], whole_numbers=True)
    y = Axis("finds", 0, max(totals[-1], 4), *box[2:], whole_numbers=True)
    views = np.unique(np.linspace(0, seen, MAX_POINTS).round().astype(int))
    marks = list(zip(x(rescues), y(totals[rescues]), strict=True))
    recent = min(seen, RECENT_VIEWS)
    recent_finds = int(totals[-1] - totals[seen - recent])
    return Curve(x, y, polyline(x(views), y(totals[views])), marks, seen, recent, recent_finds)
