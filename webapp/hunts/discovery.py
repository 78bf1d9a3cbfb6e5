"""The discovery curve: finds against candidates seen."""

from dataclasses import dataclass

import numpy as np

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


def discovery_curve(hunt: Hunt, box: tuple[float, float, float, float]) -> Curve:
    """Draw within `box`: left, right, bottom, top. Imported labels and implants are left out."""
    viewed = hunt.verdicts.answered().filter(label__action__source="", is_implant=False)
    rows, scores = np.reshape(list(viewed.order_by("label").values_list("row", "score")), (-1, 2)).T
    is_find = scores >= FIND_SCORE
    rescues = 1 + np.flatnonzero(np.isin(rows, rescued_rows(hunt)))
    totals = np.concatenate([[0], is_find.cumsum()])
    x = Axis("candidates seen", 0, max(len(is_find), 10), *box[:2], whole_numbers=True)
    y = Axis("finds", 0, max(totals[-1], 4), *box[2:], whole_numbers=True)
    views = np.unique(np.linspace(0, len(is_find), MAX_POINTS).round().astype(int))
    recent = is_find[-RECENT_VIEWS:]
    points = polyline(x(views), y(totals[views]))
    marks = list(zip(x(rescues), y(totals[rescues]), strict=True))
    return Curve(x, y, points, marks, len(is_find), len(recent), int(recent.sum()))
