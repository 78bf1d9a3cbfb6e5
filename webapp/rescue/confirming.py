"""Take a reject into a track, with its evidence, or take it out again."""

from dataclasses import replace
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from skyglean.sky.astrometry.measuring import measure
from skyglean.sky.errors import InputError
from skyglean.sky.orbits.detections import Detections
from skyglean.sky.orbits.sphere import from_plane, local_axes, to_ra_dec
from skyglean.webapp.datasets.models import Dataset, Role
from skyglean.webapp.hunts import labels
from skyglean.webapp.hunts.models import Hunt, Label
from skyglean.webapp.rescue import tracks
from skyglean.webapp.rescue.archives import rows_in_tracks
from skyglean.webapp.rescue.models import Detection, Track
from skyglean.webapp.rescue.results import chance_among
from skyglean.webapp.rescue.values import from_values, to_values

STRAIGHT_DAYS = 0.5  # For this long, a distant object keeps to one rate.


@transaction.atomic
def confirm(track: Track, match: dict[str, Any], user: User) -> Detection:
    """The candidate's rejection stays on record, and it gains the label `real`."""
    hunt, dataset = track.hunt, Dataset.objects.get(pk=match["dataset"])
    _require_vetter(user, dataset)
    hunt.lock()
    track.refresh_from_db()
    if not track.is_searched or match["row"] in rows_in_tracks(hunt, dataset):
        raise InputError("The tracks have changed since this match was found. Look at it again.")

    (detection,) = tracks.candidate_detections(dataset, [match["row"]])
    objects = hunt.tracks.count()
    detection.track = track
    detection.evidence = {
        **match,
        "chance": chance_among(objects, match["chance_alone"]),
        "objects_searched": objects,
        "confirmed_by": user.get_username(),
        "confirmed_at": timezone.now().isoformat(timespec="seconds"),
        "measurement": _measure(detection, dataset, match["row"]),
    }
    if learner := _hunt_to_label(hunt, dataset):
        response = labels.Response(
            match["row"], answer=learner.answers[-1].name, reason=Label.RESCUE
        )
        detection.action = labels.record(learner, user, [response])
    detection.save()
    tracks.outdate(hunt.tracks.filter(pk=track.pk))
    return detection


def confirm_likely(hunt: Hunt, chosen: QuerySet[Track], below: float, user: User) -> bool:
    """Confirm each track's best match if its chance is below a limit. The surest has first claim.

    Returns whether any was, in which case the tracks that had such a match need searching again.
    """
    objects, claimed = hunt.tracks.count(), set()
    for track in chosen.exclude(best_chance=None).order_by("best_chance"):
        match = track.matches[0]
        if chance_among(objects, match["chance_alone"]) >= below:
            break
        if (candidate := (match["dataset"], match["row"])) in claimed:
            tracks.outdate(hunt.tracks.filter(pk=track.pk))
        else:
            claimed.add(candidate)
            confirm(track, match, user)
    return bool(claimed)


@transaction.atomic
def take_back(detection: Detection, user: User) -> None:
    """Undo a rescue, so that the candidate is rejected as it was."""
    if action := detection.action:
        _require_vetter(user, action.hunt.dataset)
        action.hunt.lock()
        labels.revoke(action, user)
    detection.delete()
    tracks.outdate(Track.objects.filter(pk=detection.track_id))


def _require_vetter(user: User, dataset: Dataset) -> None:
    if not dataset.allows(user, Role.VETTER):
        raise InputError("This candidate is in a dataset that you cannot vet.")


def _measure(detection: Detection, dataset: Dataset, row: int) -> str:
    """Put what the stamp shows in place of the catalogue's values, and say what was found."""
    stamp = dataset.store.stamp(row)
    if stamp is None:
        return "It has no stamp, so the catalogue's values stand."
    (columns,) = dataset.store.catalogue.slice(row, 1).to_pylist()
    try:
        measured = measure(stamp, columns.get("zero_point"))
    except InputError as error:
        return f"{error} The catalogue's values stand."
    refined = measured.refine(from_values([detection.values]))
    if stamp.wcs and stamp.is_stack:
        refined = _at_mean_time(refined, columns.get("light_curve") or [])
    detection.values |= to_values(refined, 0)
    centroid = f"({measured.x_px:.2f}, {measured.y_px:.2f}) ± {measured.error_px:.2f} pixels"
    return f"Centroid {centroid}, S/N {measured.snr:.0f}." + (
        "" if stamp.wcs else " The stamp has no WCS, so the catalogue's position stands."
    )


def _at_mean_time(detection: Detections, epochs: list[dict[str, Any]]) -> Detections:
    """A stack's centroid is best known at its mean time, where an error in the rate cancels."""
    times = [e["mjd_utc"] for e in epochs if e["mjd_utc"] is not None and e["value"] is not None]
    if not times or max(times) - min(times) > STRAIGHT_DAYS or not detection.has_rate.all():
        return detection
    days = np.mean(times) - detection.mjd_utc
    offset_arcsec = detection.rate_arcsec_per_hour * 24 * days[:, None]
    ra, dec = to_ra_dec(from_plane(offset_arcsec, local_axes(detection.direction[0])))
    return replace(detection, mjd_utc=detection.mjd_utc + days, ra_deg=ra, dec_deg=dec)


def _hunt_to_label(hunt: Hunt, dataset: Dataset) -> Hunt | None:
    """In another dataset, being real answers only the question of real or bogus."""
    if dataset == hunt.dataset:
        return hunt
    return next((other for other in dataset.hunts.all() if other.is_real_bogus), None)
