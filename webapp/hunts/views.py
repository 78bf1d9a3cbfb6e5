import tempfile
import uuid
from pathlib import Path

from django.conf import settings
from django.contrib import messages
from django.core.files.storage import FileSystemStorage
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from skyglean.sky.errors import InputError
from skyglean.sky.formats import ReadOptions
from skyglean.webapp.accounts.access import user_of
from skyglean.webapp.datasets.access import dataset_view
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.hunts import labels
from skyglean.webapp.hunts.access import hunt_view
from skyglean.webapp.hunts.discovery import discovery_curve
from skyglean.webapp.hunts.earlier_labels import import_labels
from skyglean.webapp.hunts.forms import HuntForm, LabelFileForm, NewHuntForm
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.hunts.rankings import request_ranking
from skyglean.webapp.hunts.schemes import usual_scheme
from skyglean.webapp.hunts.starting import start_hunt

PAGE_SIZE = 60


@dataset_view
def new_hunt(request: HttpRequest, dataset: Dataset) -> HttpResponse:
    taken = [hunt.question for hunt in dataset.hunts.all()]
    initial = {"scheme": usual_scheme(dataset.store)}
    form = NewHuntForm(request.POST or None, taken=taken, initial=initial)
    if form.is_valid():
        return redirect(start_hunt(dataset, **form.cleaned_data))
    return render(request, "hunts/new.html", {"dataset": dataset, "form": form})


@hunt_view
def hunt_settings(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    taken = [other.question for other in hunt.dataset.hunts.exclude(pk=hunt.pk)]
    initial = {"question": hunt.question, "ranker": hunt.ranker}
    form = HuntForm(request.POST or None, taken=taken, initial=initial)
    if form.is_valid():
        Hunt.objects.filter(pk=hunt.pk).update(**form.cleaned_data)
        request_ranking(hunt)
        messages.success(request, "Saved. Every label is kept.")
        return redirect("hunt-settings", hunt.pk)
    imports = hunt.actions.exclude(source="").filter(undone_by=None).annotate(count=Count("labels"))
    context = {
        "hunt": hunt,
        "form": form,
        "label_form": LabelFileForm(),
        "imports": imports.order_by("pk"),
    }
    return render(request, "hunts/settings.html", context)


@require_POST
@hunt_view
def upload_labels(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    form = LabelFileForm(request.POST, request.FILES)
    if not form.is_valid():
        messages.error(request, "Choose a file that has labels in it.")
        return redirect("hunt-settings", hunt.pk)

    file, answers = form.cleaned_data.pop("file"), form.cleaned_data.pop("answers")
    with tempfile.TemporaryDirectory(dir=settings.HOME) as folder:
        path = Path(folder, FileSystemStorage(folder).save(file.name, file))
        try:
            options = ReadOptions(**form.cleaned_data)
            outcome = import_labels(hunt, user_of(request), path, options, answers)
            messages.success(request, str(outcome))
        except InputError as error:
            messages.error(request, str(error))
    return redirect("hunt-settings", hunt.pk)


@require_POST
@hunt_view
def undo_labels(request: HttpRequest, hunt: Hunt, step: uuid.UUID) -> HttpResponse:
    labels.undo(hunt, user_of(request), step)
    messages.success(request, "Those labels are undone.")
    return redirect("hunt-settings", hunt.pk)


@hunt_view
def finds(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    verdicts = hunt.verdicts.finds().select_related("label").order_by("-score", "-label")
    page = Paginator(verdicts, PAGE_SIZE).get_page(request.GET.get("page"))
    ids = hunt.dataset.store.ids(verdict.row for verdict in page)
    context = {"hunt": hunt, "page": page, "finds": zip(page, ids, strict=True)}
    return render(request, "hunts/finds.html", context)


@hunt_view
def progress(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    answers = hunt.verdicts.answered().values_list("label__answer")
    counts = dict(answers.annotate(count=Count("pk")))
    context = {
        "hunt": hunt,
        "tally": hunt.tally(),
        "curve": discovery_curve(hunt, (56, 880, 324, 26)),
        "counts": [(answer, counts.get(answer.name, 0)) for answer in hunt.answers],
        "ranking": hunt.latest_ranking(),
    }
    return render(request, "hunts/progress.html", context)


@hunt_view
def sparkline(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    return render(request, "hunts/sparkline.html", {"curve": discovery_curve(hunt, (1, 95, 27, 1))})
