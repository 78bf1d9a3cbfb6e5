"""Simulated bodies, near opposition in October 2024, and their detections."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from skyglean.sky.orbits.detections import Detections
from skyglean.sky.orbits.ephemeris import observe
from skyglean.sky.orbits.kepler import GM_SOLAR_SYSTEM, GM_SUN, HELIOCENTRIC_WITHIN_AU, Orbits
from skyglean.sky.orbits.observers import locate
from skyglean.sky.orbits.sphere import ECLIPTIC

START = 60600.4
TWO_NIGHTS = [0, 0.04, 4, 4.04]


def from_elements(mjd_tdb, *, a_au, e, inclination_deg, node_deg, perihelion_deg, mean_anomaly_deg):
    """Build ellipses from ecliptic elements. `perihelion_deg` is measured from the node."""
    angles = map(np.radians, (inclination_deg, node_deg, perihelion_deg, mean_anomaly_deg))
    a, ecc, tilt, node, argument, anomaly = np.broadcast_arrays(np.atleast_1d(a_au), e, *angles)
    to_node = np.stack([np.cos(node), np.sin(node), np.zeros_like(node)]).T
    to_apex = np.stack([-np.sin(node), np.cos(node), np.tan(tilt)]).T * np.cos(tilt)[:, None]
    cos, sin = np.cos(argument)[:, None], np.sin(argument)[:, None]
    heliocentric = a < HELIOCENTRIC_WITHIN_AU
    gm, q = np.where(heliocentric, GM_SUN, GM_SOLAR_SYSTEM), a * (1 - ecc)
    position = q[:, None] * (cos * to_node + sin * to_apex)
    velocity = np.sqrt(gm * (1 + ecc) / q)[:, None] * (cos * to_apex - sin * to_node)
    at_perihelion = Orbits(mjd_tdb, position @ ECLIPTIC, velocity @ ECLIPTIC, heliocentric)
    return Orbits(mjd_tdb, *at_perihelion.after(anomaly * np.sqrt(a**3 / gm)), heliocentric)


def body(a_au=44, e=0.05, inclination_deg=3, longitude_deg=25):
    """Return a body at perihelion, as it crosses the ecliptic."""
    return from_elements(
        START,
        a_au=a_au,
        e=e,
        inclination_deg=inclination_deg,
        node_deg=longitude_deg,
        perihelion_deg=0,
        mean_anomaly_deg=0,
    )


def seen(orbit, days, *, noise=0.05, rates=False, mag=24.0, obscode="568", km=np.nan, seed=0):
    rng, mjd = np.random.default_rng(seed), START + np.asarray(days, float)
    ephemeris = observe(orbit, locate(mjd, obscode, km))
    ra, dec = (each[:, 0] + rng.normal(0, noise / 3600, len(mjd)) for each in ephemeris.ra_dec_deg)
    columns = {"mjd_utc": mjd, "ra_deg": ra % 360, "dec_deg": dec}
    columns |= {"mag": [mag] * len(mjd), "obscode": [obscode] * len(mjd)}
    found = replace(
        Detections.from_table(pa.table(columns)), geocentric_km=np.full((len(mjd), 3), km)
    )
    if not rates:
        return found
    rate = ephemeris.rate_arcsec_per_hour[:, 0] + rng.normal(0, 4 * noise, (len(mjd), 2))
    return replace(found, rate_arcsec_per_hour=rate)


def strangers(near, count, side_arcsec, seed=0):
    """Return random detections in a square around one detection, at its time."""
    rng, copies = np.random.default_rng(seed), near[np.zeros(count, int)]
    east, north = rng.uniform(-0.5, 0.5, (2, count)) * side_arcsec / 3600
    return replace(
        copies,
        ra_deg=copies.ra_deg + east,
        dec_deg=copies.dec_deg + north,
        rate_arcsec_per_hour=rng.uniform([-6, -4], [0, 2], (count, 2)),
        mag=rng.uniform(22, 26, count),
    )


def moved(detections, row, north_arcsec):
    shift = (np.arange(len(detections)) == row) * north_arcsec / 3600
    return replace(detections, dec_deg=detections.dec_deg + shift)
