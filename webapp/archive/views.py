from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from skyglean.webapp.accounts.access import user_of
from skyglean.webapp.archive import contents
from skyglean.webapp.datasets.cards import tiles
from skyglean.webapp.hunts import labels
from skyglean.webapp.hunts.access import hunt_view
from skyglean.webapp.hunts.models import Hunt

PAGE_SIZE = 60


@hunt_view
def archive(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    shelves = contents.shelves(hunt)
    asked = [shelf for shelf in shelves if shelf.key == request.GET.get("shelf")]
    shelf = next(iter(asked + [shelf for shelf in shelves if len(shelf.rows)]), shelves[0])
    page = Paginator(range(len(shelf.rows)), PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "hunt": hunt,
        "shelves": shelves,
        "shelf": shelf,
        "page": page,
        "tiles": tiles(hunt.dataset, shelf.rows[list(page)].tolist()),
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
@hunt_view
def undo_cut(request: HttpRequest, hunt: Hunt, cut: str) -> HttpResponse:
    found = get_object_or_404(hunt.dataset.cuts, pk=cut, undone_at=None)
    contents.undo_cut(found)
    messages.success(request, f"The cut of {found.count:,} candidates is undone.")
    return redirect("archive", hunt.pk)
