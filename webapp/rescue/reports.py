"""Tracks in the Minor Planet Center's formats, and in brief."""

from collections.abc import Iterable
from typing import Any

from skyglean.sky.astrometry import ades, obs80
from skyglean.sky.astrometry import tracks as mpc
from skyglean.sky.errors import InputError
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.hunts.standing import rescued_rows
from skyglean.webapp.rescue.models import Detection, Track
from skyglean.webapp.rescue.results import chance_among
from skyglean.webapp.rescue.tracks import in_time_order
from skyglean.webapp.rescue.values import from_values

OUTSIDE = "outside the measured selection function"


def write_tracks(
    hunt: Hunt,
    chosen: Iterable[Track],
    kind: str,
    submitter: ades.Submitter | None = None,
    star_catalogue: str = "UNK",
) -> str:
    """`kind` is "psv" for ADES, or "obs80"."""
    if kind not in ("psv", "obs80"):
        raise InputError("Tracks are written as ADES (.psv) or as 80-column lines (.obs80).")
    rescued = set(rescued_rows(hunt))

    def remark(detection: Detection) -> str:
        if detection.evidence:
            return f"Rescued at a chance of {detection.evidence['chance']:.2g}; {OUTSIDE}"
        is_rescued = detection.dataset_id == hunt.dataset_id and detection.row in rescued
        return f"Rescued; {OUTSIDE}" if is_rescued else ""

    tracks = []
    for track in chosen:
        detections = in_time_order(track)
        values = from_values([detection.values for detection in detections])
        tracks.append(mpc.Track(track.designation, values, [remark(each) for each in detections]))
    if not tracks:
        raise InputError("There are no tracks to write.")
    if kind == "obs80":
        return obs80.to_obs80(tracks)
    return ades.to_psv(tracks, star_catalogue=star_catalogue, submitter=submitter)


def summaries(hunt: Hunt, chosen: Iterable[Track]) -> list[dict[str, Any]]:
    """Each track and its matches, for scripts."""
    objects = hunt.tracks.count()
    return [
        {
            "number": track.number,
            "track": str(track),
            "detections": track.detections.count(),
            "rescued": [str(each) for each in track.detections.filter(evidence__isnull=False)],
            "error": track.error or None,
            "distance_au": track.result and track.result["distance_au"],
            "inclination_deg": track.result and track.result["inclination_deg"],
            "matches": [
                {
                    "id": match["id"],
                    "chance": chance_among(objects, match["chance_alone"]),
                    "rejections": match["rejections"],
                }
                for match in track.matches
            ],
        }
        for track in chosen
    ]
