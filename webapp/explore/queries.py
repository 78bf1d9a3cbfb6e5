"""A question put to a hunt's columns. It lives in a query string, so its address can be shared."""

import re
from functools import cached_property
from urllib.parse import urlencode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from django import forms
from django.http import QueryDict
from matplotlib.path import Path as Polygon
from numpy.typing import NDArray

from skyglean.sky.conditions import Condition
from skyglean.sky.errors import InputError
from skyglean.sky.matching import in_cone
from skyglean.sky.store.dataset import Store
from skyglean.webapp.datasets.implants import implant_mask
from skyglean.webapp.datasets.similar import by_likeness
from skyglean.webapp.explore.maps import MAPS, map_points
from skyglean.webapp.hunts.columns import Columns
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.submissions import require_valid
from skyglean.webapp.teams.comments import tags_by_row

FILTERS = ("where", "id", "ra", "dec", "radius", "map", "lasso")


class ConeForm(forms.Form):
    ra = forms.FloatField(required=False, label="RA (°)", min_value=0, max_value=360)
    dec = forms.FloatField(required=False, label="Dec (°)", min_value=-90, max_value=90)
    radius = forms.FloatField(required=False, label="Within (″)", min_value=0)

    def clean(self) -> None:
        if len({self.cleaned_data.get(name) is None for name in ("ra", "dec", "radius")}) > 1:
            raise forms.ValidationError("A search by position needs RA, Dec and a radius.")

    def inside(self, store: Store) -> NDArray[np.bool_]:
        ra, dec, radius = (self.cleaned_data[name] for name in ("ra", "dec", "radius"))
        if radius is None:
            return np.ones(len(store), bool)
        return in_cone(store.numbers("ra_deg"), store.numbers("dec_deg"), (ra, dec), radius)


class QueryForm(ConeForm):
    where = forms.CharField(
        required=False,
        widget=forms.TextInput({"placeholder": "snr > 5 and status = unseen", "data-key": "/"}),
    )
    id = forms.CharField(required=False, label="Id contains")
    map = forms.ChoiceField(
        required=False, choices=[(name, name) for name in MAPS], widget=forms.HiddenInput
    )
    lasso = forms.CharField(required=False, widget=forms.HiddenInput)
    sort = forms.CharField(required=False, widget=forms.HiddenInput)  # "-name" for descending.
    field_order = ["where", "id"]


class Query:
    """`like`, which may be repeated, names candidates to sort by likeness to."""

    def __init__(self, hunt: Hunt, parameters: QueryDict) -> None:
        self.hunt, self.parameters, self.form = hunt, parameters, QueryForm(parameters)

    @cached_property
    def columns(self) -> Columns:
        return Columns(self.hunt)

    @property
    def filters(self) -> str:
        """The part of the query that chooses rows, as a query string."""
        chosen = {name: value for name in FILTERS if (value := self.parameters.get(name))}
        return urlencode(chosen, safe=",")

    @cached_property
    def mask(self) -> NDArray[np.bool_]:
        """Implants never match, or the table would give them away."""
        require_valid(self.form)
        asked, store = self.form.cleaned_data, self.hunt.dataset.store
        mask = self.form.inside(store) & ~implant_mask(self.hunt.dataset)
        for text in filter(None, re.split(r"\s+and\s+", asked["where"], flags=re.I)):
            mask &= self._holds(Condition.parse(text))
        if asked["id"]:
            mask &= store.ids_containing(asked["id"])
        if asked["lasso"]:
            mask &= _in_lasso(
                map_points(self.hunt.dataset, asked["map"]), asked["lasso"], len(store)
            )
        return mask

    def rows(self, limit: int | None = None) -> NDArray[np.int64]:
        """The first `limit` matching rows, in order."""
        rows, sort = np.flatnonzero(self.mask), self.form.cleaned_data["sort"]
        if not sort:
            examples = self.parameters.getlist("like")
            if examples:
                rows = rows[by_likeness(self.hunt.dataset, rows, examples, limit)]
            return rows[:limit]
        keys = self.columns[sort.removeprefix("-")].take(rows)
        order = [
            ("key", "descending" if sort.startswith("-") else "ascending"),
            ("row", "ascending"),
        ]
        table = pa.table({"key": keys, "row": rows})
        # Sorting millions of rows to show sixty would take seconds.
        known = table.filter(~pc.field("key").is_null(nan_is_null=True))
        if limit and limit < len(known) // 10:
            table = known.take(pc.select_k_unstable(known, limit, order))
        return table.sort_by(order)["row"].to_numpy()[:limit]

    def _holds(self, condition: Condition) -> NDArray[np.bool_]:
        if condition.column.lower() == "tag" and condition.comparison in ("=", "==", "!="):
            wanted, tags = condition.value.casefold(), tags_by_row(self.hunt.comments.all())
            tagged = np.full(len(self.columns.store), wanted == "none")
            tagged[list(tags)] = [wanted in map(str.casefold, names) for names in tags.values()]
            return ~tagged if condition.comparison == "!=" else tagged
        if condition.column.lower() == "label" and condition.comparison[:1] in ("<", ">"):
            return condition.holds(pa.table({condition.column: self.columns.label_scores()}))
        return condition.holds(pa.table({condition.column: self.columns[condition.column]}))


def _in_lasso(points: NDArray[np.float32], lasso: str, size: int) -> NDArray[np.bool_]:
    try:
        corners = np.array(lasso.split(","), float).reshape(-1, 2)
    except ValueError as error:
        raise InputError("A lasso is a list of x and y, separated by commas.") from error
    near = np.flatnonzero(((points >= corners.min(0)) & (points <= corners.max(0))).all(axis=1))
    inside = np.zeros(size, bool)
    inside[near] = Polygon(corners).contains_points(points[near])
    return inside
