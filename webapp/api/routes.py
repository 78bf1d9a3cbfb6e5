"""The REST API's routes. Each checks the role, and leaves the work to others."""

import uuid
from dataclasses import asdict
from functools import partial
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import File, Form, NinjaAPI, Query, Status, UploadedFile
from ninja.security import HttpBearer
from pydantic import TypeAdapter, ValidationError

from skyglean import __version__
from skyglean.sky.errors import InputError
from skyglean.sky.export import WRITERS
from skyglean.sky.formats import ReadOptions
from skyglean.webapp.accounts import tokens
from skyglean.webapp.accounts.access import user_of
from skyglean.webapp.accounts.models import Token
from skyglean.webapp.api import operations, schemas
from skyglean.webapp.datasets.access import require
from skyglean.webapp.datasets.models import Dataset, Role
from skyglean.webapp.datasets.orders import ImportOrder
from skyglean.webapp.exports.selections import select
from skyglean.webapp.exports.views import attachment
from skyglean.webapp.hunts import labels
from skyglean.webapp.hunts.access import find_hunt
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.jobs.models import Job, Lane
from skyglean.webapp.rescue import confirming, tracks
from skyglean.webapp.rescue.reports import summaries, write_tracks
from skyglean.webapp.uploads import receiving
from skyglean.webapp.uploads.forms import FILE_OPTIONS
from skyglean.webapp.uploads.models import Upload


class TokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if found := tokens.find(token, Token.Purpose.API):
            request.user = found.user
        return found.user if found else None


api = NinjaAPI(
    title="skyglean",
    version=__version__,
    description="Make a token on your account page, and send it as `Authorization: Bearer TOKEN`.",
    auth=TokenAuth(),
    urls_namespace="api",
)


@api.exception_handler(InputError)
def bad_input(request: HttpRequest, error: InputError) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=400)


@api.exception_handler(PermissionDenied)
def forbidden(request: HttpRequest, error: PermissionDenied) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=403)


def _hunt(request: HttpRequest, key: str, role: Role) -> Hunt:
    hunt, dataset = find_hunt(key)
    require(user_of(request), dataset, role)
    return hunt


@api.get("/datasets", response=list[schemas.DatasetOut])
def datasets(request: HttpRequest) -> Any:
    """Your datasets and their hunts."""

    def describe(hunt: Hunt) -> dict[str, Any]:
        answers = [answer.name for answer in hunt.answers]
        return {**vars(hunt), **asdict(hunt.tally()), "answers": answers}

    return [
        {"name": d.name, "candidates": len(d.store), "hunts": list(map(describe, d.hunts.all()))}
        for d in Dataset.objects.visible_to(user_of(request))
    ]


@api.post("/batches", response={202: schemas.JobOut})
def add_candidates(
    request: HttpRequest,
    batch: Form[schemas.BatchIn],
    files: File[list[UploadedFile]],
    catalogue: File[UploadedFile | None] = None,
    wcs: File[UploadedFile | None] = None,
) -> Any:
    """Import files of any format that `skyglean import` reads. A repeated file adds nothing."""
    try:
        reading = asdict(TypeAdapter(ReadOptions).validate_json(batch.options, extra="forbid"))
    except ValidationError as error:
        raise InputError(
            f"options: {error.errors()[0]['loc']}: {error.errors()[0]['msg']}"
        ) from error
    if any(reading[name] for name in FILE_OPTIONS):
        raise InputError("An option cannot name a file on the server. Send the file itself.")

    upload = Upload.objects.create(user=user_of(request))
    for file in files:
        receiving.write_piece(upload, f"{receiving.INPUT}/{file.name}", 0, file)
    for name, sent in {"catalogue": catalogue, "wcs": wcs}.items():
        if sent:
            receiving.replace_option_file(upload, name, sent)
            reading[name] = str(receiving.option_file(upload, name))
    order = ImportOrder(
        name=batch.name,
        paths=[str(receiving.input_path(upload))],
        reading=reading,
        id_prefix=batch.id_prefix,
        reject_if=batch.reject_if,
        upload=upload.pk,
    )
    return Status(202, order.submit(upload.user, Lane.BATCH))


@api.get("/jobs/{key}", response=schemas.JobOut)
def job(request: HttpRequest, key: str) -> Job:
    """How an import or a rescue is getting on."""
    return get_object_or_404(Job, pk=key, user=request.user)


@api.post("/hunts/{key}/queue", response=list[schemas.OfferOut])
def queue(request: HttpRequest, key: str, asked: Query[schemas.QueueIn]) -> Any:
    """The next candidates to label. Nobody else is given them for three minutes."""
    hunt = _hunt(request, key, Role.VETTER)
    return operations.next_candidates(hunt, user_of(request), asked.count).to_pylist()


@api.post("/hunts/{key}/labels", response=schemas.StepOut)
def label(request: HttpRequest, key: str, step: schemas.LabelsIn) -> Any:
    """Store answers as one step: all of them, or none."""
    hunt = _hunt(request, key, Role.VETTER)
    return {"key": operations.label(hunt, user_of(request), step.answers, step.key)}


@api.post("/hunts/{key}/labels/{step}/undo", response=schemas.StepOut)
def undo(request: HttpRequest, key: str, step: uuid.UUID) -> Any:
    """Take back one of your own steps."""
    labels.undo(_hunt(request, key, Role.VETTER), user_of(request), step)
    return {"key": step}


@api.get("/hunts/{key}/candidates", response=schemas.SearchOut)
def search(
    request: HttpRequest,
    key: str,
    asked: Query[schemas.SearchIn],
) -> Any:
    """Filter on any column, search by id or position, or sort by likeness to some candidates."""
    query = operations.query(
        _hunt(request, key, Role.VIEWER), **asked.model_dump(exclude={"offset", "limit"})
    )
    table = query.columns.table(query.rows(asked.offset + asked.limit)[asked.offset :])
    return {"count": query.mask.sum(), "candidates": operations.as_records(table)}


@api.get("/hunts/{key}/export")
def export(
    request: HttpRequest, key: str, selection: str = "finds", format: str = "csv"
) -> FileResponse:
    """A file of finds, labelled, accepted, archive or all, in any format of `skyglean export`."""
    hunt = _hunt(request, key, Role.VIEWER)
    if format not in WRITERS:
        raise InputError(f"Choose a format from {', '.join(WRITERS)}.")
    writer = WRITERS[format]
    return attachment(partial(writer.write, select(hunt, selection)), selection + writer.suffix)


@api.post("/hunts/{key}/rescue", response={202: schemas.JobOut})
def rescue(request: HttpRequest, key: str, asked: schemas.RescueIn) -> Any:
    """Search the archive along orbits. When the job is done, the tracks have their matches."""
    hunt, user = _hunt(request, key, Role.VETTER), user_of(request)
    if not asked.ids:
        return Status(202, tracks.request_everything(hunt, user, [], Lane.BATCH))
    tracks.from_candidates(hunt, asked.ids)
    return Status(202, tracks.request_search(hunt, user, Lane.INTERACTIVE))


@api.get("/hunts/{key}/tracks", response=list[schemas.TrackOut])
def track_list(request: HttpRequest, key: str) -> Any:
    """Each track, with its matches from the best down."""
    hunt = _hunt(request, key, Role.VIEWER)
    return summaries(hunt, hunt.tracks.order_by("number"))


@api.get("/hunts/{key}/tracks.psv")
def ades(request: HttpRequest, key: str) -> HttpResponse:
    """Every track as ADES PSV."""
    hunt = _hunt(request, key, Role.VIEWER)
    text = write_tracks(hunt, hunt.tracks.filter(error="").order_by("number"), "psv")
    return HttpResponse(text, "text/plain; charset=utf-8")


@api.post("/hunts/{key}/tracks/{number}/confirm", response={202: schemas.JobOut})
def confirm(request: HttpRequest, key: str, number: int, id: str) -> Any:
    """Rescue one of a track's matches, then refit the orbit and search again."""
    hunt, user = _hunt(request, key, Role.VETTER), user_of(request)
    track = get_object_or_404(hunt.tracks, number=number)
    matches = [match for match in track.matches if match["id"] == id]
    if len(matches) != 1:
        raise Http404
    confirming.confirm(track, matches[0], user)
    return Status(202, tracks.request_search(hunt, user, Lane.INTERACTIVE))
