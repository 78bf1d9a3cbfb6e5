from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from skyglean.webapp.accounts.access import user_of
from skyglean.webapp.archive import contents
from skyglean.webapp.archive.search import searched
from skyglean.webapp.hunts import labels
from skyglean.webapp.hunts.access import hunt_view, owners_hunt_view
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.hunts.tiles import hunt_tiles

PAGE_SIZE = 60


@hunt_view
def archive(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    asked = request.GET.get("page", "1")
    number = max(int(asked[:9]), 1) if asked.isdecimal() else 1
    found = searched(hunt, request.GET, limit=number * PAGE_SIZE)
    page = Paginator(range(found.count), PAGE_SIZE).get_page(number)
    tiles = hunt_tiles(hunt, found.rows[list(page)].tolist())
    shelves = [found.shelves[number] for number in found.shelf_numbers[list(page)]]
    context = {
        "hunt": hunt,
        "found": found,
        "page": page,
        "tiles": zip(tiles, shelves, strict=True),
    }
    return render(request, "archive/archive.html", context)


@require_POST
@hunt_view
def restore(request: HttpRequest, hunt: Hunt, row: int) -> HttpResponse:
    labels.restore(hunt, user_of(request), [row])
    if "HX-Request" in request.headers:
        return render(request, "archive/restored.html")
    return redirect("candidate", hunt.pk, row)


@require_POST
@owners_hunt_view
def undo_cut(request: HttpRequest, hunt: Hunt, cut: str) -> HttpResponse:
    found = get_object_or_404(hunt.dataset.cuts, pk=cut, undone_at=None)
    contents.undo_cut(found)
    messages.success(request, f"The cut of {found.count:,} candidates is undone.")
    return redirect("archive", hunt.pk)
