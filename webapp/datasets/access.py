"""The one way from an address to a dataset, so that no view can forget to check who is asking."""

import functools
from collections.abc import Callable
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404

from skyglean.webapp.accounts.access import user_of
from skyglean.webapp.datasets.models import Dataset, Role

View = Callable[..., HttpResponseBase]


def require(user: User, dataset: Dataset, role: Role) -> None:
    """An outsider is not even told that the dataset exists. Notes the role, for the page to use."""
    membership = dataset.memberships.filter(user=user).first()
    if membership is None:
        raise Http404
    dataset.role = Role(membership.role)
    if dataset.role < role:
        raise PermissionDenied(f"This needs the role of {role.label} in {dataset}.")


def guard(
    find: Callable[[str], tuple[Any, Dataset]], to_read: Role, to_change: Role
) -> Callable[[View], View]:
    """Make a decorator that calls `view(request, thing, ...)` for the `key` in the address."""

    def decorate(view: View) -> View:
        @functools.wraps(view)
        def checked(request: HttpRequest, key: str, **rest: Any) -> HttpResponseBase:
            thing, dataset = find(key)
            require(user_of(request), dataset, to_read if request.method == "GET" else to_change)
            if "row" in rest and rest["row"] >= len(dataset.store):
                raise Http404
            return view(request, thing, **rest)

        return checked

    return decorate


def _find(key: str) -> tuple[Dataset, Dataset]:
    dataset = get_object_or_404(Dataset, pk=key)
    return dataset, dataset


dataset_view = guard(_find, Role.VIEWER, Role.OWNER)
owners_dataset_view = guard(_find, Role.OWNER, Role.OWNER)
