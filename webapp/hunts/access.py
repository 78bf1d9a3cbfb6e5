"""The one way from an address to a hunt, so that no view can forget to check who is asking."""

from django.shortcuts import get_object_or_404

from skyglean.webapp.datasets.access import guard
from skyglean.webapp.datasets.models import Dataset, Role
from skyglean.webapp.hunts.models import Hunt


def find_hunt(key: str) -> tuple[Hunt, Dataset]:
    hunt = get_object_or_404(Hunt.objects.select_related("dataset"), pk=key)
    return hunt, hunt.dataset


hunt_view = guard(find_hunt, Role.VIEWER, Role.VETTER)
owners_hunt_view = guard(find_hunt, Role.OWNER, Role.OWNER)
