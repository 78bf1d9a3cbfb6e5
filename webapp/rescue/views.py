from typing import Any

import numpy as np
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, F, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from skyglean.sky.astrometry.reading import read_known
from skyglean.sky.errors import InputError
from skyglean.webapp.accounts.access import user_of
from skyglean.webapp.hunts.access import hunt_view
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.hunts.tiles import hunt_tiles
from skyglean.webapp.jobs.lifecycle import last_trouble
from skyglean.webapp.jobs.models import Lane
from skyglean.webapp.rescue import confirming, tracks
from skyglean.webapp.rescue.forms import ReportForm, SearchForm
from skyglean.webapp.rescue.models import Track
from skyglean.webapp.rescue.plots import sky_plot
from skyglean.webapp.rescue.reports import write_tracks
from skyglean.webapp.rescue.results import chance_among
from skyglean.webapp.submissions import errors_as_messages, on_disk, require_valid

PAGE_SIZE = 50
PICKABLE = 120


@never_cache
@hunt_view
def track_list(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    counted = _by_promise(hunt).annotate(
        size=Count("detections"), rescued=Count("detections", Q(detections__evidence__isnull=False))
    )
    page = Paginator(counted, PAGE_SIZE).get_page(request.GET.get("page"))
    objects = page.paginator.count
    loose, store = tracks.loose_detections(hunt), hunt.dataset.store
    # Neighbours on the sky are the likeliest to be one object.
    pickable = loose[np.argsort(store.numbers("dec_deg")[loose])][:PICKABLE]
    context = {
        "hunt": hunt,
        "page": page,
        "tracks": [(track, _chance(objects, track.best_chance)) for track in page],
        "lacking": tracks.lacking(hunt.dataset),
        "loose": len(loose),
        "pickable": zip(
            hunt_tiles(hunt, pickable.tolist()), store.numbers("mjd_utc")[pickable], strict=True
        ),
        "form": SearchForm(None, None, hunt, user_of(request)),
        "report_form": ReportForm(),
    }
    return render(request, "rescue/tracks.html", context)


@require_POST
@hunt_view
def start_search(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    user = user_of(request)
    form = SearchForm(request.POST, request.FILES, hunt, user)
    with errors_as_messages(request):
        require_valid(form)
        others = list(form.cleaned_data["others"])
        if "everything" in request.POST:
            return redirect(tracks.request_everything(hunt, user, others, Lane.BATCH))
        if "from_file" not in request.POST:
            made = [
                tracks.from_candidates(
                    hunt, request.POST.getlist("picked") + form.cleaned_data["ids"]
                )
            ]
        elif form.cleaned_data["file"]:
            with on_disk(form.cleaned_data["file"], read_known) as path:
                made = tracks.from_file(hunt, path)
        else:
            raise InputError("Choose a file of known detections.")
        tracks.outdate(hunt.tracks.filter(pk__in=[track.pk for track in made]), others)
        job = tracks.request_search(hunt, user, Lane.INTERACTIVE if len(made) == 1 else Lane.BATCH)
        return redirect(made[0] if len(made) == 1 else job)
    return redirect("tracks", hunt.pk)


@never_cache
@hunt_view
def track_page(request: HttpRequest, hunt: Hunt, number: int) -> HttpResponse:
    track = get_object_or_404(hunt.tracks, number=number)
    failed = "" if track.is_searched else last_trouble("rescue", hunt.pk)
    if "HX-Request" in request.headers:  # The page is waiting for the search.
        return (
            HttpResponseClientRefresh() if track.is_searched or failed else HttpResponse(status=204)
        )

    order = list(_by_promise(hunt).values_list("number", flat=True))
    detections = tracks.in_time_order(track)
    context: dict[str, Any] = {
        "hunt": hunt,
        "track": track,
        "known": detections,
        "failure": failed or track.error,
        "detections": [(detection, None) for detection in detections],
        "next_number": order[(order.index(number) + 1) % len(order)] if len(order) > 1 else None,
    }
    if track.is_searched and (result := track.result):
        page = Paginator(result["matches"], 1).get_page(request.GET.get("page"))
        match = page[0] if page else None
        sighting = match["sighting"] if match else 0
        context |= {
            "result": result,
            "detections": zip(detections, result["residuals_arcsec"], strict=True),
            "page": page,
            "match": match,
            "objects": len(order),
            "chance": match and _chance(len(order), match["chance_alone"]),
            "sighting": result["sightings"] and result["sightings"][sighting],
            "plot": result["sightings"] and sky_plot(result, sighting),
        }
    return render(request, "rescue/track.html", context)


@require_POST
@hunt_view
def change_track(request: HttpRequest, hunt: Hunt, number: int) -> HttpResponse:
    """Confirm a match, take a rescue back or delete the track; then search again."""
    track, asked = get_object_or_404(hunt.tracks, number=number), request.POST
    rescues = track.detections.filter(evidence__isnull=False)
    with errors_as_messages(request):
        if "delete" in asked:
            if rescues.exists():
                raise InputError(
                    "This track holds the evidence for a rescue. Take that back first."
                )
            track.delete()
            return redirect("tracks", hunt.pk)
        if "confirm" in asked:
            rescued = confirming.confirm(track, _match(track, asked["confirm"]), user_of(request))
            messages.success(request, f"Rescued {rescued}. The orbit is refitted with it.")
        for detection in rescues:
            if str(detection.pk) == asked.get("take_back"):
                confirming.take_back(detection, user_of(request))
        tracks.outdate(hunt.tracks.filter(pk=track.pk))
        tracks.request_search(hunt, user_of(request), Lane.INTERACTIVE)
    return redirect(track)


@hunt_view
def report(request: HttpRequest, hunt: Hunt, number: int | None = None) -> HttpResponse:
    form = ReportForm(request.GET)
    require_valid(form)
    chosen = hunt.tracks.filter(number=number) if number else hunt.tracks.filter(error="")
    kind, stars = form.cleaned_data["format"], form.cleaned_data["star_catalogue"]
    chosen = chosen.order_by("number").defer("result")
    text = write_tracks(hunt, chosen, kind, form.to_submitter(), stars)
    disposition = content_disposition_header(True, f"tracks.{kind}") or ""
    return HttpResponse(
        text, "text/plain; charset=utf-8", headers={"Content-Disposition": disposition}
    )


def _by_promise(hunt: Hunt) -> QuerySet[Track]:
    return hunt.tracks.defer("result").order_by(F("best_chance").asc(nulls_last=True), "number")


def _match(track: Track, candidate: str) -> dict[str, Any]:
    """By dataset and row, so that a key confirms what was on screen and not a place in a list."""
    for match in track.matches:
        if f"{match['dataset']}:{match['row']}" == candidate:
            return match
    raise InputError("That candidate is no longer a match for this track.")


def _chance(objects: int, chance_alone: float | None) -> str:
    if chance_alone is None:
        return ""
    chance = chance_among(objects, chance_alone)
    if chance < 1e-4:
        return "under 0.01%"
    return f"{chance:.0%}" if chance > 0.1 else f"{100 * chance:.2g}%"
