"""Simulated strangers and objects, like those of the JWST search by Eduardo et al. (2026)."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from rescue_cases import DATA

from skyglean.sky.formats import read_table
from skyglean.sky.orbits.detections import Detections
from skyglean.sky.orbits.ephemeris import observe
from skyglean.sky.orbits.kepler import GM_SOLAR_SYSTEM, HELIOCENTRIC_WITHIN_AU, Orbits
from skyglean.sky.orbits.observers import locate
from skyglean.sky.orbits.sphere import (
    ECLIPTIC,
    Floats,
    from_plane,
    length,
    local_axes,
    to_direction,
    to_ra_dec,
    unit,
)

PER_ARCSEC2 = 0.5
RATE_NOISE_ARCSEC_PER_HOUR = 0.3
EPOCHS_MJD = (59968.82, 59973.47, 59979.41)
FIELD = local_axes(to_direction(209.4, -10.9))  # Near the ecliptic, and near quadrature.
L2_KM = 1.5e6
CLUMP_MEMBERS = 30
# Share, then ranges of distance in au, eccentricity and inclination in degrees.
FAMILIES = (
    (0.35, (41, 47), (0, 0.1), (0, 4)),
    (0.45, (30, 70), (0, 0.6), (0, 40)),
    (0.10, (8, 30), (0, 0.7), (0, 60)),
    (0.05, (30, 150), (0, 0.9), (0, 180)),
    (0.05, (2.1, 3.3), (0, 0.25), (0, 20)),
)


def jwst_mags() -> Floats:
    return read_table(DATA / "reference" / "jwst_sample_a.csv")["m_f150w2"].to_numpy()


def clustered(rng: np.random.Generator, count: int, side_arcsec: float) -> Floats:
    """Return offsets in a square: half spread evenly, half in Gaussian clumps with σ of 1–5″."""
    offsets = rng.uniform(-side_arcsec / 2, side_arcsec / 2, (count, 2))
    clumps = count // 2 // CLUMP_MEMBERS
    clump = rng.integers(clumps, size=count // 2)
    scatter = rng.normal(size=(len(clump), 2)) * rng.uniform(1, 5, (clumps, 1))[clump]
    offsets[: len(clump)] = offsets[:clumps][clump] + scatter
    return offsets


def strangers(
    rng: np.random.Generator, offsets: Floats, axes: Floats, like: Detections, mags: Floats
) -> Detections:
    """Return decoys at the time and observer of one detection, with magnitudes drawn from `mags`.

    Their rates are uniform over 0–6″/h, within 45° of the retrograde ecliptic direction.
    """
    east, north = axes[:2] @ np.cross(axes[2], ECLIPTIC[2])
    angle = np.arctan2(north, east) + rng.uniform(-np.pi / 4, np.pi / 4, len(offsets))
    rate = rng.uniform(0, 6, (len(offsets), 1)) * np.column_stack([np.cos(angle), np.sin(angle)])
    ra, dec = to_ra_dec(from_plane(offsets, axes))
    mag = rng.choice(mags, len(offsets)) + rng.normal(0, 0.15, len(offsets))
    copies = like[np.zeros(len(offsets), int)]
    return replace(copies, ra_deg=ra, dec_deg=dec, rate_arcsec_per_hour=rate, mag=mag)


def objects(rng: np.random.Generator, count: int, side_arcsec: float) -> Orbits:
    """Return orbits that lie in the field at the first epoch."""
    shares, *ranges = zip(*FAMILIES, strict=True)
    family = rng.choice(len(shares), count, p=shares)
    distance, e, tilt = (rng.uniform(*np.array(limits)[family].T) for limits in ranges)
    sight = from_plane(rng.uniform(-side_arcsec / 2, side_arcsec / 2, (count, 2)), FIELD)
    site = locate(EPOCHS_MJD[0], "274", _l2_km(EPOCHS_MJD[0]))
    heliocentric = distance < HELIOCENTRIC_WITHIN_AU
    origin = site.position_au - heliocentric[:, None] * site.sun_position_au
    along = (origin * sight).sum(axis=1)
    position = (
        origin + sight * (np.sqrt(distance**2 - length(origin) ** 2 + along**2) - along)[:, None]
    )

    anomaly, heading = (
        rng.uniform(0, 2 * np.pi, count),
        np.radians(tilt) * rng.choice([-1, 1], count),
    )
    outward, bulge = unit(position), 1 + e * np.cos(anomaly)
    east = unit(np.cross(ECLIPTIC[2], outward))
    forward = np.cos(heading)[:, None] * east + np.sin(heading)[:, None] * np.cross(outward, east)
    velocity = (e * np.sin(anomaly))[:, None] * outward + bulge[:, None] * forward
    velocity *= np.sqrt(GM_SOLAR_SYSTEM / (distance * bulge))[:, None]
    return Orbits(site.mjd_tdb[0], position, velocity, heliocentric)


def detected(rng: np.random.Generator, orbits: Orbits, mags: Floats, mjd_utc: float) -> Detections:
    """Return each orbit as a shift-and-stack candidate, seen from L2 with errors of 0.05″."""
    km, count = _l2_km(mjd_utc), len(orbits)
    seen = observe(orbits, locate(mjd_utc, "274", km))
    ra, dec = (angle[0] + rng.normal(0, 0.05 / 3600, count) for angle in seen.ra_dec_deg)
    rate = seen.rate_arcsec_per_hour[0] + rng.normal(0, RATE_NOISE_ARCSEC_PER_HOUR, (count, 2))
    columns = {"ra_deg": ra, "dec_deg": dec, "mag": mags + rng.normal(0, 0.2, count)}
    columns |= {"mjd_utc": np.full(count, mjd_utc), "obscode": np.full(count, "274")}
    placed = Detections.from_table(pa.table(columns))
    return replace(placed, rate_arcsec_per_hour=rate, geocentric_km=np.tile(km, (count, 1)))


def _l2_km(mjd_utc: float) -> Floats:
    earth = locate(mjd_utc, "500")
    return L2_KM * unit(earth.position_au - earth.sun_position_au)[0]
