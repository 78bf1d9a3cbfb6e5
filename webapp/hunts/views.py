import uuid
from functools import partial

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from skyglean.sky import formats
from skyglean.sky.formats import ReadOptions
from skyglean.webapp.accounts.access import user_of
from skyglean.webapp.datasets.access import owners_dataset_view, require
from skyglean.webapp.datasets.models import Dataset, Role
from skyglean.webapp.hunts import audits, examples, labels
from skyglean.webapp.hunts.access import hunt_view
from skyglean.webapp.hunts.discovery import discovery_curve
from skyglean.webapp.hunts.earlier_labels import import_labels
from skyglean.webapp.hunts.forms import ExampleForm, LabelFileForm, NewHuntForm, SettingsForm
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.hunts.rankings import request_ranking
from skyglean.webapp.hunts.schemes import usual_scheme
from skyglean.webapp.hunts.standing import accepted_rows
from skyglean.webapp.hunts.starting import start_hunt
from skyglean.webapp.hunts.tiles import hunt_tiles
from skyglean.webapp.jobs.models import Lane
from skyglean.webapp.submissions import errors_as_messages, on_disk, require_valid
from skyglean.webapp.teams import agreement

PAGE_SIZE = 60


@owners_dataset_view
def new_hunt(request: HttpRequest, dataset: Dataset) -> HttpResponse:
    form = NewHuntForm(request.POST or None, dataset, {"scheme": usual_scheme(dataset.store)})
    if form.is_valid():
        return redirect(start_hunt(dataset, **form.cleaned_data))
    return render(request, "hunts/new.html", {"dataset": dataset, "form": form})


@hunt_view
def hunt_settings(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    if request.method == "POST":
        require(user_of(request), hunt.dataset, Role.OWNER)
    form = SettingsForm(request.POST or None, hunt=hunt)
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
        "example_form": ExampleForm(auto_id="example_%s"),
        "imports": imports.order_by("pk"),
    }
    return render(request, "hunts/settings.html", context)


@require_POST
@hunt_view
def upload_labels(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    form = LabelFileForm(request.POST, request.FILES)
    with errors_as_messages(request):
        require_valid(form)
        file, answers = form.cleaned_data.pop("file"), form.cleaned_data.pop("answers")
        options = ReadOptions(**form.cleaned_data)
        with on_disk(file, partial(formats.read_labels, options=options)) as path:
            outcome = import_labels(hunt, user_of(request), path, options, answers)
        messages.success(request, str(outcome))
    return redirect("hunt-settings", hunt.pk)


@require_POST
@hunt_view
def undo_labels(request: HttpRequest, hunt: Hunt, step: uuid.UUID) -> HttpResponse:
    labels.undo(hunt, user_of(request), step)
    messages.success(request, "Those labels are undone.")
    return redirect("hunt-settings", hunt.pk)


@require_POST
@hunt_view
def change_examples(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    form, user = ExampleForm(request.POST, request.FILES), user_of(request)
    with errors_as_messages(request):
        require_valid(form)
        if "remove" in request.POST:
            examples.remove(hunt, request.POST["remove"])
        if ids := form.cleaned_data["ids"]:
            examples.add_candidates(hunt, user, ids)
        if form.cleaned_data["file"]:
            with on_disk(form.cleaned_data["file"]) as path:
                return redirect(examples.add_stamps(hunt, user, [path], Lane.BATCH))
        if ids:
            return redirect(hunt)
    return redirect("hunt-settings", hunt.pk)


@hunt_view
def finds(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    by_people = hunt.verdicts.finds().order_by("-score", "-label").rows()
    by_model = accepted_rows(hunt)
    shows_model = len(by_model) and ("accepted" in request.GET or not by_people)
    rows = by_model if shows_model else by_people
    page = Paginator(range(len(rows)), PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "hunt": hunt,
        "page": page,
        "tiles": hunt_tiles(hunt, [int(rows[place]) for place in page]),
        "by_people": len(by_people),
        "by_model": len(by_model),
        "shows_model": shows_model,
    }
    return render(request, "hunts/finds.html", context)


@hunt_view
def progress(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    answers = hunt.verdicts.answered().values_list("label__answer")
    unfound, audit_count = audits.still_unfound(hunt)
    counts = dict(answers.annotate(count=Count("pk")))
    context = {
        "hunt": hunt,
        "tally": hunt.tally(),
        "curve": discovery_curve(hunt, (56, 880, 324, 26)),
        "counts": [(answer, counts.get(answer.name, 0)) for answer in hunt.answers],
        "unfound": unfound,
        "audits": audit_count,
        "forecast": audits.likely_yield(hunt),
        "people": agreement.contributions(hunt),
        "agreement": agreement.agreement(hunt),
        "disputes": hunt.verdicts.filter(is_disputed=True).count(),
    }
    return render(request, "hunts/progress.html", context)


@hunt_view
def sparkline(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    return render(request, "hunts/sparkline.html", {"curve": discovery_curve(hunt, (1, 95, 27, 1))})
