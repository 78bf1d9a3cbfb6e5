"""What a search along one object's orbits found, in a form that a page can show at once."""

from typing import Any, TypedDict

import numpy as np

from skyglean.sky.orbits.fit import Fit
from skyglean.sky.rescue.search import Match, Search, Sighting
from skyglean.webapp.rescue.archives import Rejects, why_rejected

LEVELS = (0.99, 0.9, 0.5)
MAX_DOTS = 400
EMPTY_SIGHTINGS = 4  # Shown when nothing matches, so that the page can say where it looked.


class Result(TypedDict):
    distance_au: list[float]  # The median between the ends of its 68% interval.
    inclination_deg: list[float]
    residuals_arcsec: list[list[float]]  # East and north, for each detection in time order.
    visits: int
    rejects: int
    unplaced: int
    sightings: list[dict[str, Any]]
    matches: list[dict[str, Any]]


def describe(fit: Fit, found: Search, rejects: Rejects, unplaced: int) -> Result:
    shown = list(dict.fromkeys(match.sighting for match in found.matches))
    shown = shown or found.sightings[:EMPTY_SIGHTINGS]
    return Result(
        distance_au=list(fit.interval(fit.orbits.distance_au)),
        inclination_deg=list(fit.interval(fit.orbits.inclination_deg)),
        residuals_arcsec=fit.residuals_arcsec.round(3).tolist(),
        visits=len(found.sightings),
        rejects=len(rejects.rows),
        unplaced=unplaced,
        sightings=[_sighting(sighting, rejects) for sighting in shown],
        matches=[_match(match, shown.index(match.sighting), rejects) for match in found.matches],
    )


def chance_among(objects: int, chance_alone: float) -> float:
    """The chance that strangers give so good a match to any of the objects searched."""
    return float(-np.expm1(objects * np.log1p(-min(chance_alone, 1 - 1e-12))))


def _sighting(sighting: Sighting, rejects: Rejects) -> dict[str, Any]:
    region = sighting.region
    dots = rejects.detections[sighting.rows[:: len(sighting.rows) // MAX_DOTS + 1]]
    return {
        "mjd_utc": float(sighting.mjd_utc),
        "area_arcsec2": region.area_arcsec2(LEVELS[0]),
        "inside": len(sighting.rows),
        "outlines": [region.outline(level)[:, ::2].round(2).tolist() for level in LEVELS],
        "dots": region.to_plane(dots.ra_deg, dots.dec_deg).round(2).tolist(),
    }


def _match(match: Match, sighting: int, rejects: Rejects) -> dict[str, Any]:
    dataset, row = rejects.candidate(match.row)
    detections, region = rejects.detections, match.sighting.region
    place = region.to_plane(detections.ra_deg[match.row], detections.dec_deg[match.row])
    return {
        "dataset": dataset.pk,
        "row": row,
        "id": dataset.store.ids([row])[0],
        "sighting": sighting,
        "place_arcsec": place.round(2).tolist(),
        "offset_arcsec": float(np.hypot(*(place - region.to_plane(*region.ra_dec_deg)))),
        "credible_level": match.credible_level,
        "rate_residual_arcsec_per_hour": _known(np.hypot(*match.rate_residual_arcsec_per_hour)),
        "mag_residual": _known(match.mag_residual),
        "chance_alone": match.chance,
        "rejections": why_rejected(dataset, row),
    }


def _known(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
