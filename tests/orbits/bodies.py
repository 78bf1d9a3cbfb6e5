"""Simulated bodies, near opposition in October 2024, and their detections."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from skyglean.sky.orbits.detections import Detections
from skyglean.sky.orbits.ephemeris import observe
from skyglean.sky.orbits.kepler import Orbits
from skyglean.sky.orbits.observers import locate

START = 60600.4
TWO_NIGHTS = [0, 0.04, 4, 4.04]


def body(a_au=44, e=0.05, inclination_deg=3, longitude_deg=25):
    """Return a body at perihelion, as it crosses the ecliptic."""
    return Orbits.from_elements(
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
