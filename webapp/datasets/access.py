"""The one way from an address to a dataset, so that no view can forget to check who is asking."""

import functools
from collections.abc import Callable

from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404

from skyglean.webapp.accounts.access import user_of
from skyglean.webapp.datasets.models import Dataset

View = Callable[..., HttpResponseBase]


def dataset_view(view: View) -> View:
    """Call `view(request, dataset, ...)` for the `key` in the address."""

    @functools.wraps(view)
    def checked(request: HttpRequest, key: str, **rest: int) -> HttpResponseBase:
        dataset = get_object_or_404(Dataset.objects.visible_to(user_of(request)), pk=key)
        check_row(dataset, rest.get("row", 0))
        return view(request, dataset, **rest)

    return checked


def check_row(dataset: Dataset, row: int) -> None:
    if row >= len(dataset.store):
        raise Http404
