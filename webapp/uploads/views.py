import base64
from pathlib import Path
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from skyglean.sky import formats
from skyglean.sky.errors import InputError
from skyglean.sky.formats.apart import apart
from skyglean.sky.render import Look, main_panel, to_png
from skyglean.sky.render import render as render_panel
from skyglean.sky.stamps import Stamp
from skyglean.webapp.accounts.access import user_of
from skyglean.webapp.datasets.models import Dataset, Role
from skyglean.webapp.datasets.orders import ImportOrder
from skyglean.webapp.jobs.models import Job, Lane
from skyglean.webapp.uploads import receiving
from skyglean.webapp.uploads.forms import FILE_OPTIONS, ImportForm
from skyglean.webapp.uploads.models import Upload


def start(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return render(request, "uploads/start.html")
    upload = Upload.objects.create(user=user_of(request))
    pieces = reverse("upload-pieces", args=[upload.pk])
    return JsonResponse({"pieces": pieces, "preview": upload.get_absolute_url()})


@require_POST
def pieces(request: HttpRequest, key: str) -> HttpResponse:
    upload = get_object_or_404(Upload, pk=key, user=request.user)
    names, offsets = request.POST.getlist("name"), request.POST.getlist("offset")
    files = request.FILES.getlist("piece")
    if not (len(names) == len(offsets) == len(files) and all(map(str.isdecimal, offsets))):
        raise InputError("Each piece needs a name and an offset.")
    for name, offset, piece in zip(names, offsets, files, strict=True):
        receiving.write_piece(upload, name, int(offset), piece)
    return JsonResponse({"stored": len(files)})


def preview(request: HttpRequest, key: str) -> HttpResponse:
    """Show what the files are taken to be, and import them once the user agrees."""
    upload = get_object_or_404(Upload, pk=key, user=request.user)
    path = receiving.input_path(upload)
    if request.method == "POST":
        form = ImportForm(request.POST, request.FILES)
    else:
        form = ImportForm({"name": request.GET.get("name") or _suggested_name(path)})
    form.is_valid()

    for option in FILE_OPTIONS:
        if sent := form.cleaned_data.get(option):
            receiving.replace_option_file(upload, option, sent)
    files = {name: file for name in FILE_OPTIONS if (file := receiving.option_file(upload, name))}
    reading = {**form.reading(), **{name: str(file) for name, file in files.items()}}

    datasets = Dataset.objects.visible_to(user_of(request), Role.OWNER)
    context: dict[str, Any] = {
        "form": form,
        "files": files,
        "existing": datasets.filter(name=form.cleaned_data.get("name")).first(),
    }
    try:
        found = apart(formats.inspect, [path], formats.ReadOptions(**reading))
        if "confirm" in request.POST and form.is_valid():
            return redirect(_submit(upload, form, path, reading))
    except InputError as error:
        context["problem"] = error
    else:
        context["preview"] = found
        context["pictures"] = {name: _data_url(stamp) for name, stamp in found.stamps.items()}
    return render(request, "uploads/preview.html", context)


def _submit(upload: Upload, form: ImportForm, path: Path, reading: dict[str, Any]) -> Job:
    given = form.cleaned_data
    order = ImportOrder(
        name=given["name"],
        paths=[str(path)],
        reading=reading,
        features=[given["features"]] if given["features"] else [],
        id_prefix=given["id_prefix"],
        reject_if=given["reject_if"],
        upload=upload.pk,
    )
    return order.submit(upload.user, Lane.BATCH)


def _suggested_name(path: Path) -> str:
    """The file's own name, unless that would quietly add a batch to an unrelated dataset."""
    name = "Upload" if path.name == receiving.INPUT else path.name.split(".")[0][:90] or "Upload"
    taken = set(Dataset.objects.values_list("name", flat=True))
    choices = [name, *(f"{name} {number}" for number in range(2, len(taken) + 2))]
    return next(choice for choice in choices if choice not in taken)


def _data_url(stamp: Stamp) -> str:
    png = to_png(render_panel(stamp, main_panel(stamp, Look()), Look()))
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
