"""The one way from an address to a hunt, so that no view can forget to check who is asking."""

import functools

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404

from skyglean.webapp.accounts.access import user_of
from skyglean.webapp.datasets.access import View, check_row
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.hunts.models import Hunt


def hunt_view(view: View) -> View:
    """Call `view(request, hunt, ...)` for the `key` in the address."""

    @functools.wraps(view)
    def checked(request: HttpRequest, key: str, **rest: int) -> HttpResponseBase:
        hunts = Hunt.objects.filter(dataset__in=Dataset.objects.visible_to(user_of(request)))
        hunt = get_object_or_404(hunts.select_related("dataset"), pk=key)
        check_row(hunt.dataset, rest.get("row", 0))
        return view(request, hunt, **rest)

    return checked
