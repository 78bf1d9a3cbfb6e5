"""Search a hunt's archive by place, time, S/N, score, reason and likeness."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from django import forms
from django.http import QueryDict
from numpy.typing import NDArray

from skyglean.webapp.archive.contents import Shelf, shelves
from skyglean.webapp.datasets.similar import by_likeness
from skyglean.webapp.explore.queries import ConeForm
from skyglean.webapp.hunts.models import Hunt

RANGES = {"mjd_utc": "MJD", "snr": "S/N", "score": "Score"}


class SearchForm(ConeForm):
    shelf = forms.CharField(required=False, widget=forms.HiddenInput)
    like = forms.CharField(required=False, label="Most like the id")

    def __init__(self, query: QueryDict, hunt: Hunt) -> None:
        super().__init__(query)
        self.hunt = hunt
        for name, title in RANGES.items():
            self.fields[f"{name}_from"] = forms.FloatField(required=False, label=f"{title} from")
            self.fields[f"{name}_to"] = forms.FloatField(required=False, label=f"{title} to")

    def clean_like(self) -> str:
        name = self.cleaned_data["like"]
        if name and self.hunt.dataset.store.rows_of([name])[0] < 0:
            raise forms.ValidationError("No candidate has this id.")
        return name

    @property
    def is_used(self) -> bool:
        return bool(set(self.changed_data) - {"shelf"})


@dataclass(frozen=True)
class Found:
    form: SearchForm
    shelves: list[Shelf]
    chosen: Shelf | None  # None for all of them.
    count: int
    rows: NDArray[np.int64]  # The first of them, if there was a limit.
    shelf_numbers: NDArray[np.int64]  # For each row, the first shelf that holds it.


def searched(hunt: Hunt, query: QueryDict, limit: int | None = None) -> Found:
    """A search that cannot be understood finds nothing, and its form says why."""
    form, everything = SearchForm(query, hunt), shelves(hunt)
    chosen = next((shelf for shelf in everything if shelf.key == query.get("shelf")), None)
    numbers = np.repeat(np.arange(len(everything)), [len(shelf.rows) for shelf in everything])
    rows = np.concatenate([shelf.rows for shelf in everything])

    keep = np.full(len(rows), form.is_valid())
    if chosen:
        keep &= np.array([shelf is chosen for shelf in everything])[numbers]
    if form.is_valid() and form.is_used:
        keep &= _in_ranges(hunt, form.cleaned_data, rows, everything)
        keep &= form.inside(hunt.dataset.store)[rows]
    places = np.flatnonzero(keep)
    if sum(len(shelf.rows) > 0 for shelf in everything if shelf.cut) > 1:  # Cuts may overlap.
        places = places[np.sort(np.unique(rows[places], return_index=True)[1])]
    count, example = len(places), form.cleaned_data.get("like")
    order = by_likeness(hunt.dataset, rows[places], [example], limit) if example else slice(limit)
    return Found(form, everything, chosen, count, rows[places[order]], numbers[places[order]])


def _in_ranges(
    hunt: Hunt, asked: dict[str, Any], rows: NDArray[np.int64], everything: list[Shelf]
) -> NDArray[np.bool_]:
    store, keep = hunt.dataset.store, np.ones(len(rows), bool)
    for name in RANGES:
        low, high = asked[f"{name}_from"], asked[f"{name}_to"]
        if low is not None or high is not None:
            if name == "score":
                values = np.concatenate([shelf.scores for shelf in everything])
            else:
                values = store.numbers(name)[rows]
            keep &= values >= (-np.inf if low is None else low)
            keep &= values <= (np.inf if high is None else high)
    return keep
