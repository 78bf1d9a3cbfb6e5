"""Make tracks, and ask for searches along them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, Max, QuerySet
from numpy.typing import NDArray

from skyglean.sky.astrometry.reading import read_known
from skyglean.sky.errors import InputError
from skyglean.sky.orbits.detections import PLACE_COLUMNS
from skyglean.sky.orbits.fit import fit
from skyglean.webapp.datasets.cards import RESCUE_NEEDS
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.hunts.standing import accepted_rows
from skyglean.webapp.jobs.lifecycle import enqueue
from skyglean.webapp.jobs.models import Job, Lane
from skyglean.webapp.rescue.archives import rows_in_tracks
from skyglean.webapp.rescue.models import Detection, Track
from skyglean.webapp.rescue.values import detections_in, from_values, to_values


def lacking(dataset: Dataset) -> list[str]:
    """What the dataset would need to have been imported with, to be searched at all."""
    columns = set(dataset.store.catalogue.column_names)
    if "observer_x_km" in columns:
        columns.add("obscode")
    needed = {*PLACE_COLUMNS, "obscode"} - columns
    return [need for name, need in RESCUE_NEEDS.items() if name in needed]


def loose_detections(hunt: Hunt) -> NDArray[np.int64]:
    """The rows that people or a model accepted, and that are in no track yet."""
    accepted = np.union1d(hunt.verdicts.finds().rows(), accepted_rows(hunt))
    return np.setdiff1d(accepted, rows_in_tracks(hunt, hunt.dataset)).astype(np.int64)


def candidate_detections(dataset: Dataset, rows: Sequence[int]) -> list[Detection]:
    found, ids = detections_in(dataset.store, np.array(rows, np.int64)), dataset.store.ids(rows)
    return [
        Detection(dataset=dataset, row=row, values={"id": ids[index], **to_values(found, index)})
        for index, row in enumerate(rows)
    ]


def from_candidates(hunt: Hunt, ids: Sequence[str]) -> Track:
    ids = list(dict.fromkeys(ids))
    if not ids:
        raise InputError("Choose the candidates that are one object, in two epochs or more.")
    rows = hunt.dataset.store.require_rows(ids).tolist()
    detections = candidate_detections(hunt.dataset, rows)
    fit(from_values([detection.values for detection in detections]))  # Refuse what cannot be one.
    if not (made := add_tracks(hunt, [("", detections)])):
        taken = set(rows) & set(rows_in_tracks(hunt, hunt.dataset))
        raise InputError(f"{ids[rows.index(min(taken, default=rows[0]))]} is in a track already.")
    return made[0]


def from_file(hunt: Hunt, path: Path) -> list[Track]:
    """A track for each object in the file, unless the hunt has that very object already."""
    known = {
        name[:100] or path.stem[:100]: [to_values(rows, index) for index in range(len(rows))]
        for name, rows in read_known(path).items()
    }
    for track in hunt.tracks.exclude(name=""):
        stored = [each.values for each in track.detections.filter(row=None).order_by("pk")]
        if known.get(track.name, stored) != stored:
            raise InputError(
                f"{path.name}: {track.name} has a track already, from other detections. "
                "Delete that track, or give the object another name."
            )
    add_tracks(hunt, [(name, [Detection(values=each) for each in known[name]]) for name in known])
    return [track for track in hunt.tracks.order_by("number") if track.name in known]


@transaction.atomic
def add_tracks(hunt: Hunt, objects: Sequence[tuple[str, list[Detection]]]) -> list[Track]:
    """Passes over an object whose name, or one of whose candidates, is in a track already."""
    hunt.lock()
    names = set(hunt.tracks.exclude(name="").values_list("name", flat=True))
    taken = set(rows_in_tracks(hunt, hunt.dataset))
    objects = [
        (name, detections)
        for name, detections in objects
        if name not in names and taken.isdisjoint(each.row for each in detections)
    ]
    last = hunt.tracks.aggregate(last=Max("number"))["last"] or 0
    tracks = Track.objects.bulk_create(
        Track(hunt=hunt, number=number, name=name)
        for number, (name, _) in enumerate(objects, last + 1)
    )
    for track, (_, detections) in zip(tracks, objects, strict=True):
        for detection in detections:
            detection.track = track
    Detection.objects.bulk_create(each for _, detections in objects for each in detections)
    return tracks


def in_time_order(track: Track) -> list[Detection]:
    return sorted(track.detections.all(), key=lambda each: each.values.get("mjd_utc", 0))


@transaction.atomic
def outdate(tracks: QuerySet[Track], others: Sequence[Dataset] | None = None) -> None:
    """Have the tracks searched again, and in these further archives if any are given."""
    tracks.update(revision=F("revision") + 1)
    if others is not None:
        for track in tracks:
            track.other_archives.set(others)


def request_search(hunt: Hunt, user: User, lane: Lane) -> Job:
    """Search along every track whose result is out of date."""
    subject = "" if lane == Lane.TERMINAL else hunt.pk
    title = f"Searching the archive of {hunt.dataset}"
    return enqueue("rescue", {"hunt": hunt.pk}, title=title, lane=lane, user=user, subject=subject)


def request_everything(hunt: Hunt, user: User, others: Sequence[Dataset], lane: Lane) -> Job:
    """Link the loose detections into tracks, then search along every track."""
    arguments = {"hunt": hunt.pk, "others": [dataset.pk for dataset in others]}
    title = f"Rescuing everything in {hunt.dataset}"
    return enqueue("link", arguments, title=title, lane=lane, user=user)
