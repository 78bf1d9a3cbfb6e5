from collections.abc import Callable, Iterable
from typing import Any

from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from skyglean.sky.errors import StorageError
from skyglean.sky.store.batch import remarks_path
from skyglean.webapp.accounts.access import user_of
from skyglean.webapp.datasets import deleting
from skyglean.webapp.datasets.access import dataset_view, owners_dataset_view
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.datasets.orders import request_features
from skyglean.webapp.explore.forms import CrossmatchForm
from skyglean.webapp.hunts.access import owners_hunt_view
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.jobs.models import Job, Lane

PREVIEW_ROWS = 6


def home(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    datasets, damaged = [], []
    for dataset in Dataset.objects.visible_to(user).prefetch_related("hunts"):
        try:
            datasets.append((dataset, range(min(len(dataset.store), PREVIEW_ROWS))))
        except StorageError as error:
            damaged.append(f"{dataset} cannot be opened. {error}")
    jobs = Job.objects.filter(user=user).exclude(state=Job.State.DONE).order_by("created_at")
    context = {"datasets": datasets, "damaged": damaged, "jobs": jobs}
    return render(request, "datasets/home.html", context)


@dataset_view
def dataset_page(request: HttpRequest, dataset: Dataset) -> HttpResponse:
    return render(
        request, "datasets/dataset.html", {"dataset": dataset, "crossmatch_form": CrossmatchForm()}
    )


@require_POST
@dataset_view
def add_features(request: HttpRequest, dataset: Dataset) -> HttpResponse:
    name = request.POST.get("name", "")
    return redirect(request_features(dataset, name, user_of(request), Lane.BATCH))


@dataset_view
def remarks(request: HttpRequest, dataset: Dataset, batch: str) -> FileResponse:
    path = remarks_path(get_object_or_404(dataset.batches, pk=batch).folder)
    return FileResponse(path.open("rb"), as_attachment=True)


@owners_dataset_view
def delete_dataset(request: HttpRequest, dataset: Dataset) -> HttpResponse:
    return _delete_if_sure(request, dataset, dataset.hunts.all(), deleting.delete_dataset)


@owners_hunt_view
def delete_hunt(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    return _delete_if_sure(request, hunt, [hunt], deleting.delete_hunt)


def _delete_if_sure(
    request: HttpRequest,
    thing: Dataset | Hunt,
    hunts: Iterable[Hunt],
    delete: Callable[[Any], None],
) -> HttpResponse:
    if request.POST.get("name") == str(thing):
        delete(thing)
        return redirect("home")
    context = {"thing": thing, "labels": deleting.labels_in(hunts)}
    return render(request, "datasets/delete.html", context)
