"""Observe each field of the survey on each of its three nights."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from skyglean.sky.orbits.ephemeris import observe
from skyglean.sky.orbits.kepler import Orbits
from skyglean.sky.orbits.observers import locate
from skyglean.sky.orbits.sphere import ECLIPTIC, Floats, from_plane, local_axes
from skyglean.sky.simulation.framing import north_up
from skyglean.sky.simulation.survey.artefacts import add_artefacts
from skyglean.sky.simulation.survey.canvas import Canvas
from skyglean.sky.simulation.survey.design import (
    EPOCH_HOURS,
    MIDDLE_MJD_UTC,
    NIGHTS,
    OBSCODE,
    PIXEL_ARCSEC,
    ZERO_POINT,
    Design,
)
from skyglean.sky.simulation.survey.population import magnitudes, orbits_towards
from skyglean.sky.stacks.stack import Stack

OPPOSITION_DEG = 27.0  # Its ecliptic longitude on the middle night.
FIELDS_IN_A_ROW = 10


@dataclass(frozen=True, eq=False)
class Visit:
    """One field in one epoch. Both count from 1.

    `sources` lists the objects and implants that stay on the image throughout the epoch:
    their standard columns, and `object`, `implant`, `field` and `epoch`.
    """

    field: int
    epoch: int
    stack: Stack
    sources: pa.Table


def simulate(design: Design) -> Iterator[Visit]:
    """The telescope follows the belt's mean motion, so most bodies stay in their field."""
    observer = locate(MIDDLE_MJD_UTC, OBSCODE)[0]
    width_arcsec = design.side_px * PIXEL_ARCSEC
    is_implant = np.arange(design.objects + design.implants) >= design.objects
    for field in range(1, design.fields + 1):
        rng = np.random.default_rng([design.seed, field])
        centre = _centre(field, spacing_deg=3 * width_arcsec / 3600)
        guide = orbits_towards(centre[None], observer)
        offsets = rng.uniform(-width_arcsec / 2, width_arcsec / 2, (len(is_implant), 2))
        orbits = orbits_towards(from_plane(offsets, local_axes(centre)), observer, rng)
        bodies = pa.table(
            {
                "object": pa.array([f"f{field}-{i + 1}" for i in range(len(orbits))], pa.string()),
                "implant": is_implant,
                "mag": magnitudes(len(orbits), design, rng),
            }
        )
        for epoch in range(1, len(NIGHTS) + 1):
            yield _visit(design, field, epoch, guide, orbits, bodies, rng)


def _centre(field: int, spacing_deg: float) -> Floats:
    along, across = divmod(field - 1, FIELDS_IN_A_ROW)
    longitude = np.radians(OPPOSITION_DEG + along * spacing_deg)
    latitude = np.radians(across * spacing_deg)
    in_ecliptic = np.array([np.cos(longitude), np.sin(longitude), np.tan(latitude)])
    return in_ecliptic * np.cos(latitude) @ ECLIPTIC


def _visit(
    design: Design,
    field: int,
    epoch: int,
    guide: Orbits,
    orbits: Orbits,
    bodies: pa.Table,
    rng: np.random.Generator,
) -> Visit:
    middle = MIDDLE_MJD_UTC + NIGHTS[epoch - 1]
    mjd_utc = middle + np.linspace(-0.5, 0.5, design.exposures) * EPOCH_HOURS / 24
    observers = locate([*mjd_utc, middle], OBSCODE)
    centre_deg = np.ravel(observe(guide, observers[-1:]).ra_dec_deg)
    wcs = north_up(centre_deg, design.side_px, PIXEL_ARCSEC)
    seen = observe(orbits, observers)
    ra_deg, dec_deg = seen.ra_dec_deg
    position_px = np.reshape(
        np.stack(wcs.world_to_pixel_values(ra_deg, dec_deg), axis=-1), (*ra_deg.shape, 2)
    )

    # A body that crossed the edge would be neither clearly found nor clearly missed.
    inside = ((position_px >= 0) & (position_px <= design.side_px - 1)).all(axis=(0, 2))

    canvas = Canvas(design, rng)
    canvas.add_points(
        np.arange(design.exposures)[:, None],
        position_px[:-1],
        inside * 10 ** (0.4 * (ZERO_POINT - bodies["mag"].to_numpy())),
        np.where(bodies["implant"].to_numpy(), design.implant_fwhm_ratio, 1),
    )
    add_artefacts(canvas, rng)
    stack = Stack(canvas.images, canvas.noise**2, canvas.fwhm_px, mjd_utc, wcs)

    count, rate = len(bodies), seen.rate_arcsec_per_hour[-1]
    sources = pa.table(
        {
            "id": pa.array([f"{name}-e{epoch}" for name in bodies["object"]], pa.string()),
            **dict(zip(bodies.column_names, bodies.columns, strict=True)),
            "field": np.full(count, field),
            "epoch": np.full(count, epoch),
            "ra_deg": ra_deg[-1],
            "dec_deg": dec_deg[-1],
            "mjd_utc": np.full(count, middle),
            "rate_ra_arcsec_per_hour": rate[:, 0],
            "rate_dec_arcsec_per_hour": rate[:, 1],
        }
    )
    return Visit(field, epoch, stack, sources.filter(inside))
