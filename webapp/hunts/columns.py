"""A dataset's columns as one hunt sees them: its own, and what the hunt knows of each row."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from skyglean.ml.rankers.base import FIND_SCORE
from skyglean.sky.errors import InputError
from skyglean.sky.store import columns as tables
from skyglean.webapp.datasets.cuts import cut_mask, standing_cuts
from skyglean.webapp.datasets.implants import implant_mask
from skyglean.webapp.explore.crossmatch import nearest_known
from skyglean.webapp.explore.repeats import sources
from skyglean.webapp.hunts.models import Hunt, Label
from skyglean.webapp.hunts.standing import accepted_mask, rescued_rows
from skyglean.webapp.teams.comments import notes_by_row, tags_by_row

Column: TypeAlias = pa.Array | pa.ChunkedArray

STATUSES = ("unseen", "archived", "skipped", "labelled", "accepted", "found")
FEW_ROWS = 500
_RANKED = ("score", "predicted", "spread")
_ISO_TIME = "{:%Y-%m-%dT%H:%M:%SZ}"
_LEADING = ("id", "ra_deg", "dec_deg")


class Columns:
    """Each column has a value for every row, and is made only when it is asked for."""

    def __init__(self, hunt: Hunt) -> None:
        self.hunt, self.store = hunt, hunt.dataset.store
        self._ours = self._makers()
        self._theirs: dict[str, pa.Field] = {}
        for field in self.store.catalogue.schema:
            # A column of the user's that shares a name with one of ours must not pass for it.
            name = field.name
            while name.lower() in self._ours or name in self._theirs:
                name = f"input_{name}"
            if not pa.types.is_nested(field.type):
                self._theirs[name] = field
        leading = [name for name in _LEADING if name in self._theirs]
        self.names = list(dict.fromkeys([*leading, *self._applying(), *self._theirs]))

    def __getitem__(self, name: str) -> Column:
        return _decoded(self._encoded(self.resolve(name)))

    def resolve(self, typed: str) -> str:
        """The column's own name, from that name in any letter case.

        Ours can be asked for even when they are not listed, so that a saved filter keeps working.
        """
        folded = {name.casefold(): name for name in (*self._ours, *self._theirs)}
        if typed not in self._theirs and typed.casefold() not in folded:
            raise InputError(
                f"There is no column {typed}. Choose from {', '.join(self.names[:60])}."
            )
        return typed if typed in self._theirs else folded[typed.casefold()]

    def table(self, rows: NDArray[np.int64], names: list[str] | None = None) -> pa.Table:
        names = names or self.names
        whole = pa.table([self._encoded(self.resolve(name)) for name in names], names)
        some = tables.take(whole, rows) if len(rows) <= FEW_ROWS else whole.take(rows)
        columns = [_decoded(column) for column in some.columns]
        fields = [
            self._theirs[name].with_name(name)
            if name in self._theirs
            else pa.field(name, column.type)
            for name, column in zip(names, columns, strict=True)
        ]
        return pa.table(columns, schema=pa.schema(fields))

    def label_scores(self) -> NDArray[np.float64]:
        scores = np.full(len(self.store), np.nan)
        scores[list(self._answers)] = [values["score"] for values in self._answers.values()]
        return scores

    def status_numbers(self) -> NDArray[np.uint8]:
        """Each row's place in `STATUSES`."""
        status = np.zeros(len(self.store), np.uint8)
        verdicts, scores = self.hunt.verdicts, self.label_scores()
        for name, rows in (
            ("archived", cut_mask(self.hunt.dataset)),
            ("accepted", accepted_mask(self.hunt)),
            ("unseen", verdicts.restored().rows()),
            ("skipped", verdicts.filter(kind=Label.Kind.SKIP).rows()),
            ("labelled", scores > 0),
            ("archived", scores == 0),
            ("found", scores >= FIND_SCORE),
        ):
            status[rows] = STATUSES.index(name)
        return status

    def _encoded(self, name: str) -> Column:
        if name in self._ours:
            return self._ours[name]()
        return self.store.catalogue[self._theirs[name].name]

    def _makers(self) -> dict[str, Callable[[], Column]]:
        hunt, dataset = self.hunt, self.hunt.dataset
        return {
            "label": lambda: self._of_answers("label__answer"),
            "labelled_by": lambda: self._of_answers("label__action__user__username"),
            "labelled_at": lambda: self._of_answers("label__action__created_at", _ISO_TIME),
            "status": lambda: _texts(STATUSES, self.status_numbers()),
            **{name: partial(self._of_ranking, name) for name in _RANKED},
            "tags": lambda: self._joined(tags_by_row(hunt.comments.all()), ", "),
            "notes": lambda: self._joined(notes_by_row(hunt.comments.all()), " | "),
            "disputed": lambda: self._flags(hunt.verdicts.filter(is_disputed=True).rows()),
            "cut_by": self._cut_by,
            "outside_selection_function": lambda: self._flags(rescued_rows(hunt)),
            "implant": lambda: pa.array(implant_mask(dataset)),
            "known": lambda: nearest_known(dataset)["name"],
            "known_arcsec": lambda: nearest_known(dataset)["separation_arcsec"],
            "detections": self._detections,
        }

    def _applying(self) -> list[str]:
        """Those of ours that have anything to say in this hunt."""
        hunt, dataset = self.hunt, self.hunt.dataset
        applies = {
            **{name: name in self._scores.column_names for name in _RANKED},
            **dict.fromkeys(("tags", "notes"), hunt.comments.exists()),
            "disputed": hunt.verdicts.filter(is_disputed=True).exists(),
            "cut_by": bool(standing_cuts(dataset)),
            "outside_selection_function": bool(rescued_rows(hunt)),
            "implant": dataset.implant_lists.exists(),
            **dict.fromkeys(("known", "known_arcsec"), dataset.known_catalogues.exists()),
            "detections": sources(hunt) is not None,
        }
        return [name for name in self._ours if applies.get(name, True)]

    @cached_property
    def _scores(self) -> pa.Table:
        ranking = self.hunt.latest_ranking()
        return ranking.scores if ranking else pa.table({})

    def _of_ranking(self, name: str) -> Column:
        """Null for the rows of a batch that came after the ranking."""
        chunks = self._scores[name].chunks if name in self._scores.column_names else []
        later = pa.nulls(max(len(self.store) - sum(map(len, chunks)), 0), pa.float32())
        return pa.chunked_array([*chunks, later])[: len(self.store)]

    def _detections(self) -> Column:
        groups = sources(self.hunt)
        return pa.array(
            np.ones(len(self.store), int) if groups is None else np.bincount(groups)[groups]
        )

    @cached_property
    def _answers(self) -> dict[int, Any]:
        fields = ("label__answer", "label__action__user__username", "label__action__created_at")
        return {v["row"]: v for v in self.hunt.verdicts.answered().values("row", "score", *fields)}

    def _of_answers(self, field: str, form: str = "{}") -> Column:
        return self._sparse({row: form.format(v[field]) for row, v in self._answers.items()})

    def _joined(self, lists: Mapping[int, list[str]], between: str) -> Column:
        return self._sparse({row: between.join(texts) for row, texts in lists.items()})

    def _sparse(self, texts: Mapping[int, str]) -> Column:
        places = np.full(len(self.store), -1, np.int32)
        places[list(texts)] = np.arange(len(texts))
        return _texts(texts.values(), places)

    def _flags(self, rows: list[int]) -> Column:
        flags = np.zeros(len(self.store), bool)
        flags[rows] = True
        return pa.array(flags)

    def _cut_by(self) -> Column:
        cuts = standing_cuts(self.hunt.dataset)
        places = np.full(len(self.store), -1, np.int32)
        for number, cut in enumerate(cuts):
            places[cut.table["row"].to_numpy()] = number
        return _texts(map(str, cuts), places)


def _texts(choices: Iterable[str], places: NDArray[np.integer]) -> Column:
    """Null where a place is negative. The text is not copied until rows have been chosen."""
    indices = pa.array(places, mask=places < 0)
    return pa.DictionaryArray.from_arrays(indices, pa.array(choices, pa.string()), safe=False)


def _decoded(column: Column) -> Column:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
