"""Search a hunt's archive by place, time, S/N, score, reason and likeness."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from django import forms
from django.http import QueryDict
from numpy.typing import NDArray

from skyglean.sky.orbits.sphere import ARCSEC, length, to_direction
from skyglean.webapp.archive.contents import Shelf, shelves
from skyglean.webapp.hunts.models import Hunt

RANGES = {"mjd_utc": "MJD", "snr": "S/N", "score": "Score"}
CHUNK_ROWS = 100_000


class SearchForm(forms.Form):
    shelf = forms.CharField(required=False, widget=forms.HiddenInput)
    ra = forms.FloatField(required=False, label="RA (°)", min_value=0, max_value=360)
    dec = forms.FloatField(required=False, label="Dec (°)", min_value=-90, max_value=90)
    radius = forms.FloatField(required=False, label="Within (″)", min_value=0)
    like = forms.CharField(required=False, label="Most like the id")

    def __init__(self, query: QueryDict, hunt: Hunt) -> None:
        super().__init__(query)
        self.hunt = hunt
        for name, title in RANGES.items():
            self.fields[f"{name}_from"] = forms.FloatField(required=False, label=f"{title} from")
            self.fields[f"{name}_to"] = forms.FloatField(required=False, label=f"{title} to")

    def clean_like(self) -> int | None:
        if not self.cleaned_data["like"]:
            return None
        (row,) = self.hunt.dataset.store.rows_of([self.cleaned_data["like"]])
        if row < 0:
            raise forms.ValidationError("No candidate has this id.")
        return int(row)

    def clean(self) -> None:
        if len({self.cleaned_data.get(name) is None for name in ("ra", "dec", "radius")}) > 1:
            raise forms.ValidationError("A search by position needs RA, Dec and a radius.")

    @property
    def is_used(self) -> bool:
        return bool(set(self.changed_data) - {"shelf"})


@dataclass(frozen=True)
class Found:
    form: SearchForm
    shelves: list[Shelf]
    chosen: Shelf | None  # None for all of them.
    rows: NDArray[np.int64]
    shelf_numbers: NDArray[np.int64]  # For each row, the first shelf that holds it.


def searched(hunt: Hunt, query: QueryDict) -> Found:
    """A search that cannot be understood finds nothing, and its form says why."""
    form, everything = SearchForm(query, hunt), shelves(hunt)
    chosen = next((shelf for shelf in everything if shelf.key == query.get("shelf")), None)
    numbers = np.repeat(np.arange(len(everything)), [len(shelf.rows) for shelf in everything])
    rows = np.concatenate([shelf.rows for shelf in everything])

    keep = np.full(len(rows), form.is_valid())
    if chosen:
        keep &= np.array([shelf is chosen for shelf in everything])[numbers]
    if form.is_valid() and form.is_used:
        scores = np.concatenate([shelf.scores for shelf in everything])
        keep &= _passes(hunt, form.cleaned_data, rows, scores)
    places = np.flatnonzero(keep)
    if sum(len(shelf.rows) > 0 for shelf in everything if shelf.cut) > 1:  # Cuts may overlap.
        places = places[np.sort(np.unique(rows[places], return_index=True)[1])]
    if (example := form.cleaned_data.get("like")) is not None:
        places = places[np.argsort(_distances(hunt, rows[places], example))]
    return Found(form, everything, chosen, rows[places], numbers[places])


def _passes(
    hunt: Hunt, asked: dict[str, Any], rows: NDArray[np.int64], scores: NDArray[np.float64]
) -> NDArray[np.bool_]:
    store, keep = hunt.dataset.store, np.ones(len(rows), bool)
    for name in RANGES:
        low, high = asked[f"{name}_from"], asked[f"{name}_to"]
        if low is not None or high is not None:
            values = scores if name == "score" else store.numbers(name)[rows]
            keep &= (values >= (-np.inf if low is None else low)) & (
                values <= (np.inf if high is None else high)
            )
    if asked["radius"] is not None:
        # Declination alone rules out nearly all, and costs no trigonometry.
        dec = store.numbers("dec_deg")[rows]
        keep &= np.abs(dec - asked["dec"]) <= asked["radius"] / 3600
        directions = to_direction(store.numbers("ra_deg")[rows[keep]], dec[keep])
        chord = length(directions - to_direction(asked["ra"], asked["dec"]))
        keep[keep] = 2 * np.arcsin(np.minimum(chord / 2, 1)) <= asked["radius"] * ARCSEC
    return keep


def _distances(hunt: Hunt, rows: NDArray[np.int64], example: int) -> NDArray[np.float32]:
    features = hunt.dataset.pool.joined
    chunks = np.array_split(rows, len(rows) // CHUNK_ROWS + 1)
    return np.concatenate([np.linalg.norm(features[c] - features[example], axis=1) for c in chunks])
