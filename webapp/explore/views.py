import json
import uuid

import numpy as np
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from skyglean.sky import formats
from skyglean.sky.errors import InputError
from skyglean.webapp.accounts.access import user_of
from skyglean.webapp.datasets.access import owners_dataset_view
from skyglean.webapp.datasets.cards import as_text
from skyglean.webapp.datasets.implants import implant_mask
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.explore import maps
from skyglean.webapp.explore.crossmatch import add_catalogue
from skyglean.webapp.explore.forms import CrossmatchForm
from skyglean.webapp.explore.queries import Query
from skyglean.webapp.hunts import labels
from skyglean.webapp.hunts.access import hunt_view, owners_hunt_view
from skyglean.webapp.hunts.columns import STATUSES, Columns
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.hunts.rankings import request_ranking
from skyglean.webapp.hunts.tiles import hunt_tiles
from skyglean.webapp.jobs.lifecycle import enqueue
from skyglean.webapp.jobs.models import Job, Lane
from skyglean.webapp.submissions import errors_as_messages, on_disk, require_valid

PAGE_SIZE = 60
SHOWN_COLUMNS = 60
MAX_BULK = 20_000
_HIDDEN = ("labelled_at", "implant")


@never_cache
@hunt_view
def table(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    query = Query(hunt, request.GET)
    context: dict[str, object] = {
        "hunt": hunt,
        "query": query,
        "examples": request.GET.getlist("like"),
    }
    try:
        page = Paginator(range(query.mask.sum()), PAGE_SIZE).get_page(request.GET.get("page"))
        rows = query.rows(page.end_index() or None)[list(page)]
    except InputError as error:
        return render(request, "explore/table.html", context | {"problem": error})

    tiles = hunt_tiles(hunt, rows.tolist())
    context |= {"page": page, "tiles": tiles, "undoable": request.GET.get("undo")}
    if request.GET.get("view") != "grid":
        names = [name for name in query.columns.names if name not in _HIDDEN][:SHOWN_COLUMNS]
        values = query.columns.table(rows, names[1:]).to_pylist()
        cells = [[_cell(name, value) for name, value in each.items()] for each in values]
        sort = request.GET.get("sort")
        headings = [(name, name if sort == f"-{name}" else f"-{name}") for name in names]
        context |= {"headings": headings, "rows": zip(tiles, cells, strict=True)}
    return render(request, "explore/table.html", context)


def _cell(name: str, value: object) -> str:
    if value is None:
        return ""
    return f"{value:.6f}" if name in ("ra_deg", "dec_deg") else as_text(value)


@require_POST
@hunt_view
def label_in_bulk(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    """Label the ticked candidates, or else all that match. No earlier answer is replaced."""
    back = request.GET.copy()
    back.pop("undo", None)
    with errors_as_messages(request):
        if "undo" in request.POST:
            labels.undo(hunt, user_of(request), _step(request.POST["undo"]))
            messages.success(request, "Those labels are undone.")
        else:
            back["undo"] = _label_chosen(request, hunt)
    return redirect(f"{reverse('table', args=[hunt.pk])}?{back.urlencode(safe=',')}")


def _step(text: str) -> uuid.UUID:
    try:
        return uuid.UUID(text)
    except ValueError as error:
        raise InputError("There is no such step of yours to undo.") from error


def _label_chosen(request: HttpRequest, hunt: Hunt) -> str:
    query, ticked = Query(hunt, request.GET), request.POST.getlist("like")
    rows = hunt.dataset.store.require_rows(ticked) if ticked else np.flatnonzero(query.mask)
    if not ticked and str(len(rows)) != request.POST.get("count"):
        raise InputError("Other candidates match now than when the page was loaded. Look again.")
    rows = np.setdiff1d(rows, hunt.verdicts.answered().rows())
    if not 0 < len(rows) <= MAX_BULK:
        raise InputError(f"{len(rows):,} of these have no label. Choose from 1 to {MAX_BULK:,}.")
    answer = request.POST.get("answer", "")
    responses = [labels.Response(row, answer=answer) for row in rows.tolist()]
    if not (action := labels.fill_in(hunt, user_of(request), responses, "labelling in bulk")):
        raise InputError("Those candidates have just been labelled.")
    messages.success(request, f"Labelled {action.labels.count():,} as {answer}.")
    return str(action.key)


@require_POST
@owners_hunt_view
def restrict_queue(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    query = Query(hunt, request.GET)
    if not query.mask.any():
        raise InputError("No candidate matches, so the queue would be empty.")
    Hunt.objects.filter(pk=hunt.pk).update(restriction=query.filters)
    request_ranking(hunt)
    return redirect(hunt)


@never_cache
@hunt_view
def map_page(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    name = "sky" if request.GET.get("map") == "sky" else "features"
    if name == "features" and maps.laid_out(hunt.dataset) < len(hunt.dataset.store):
        user, title = user_of(request), f"Mapping {hunt.dataset}"
        job = (
            Job.objects.filter(kind="map", user=user, arguments__hunt=hunt.pk)
            .exclude(state=Job.State.DONE)
            .first()
        )
        job = job or enqueue("map", {"hunt": hunt.pk}, title=title, lane=Lane.BATCH, user=user)
        return render(request, "explore/map.html", {"hunt": hunt, "name": name, "job": job})
    names = [name for name in Columns(hunt).names[1:] if name not in _HIDDEN]
    return render(request, "explore/map.html", {"hunt": hunt, "name": name, "columns": names})


@hunt_view
def points(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    """Two little-endian float32 for each row."""
    places = maps.map_points(hunt.dataset, request.GET.get("map", "")).astype("<f4")
    places[implant_mask(hunt.dataset)[: len(places)]] = np.nan
    return HttpResponse(places.tobytes(), "application/octet-stream")


@hunt_view
def shades(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    """A byte for each row, with the legend in a header."""
    columns, name = Columns(hunt), request.GET.get("colour", "status")
    if name == "status":
        shading = maps.Shading(columns.status_numbers() + np.uint8(1), list(STATUSES), [])
    else:
        shading = maps.shading(columns[name])
    legend = json.dumps(
        {"classes": [text[:40] for text in shading.classes], "ticks": shading.ticks}
    )
    return HttpResponse(
        shading.shades.tobytes(), "application/octet-stream", headers={"Legend": legend}
    )


@require_POST
@owners_dataset_view
def crossmatch(request: HttpRequest, dataset: Dataset) -> HttpResponse:
    form = CrossmatchForm(request.POST, request.FILES)
    with errors_as_messages(request):
        require_valid(form)
        with on_disk(form.cleaned_data["file"], formats.read_table) as path:
            messages.success(
                request, add_catalogue(dataset, path, form.cleaned_data["radius_arcsec"])
            )
        for hunt in dataset.hunts.exclude(restriction=""):
            request_ranking(hunt)
    return redirect(dataset)
