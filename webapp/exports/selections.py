"""Choose a hunt's candidates, and join them to their labels and scores."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from skyglean.sky.errors import InputError
from skyglean.sky.export import Selection
from skyglean.webapp.archive.contents import shelves
from skyglean.webapp.datasets.cuts import standing_cuts
from skyglean.webapp.datasets.implants import implant_mask
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.hunts.standing import accepted_rows, rescued_rows

Rows = NDArray[np.int64]

SELECTIONS: dict[str, Callable[[Hunt], Any]] = {
    "finds": lambda hunt: hunt.verdicts.finds().rows(),
    "labelled": lambda hunt: hunt.verdicts.answered().rows(),
    "accepted": accepted_rows,
    "archive": lambda hunt: np.concatenate([shelf.rows for shelf in shelves(hunt)]),
    "all": lambda hunt: np.arange(len(hunt.dataset.store)),
}
_LEADING = ("id", "ra_deg", "dec_deg")


def select(hunt: Hunt, name: str, top: int | None = None) -> Selection:
    """The named selection: the best labelled first, then the unlabelled by the ranker's score."""
    if name not in SELECTIONS:
        raise InputError(
            f"There is no selection called {name}. Choose from {', '.join(SELECTIONS)}."
        )
    rows = np.unique(np.asarray(SELECTIONS[name](hunt), np.int64))
    keys = pa.table({**_label_columns(hunt, rows), **_score_columns(hunt, rows), "row": rows})
    order = [(key, "descending") for key in ("label_score", "score")]
    return select_rows(hunt, keys.sort_by(order)["row"].to_numpy()[:top])


def select_rows(hunt: Hunt, rows: Rows) -> Selection:
    store = hunt.dataset.store
    ours = {**_label_columns(hunt, rows), **_score_columns(hunt, rows), **_standing(hunt, rows)}
    del ours["label_score"]
    theirs = [name for name in store.catalogue.column_names if name != "light_curve"]
    leading = [name for name in _LEADING if name in theirs]
    table = store.catalogue.select(list(dict.fromkeys(leading + theirs))).take(rows)

    # A column of the user's that shares a name with one of ours must not pass for it.
    renamed = {name: f"input_{name}" for name in table.column_names if name.lower() in ours}
    table = table.rename_columns(renamed)
    for place, (name, column) in enumerate(ours.items(), len(leading)):
        table = table.add_column(place, name, column)
    return Selection(table, lambda index: store.stamp(rows[index]))


def _label_columns(hunt: Hunt, rows: Rows) -> dict[str, pa.Array]:
    fields = ("row", "score", "label__answer", "label__action__user__username")
    verdicts = list(hunt.verdicts.answered().values_list(*fields, "label__action__created_at"))
    labelled, scores, answers, users, times = zip(*verdicts, strict=True) if verdicts else [()] * 5
    columns = {
        "label": pa.array(answers, pa.string()),
        "label_score": pa.array(scores, pa.float64()),
        "labelled_by": pa.array(users, pa.string()),
        "labelled_at": pa.array([f"{time:%Y-%m-%dT%H:%M:%SZ}" for time in times], pa.string()),
    }
    places = np.full(len(hunt.dataset.store), -1)
    places[list(labelled)] = np.arange(len(labelled))
    indices = pa.array(places[rows], mask=places[rows] < 0)
    return {name: column.take(indices) for name, column in columns.items()}


def _score_columns(hunt: Hunt, rows: Rows) -> dict[str, pa.Array]:
    ranking = hunt.latest_ranking()
    if ranking is None:
        return {"score": pa.nulls(len(rows), pa.float32())}
    scores = ranking.scores.take(pa.array(rows, mask=rows >= ranking.pool_size))
    return dict(zip(scores.column_names, scores.columns, strict=True))


def _standing(hunt: Hunt, rows: Rows) -> dict[str, pa.Array]:
    """Columns that are there only for hunts that have cuts, rescues or implants."""
    columns = _cut_column(hunt, rows)
    if rescued := rescued_rows(hunt):
        columns["outside_selection_function"] = pa.array(np.isin(rows, rescued))
    if (implants := implant_mask(hunt.dataset)[rows]).any():
        columns["implant"] = pa.array(implants)
    return columns


def _cut_column(hunt: Hunt, rows: Rows) -> dict[str, pa.Array]:
    cuts = standing_cuts(hunt.dataset)
    which = np.full(len(hunt.dataset.store), -1)
    for number, cut in enumerate(cuts):
        which[cut.table["row"].to_numpy()] = number
    reasons = pa.array([f"{cut.get_kind_display()}: {cut.reason}" for cut in cuts], pa.string())
    return {"cut_by": reasons.take(pa.array(which[rows], mask=which[rows] < 0))} if cuts else {}
