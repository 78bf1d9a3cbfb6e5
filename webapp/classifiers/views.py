from typing import Any

from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from skyglean.ml.realbogus.thresholds import Thresholds
from skyglean.sky.errors import InputError
from skyglean.sky.stacks.implants import read_implants
from skyglean.webapp.accounts.access import user_of
from skyglean.webapp.classifiers import cutting, losses, plots
from skyglean.webapp.classifiers.forms import ImplantForm, ThresholdForm, TrainingForm
from skyglean.webapp.classifiers.implants import import_implants
from skyglean.webapp.classifiers.models import Classifier
from skyglean.webapp.classifiers.orders import request_scores
from skyglean.webapp.hunts.access import hunt_view, owners_hunt_view
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.jobs.models import Job, Lane
from skyglean.webapp.submissions import errors_as_messages, on_disk, require_valid


@hunt_view
def classifiers(request: HttpRequest, hunt: Hunt, number: int | None = None) -> HttpResponse:
    shown = (
        get_object_or_404(hunt.classifiers, number=number) if number else hunt.classifiers.last()
    )
    jobs = Job.objects.filter(kind="train", subject=hunt.pk, user=user_of(request))
    context = {
        "hunt": hunt,
        "jobs": jobs.exclude(state=Job.State.DONE),
        "training_form": TrainingForm(None, hunt, user_of(request)),
        "implant_form": ImplantForm(),
    }
    if shown:
        context |= _effects(shown, QueryDict()) | {"threshold_form": ThresholdForm()}
    return render(request, "classifiers/classifiers.html", context)


@hunt_view
def effects(request: HttpRequest, hunt: Hunt, number: int) -> HttpResponse:
    classifier = get_object_or_404(hunt.classifiers, number=number)
    try:
        context = _effects(classifier, request.GET)
    except InputError as error:
        context = {"problem": error}
    return render(request, "classifiers/effects.html", {"hunt": hunt, **context})


@hunt_view
def completeness(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    stages = losses.stages(hunt)
    context = {
        "hunt": hunt,
        "rows": losses.table_rows(stages),
        "plot": stages and plots.completeness_plot(stages),
    }
    return render(request, "classifiers/completeness.html", context)


@require_POST
@owners_hunt_view
def train(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    form = TrainingForm(request.POST, hunt, user_of(request))
    with errors_as_messages(request):
        require_valid(form)
        return redirect(form.order().submit(hunt, user_of(request), Lane.BATCH))
    return redirect("classifiers", hunt.pk)


@require_POST
@owners_hunt_view
def score(request: HttpRequest, hunt: Hunt, number: int) -> HttpResponse:
    classifier = get_object_or_404(hunt.classifiers, number=number)
    return redirect(request_scores(classifier, user_of(request), Lane.BATCH))


@require_POST
@owners_hunt_view
def apply(request: HttpRequest, hunt: Hunt, number: int) -> HttpResponse:
    classifier = get_object_or_404(hunt.classifiers, number=number)
    with errors_as_messages(request):
        cut = cutting.apply(classifier, _thresholds(classifier, request.POST), user_of(request))
        messages.success(request, f"{cut.count:,} candidates went to the archive.")
    return redirect("classifier", hunt.pk, number)


@hunt_view
def weights(request: HttpRequest, hunt: Hunt, number: int) -> FileResponse:
    path = get_object_or_404(hunt.classifiers, number=number).path
    return FileResponse(path.open("rb"), as_attachment=True, filename=f"model-{number}.safetensors")


@require_POST
@owners_hunt_view
def upload_implants(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    form = ImplantForm(request.POST, request.FILES)
    with errors_as_messages(request):
        require_valid(form)
        with on_disk(form.cleaned_data["file"], read_implants) as path:
            outcome = import_implants(hunt.dataset, path, form.cleaned_data["radius_arcsec"])
        messages.success(request, outcome)
    return redirect("classifiers", hunt.pk)


def _thresholds(classifier: Classifier, query: QueryDict) -> Thresholds:
    form = ThresholdForm(query)
    require_valid(form)
    return cutting.choose(classifier, **form.cleaned_data)


def _effects(classifier: Classifier, query: QueryDict) -> dict[str, Any]:
    thresholds = _thresholds(classifier, query)
    return {
        "classifier": classifier,
        "thresholds": thresholds,
        "preview": cutting.preview(classifier, thresholds),
        "histogram": plots.histogram(cutting.stream(classifier), thresholds),
        "alarm": losses.alarm(classifier, thresholds),
    }
