from dataclasses import asdict
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from skyglean.sky.render import COLOUR_MAPS, STRETCHES
from skyglean.webapp.accounts.access import user_of
from skyglean.webapp.datasets.cards import Card
from skyglean.webapp.datasets.cuts import why_cut
from skyglean.webapp.datasets.forms import look_of
from skyglean.webapp.datasets.similar import most_similar
from skyglean.webapp.explore.crossmatch import nearest_known
from skyglean.webapp.explore.repeats import other_detections
from skyglean.webapp.hunts import labels
from skyglean.webapp.hunts.access import hunt_view
from skyglean.webapp.hunts.models import Hunt, Label
from skyglean.webapp.hunts.rankings import prediction
from skyglean.webapp.hunts.standing import accepted_rows, rescued_rows
from skyglean.webapp.hunts.tiles import hunt_tiles
from skyglean.webapp.rescue.models import Detection

SIMILAR = 8


@never_cache
@hunt_view
def vetting_page(
    request: HttpRequest, hunt: Hunt, template: str, lineup: str = "ranked"
) -> HttpResponse:
    if not hunt.dataset.can_vet:
        return redirect("finds", hunt.pk)
    context = _page_context(request, hunt)
    context["config"]["lineup"] = lineup
    return render(request, template, context)


@hunt_view
def card(request: HttpRequest, hunt: Hunt, row: int) -> HttpResponse:
    context = {"hunt": hunt, "card": Card(hunt.dataset, row, look_of(request))}
    return render(request, "vetting/card.html", context)


@hunt_view
def similar(request: HttpRequest, hunt: Hunt, row: int) -> HttpResponse:
    rows = most_similar(hunt.dataset, row, SIMILAR)
    context = {
        "hunt": hunt,
        "tiles": hunt_tiles(hunt, rows or []),
        "is_indexing": rows is None,
        "repeats": hunt_tiles(hunt, other_detections(hunt, row)[:SIMILAR]),
    }
    if hunt.dataset.known_catalogues.exists():
        context["known"] = nearest_known(hunt.dataset).slice(row, 1).to_pylist()[0]
    return render(request, "vetting/similar.html", context)


@never_cache
@hunt_view
def candidate(request: HttpRequest, hunt: Hunt, row: int) -> HttpResponse:
    if request.method == "POST":
        # The page shows the earlier answers, so this one overrules them.
        answer = request.POST.get("answer", "")
        response = labels.Response(row, answer=answer, reason=Label.SETTLEMENT)
        labels.record(hunt, user_of(request), [response])
        return redirect("candidate", hunt.pk, row)
    context = {
        **_page_context(request, hunt),
        "card": Card(hunt.dataset, row, look_of(request)),
        "verdict": hunt.verdicts.filter(row=row).select_related("label").first(),
        "history": labels.history(hunt, row),
        "comments": hunt.comments.filter(row=row).select_related("user").reverse(),
        "cuts": why_cut(hunt.dataset, row),
        "is_rescued": row in rescued_rows(hunt),
        # Until it has a label, an implant must look like any other candidate.
        "is_implant": hunt.verdicts.answered().filter(row=row, is_implant=True).exists(),
        "is_accepted": row in accepted_rows(hunt),
        "detections": Detection.objects.filter(dataset=hunt.dataset, row=row, track__hunt=hunt),
        "predicted": prediction(hunt.latest_ranking(), row),
    }
    return render(request, "vetting/candidate.html", context)


@require_POST
@hunt_view
def return_skipped(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    skipped = hunt.verdicts.filter(kind=Label.Kind.SKIP).order_by("label")
    labels.restore(hunt, user_of(request), skipped.rows())
    return redirect(hunt)


def _page_context(request: HttpRequest, hunt: Hunt) -> dict[str, Any]:
    """For the controls' template, and for the page's scripts. Row 0 stands for any row."""
    config = {
        "dataset": hunt.dataset.pk,
        "hunt": hunt.pk,
        "user": request.user.pk,
        "restriction": hunt.restriction,
        "answers": [{**asdict(answer), "is_find": answer.is_find} for answer in hunt.answers],
        "urls": {
            "step": reverse("step", args=[hunt.pk]),
            "hand": reverse("hand", args=[hunt.pk]),
            "card": reverse("card", args=[hunt.pk, 0]),
            "candidate": reverse("candidate", args=[hunt.pk, 0]),
            "stamp": reverse("stamp", args=[hunt.dataset.pk, 0]),
        },
    }
    return {"hunt": hunt, "config": config, "stretches": STRETCHES, "colour_maps": COLOUR_MAPS}
