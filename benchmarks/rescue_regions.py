"""Predicted regions against real astrometry, JPL Horizons and mp_ephem."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from astropy import units
from astropy.time import Time
from rescue_cases import DATA, Case, Figure, cases
from scipy.stats import binom, chi2

from skyglean.sky.astrometry.reading import read_known
from skyglean.sky.formats import read_table
from skyglean.sky.orbits.ephemeris import observe
from skyglean.sky.orbits.fit import NoBoundOrbitError, fit
from skyglean.sky.orbits.kepler import Orbits
from skyglean.sky.orbits.observers import locate
from skyglean.sky.orbits.region import predict
from skyglean.sky.orbits.sphere import ARCSEC, length, to_direction
from skyglean.sky.rescue.index import Index
from skyglean.sky.rescue.search import search

REGIMES = "ABCDE"
PEER_ERROR_ARCSEC = 0.2  # mp_ephem's default, which is also added to the target.
FEBRUARY_2003_MJD = 52671


def coverage() -> Iterator[Figure]:
    for survey, goal in ("ossos", 98.5), ("des", 98), ("asteroids", 97):
        levels, areas = _judged(cases(survey))
        yield Figure(f"{survey}: cases", len(levels))
        yield from _inside_99(survey, cases(survey), levels, goal)
        for percent in 50, 90:
            limits = (percent - 5, percent + 5) if survey != "asteroids" else ()
            inside = 100 * np.mean(levels <= percent / 100)
            yield Figure(f"{survey}: % inside the {percent}% region", inside, *limits)
        for regime in REGIMES:
            among = np.array([case.regime == regime for case in cases(survey)])
            hits, name = levels[among] <= 0.99, f"{survey} {regime}"
            yield Figure(f"{name}: % inside the 99% region", 100 * hits.mean())
            chance = binom.cdf(hits.sum(), len(hits), 0.99)
            yield Figure(f"{name}: chance of so few, were it 99%", chance, at_least=0.05)
            yield Figure(f"{name}: median 99% area, arcsec²", np.median(areas[among]))


def peer() -> Iterator[Figure]:
    """Run both on each case in turn. mp_ephem's input objects are built before its clock starts."""
    from mp_ephem import BKOrbit, ObsRecord

    ratios, seconds = [], np.zeros(3)
    for case in cases("ossos"):
        known, clock = case.known, [time.process_time()]
        dates = Time(known.mjd_utc, format="mjd", precision=6)
        records = [
            ObsRecord(provisional_name="body", date=date.mpc, ra=ra, dec=dec, observatory_code=code)
            for date, ra, dec, code in zip(
                dates,
                known.ra_deg * units.deg,
                known.dec_deg * units.deg,
                known.obscode,
                strict=True,
            )
        ]
        when = Time(case.target.mjd_utc[0], format="mjd")
        clock.append(time.process_time())
        orbit = BKOrbit(records)
        orbit.predict(when, obs_code=str(case.target.obscode[0]))
        clock.append(time.process_time())
        _, area = _judge(case)
        seconds += np.diff([*clock, time.process_time()])
        axes = np.hypot([orbit.dra.value, orbit.ddec.value], PEER_ERROR_ARCSEC)
        ratios.append(np.pi * chi2.ppf(0.99, 2) * axes.prod() / area)

    def median(among: Sequence[bool]) -> float:
        return np.median(np.compress(among, ratios))

    yield Figure("median of mp_ephem's 99% area over ours", np.median(ratios), at_least=2.5)
    yield Figure("  on held-out objects", median([case.held_out for case in cases("ossos")]))
    yield Figure("  with three known points", median([len(c.known) == 3 for c in cases("ossos")]))
    yield Figure("  with more", median([len(c.known) > 3 for c in cases("ossos")]))
    for regime in REGIMES:
        yield Figure(f"  in regime {regime}", median([c.regime == regime for c in cases("ossos")]))
    preparing, theirs, ours = 1000 * seconds / len(ratios)
    yield Figure("CPU ms a case: ours", ours)
    yield Figure("CPU ms a case: mp_ephem", theirs)
    yield Figure("our speed over mp_ephem's", theirs / ours, at_least=2)
    yield Figure("  with the building of its input objects", (preparing + theirs) / ours)


def outlier() -> Iterator[Figure]:
    """Move one known point, chosen at random, by 2″ in a random direction."""
    rng = np.random.default_rng(0)

    def spoilt(case: Case) -> Case:
        known, angle = case.known, rng.uniform(0, 2 * np.pi)
        shift_deg = (np.arange(len(known)) == rng.integers(len(known))) * 2 / 3600
        ra = known.ra_deg + shift_deg * np.sin(angle) / np.cos(np.radians(known.dec_deg))
        dec = known.dec_deg + shift_deg * np.cos(angle)
        return replace(case, known=replace(known, ra_deg=ra, dec_deg=dec))

    for survey in "ossos", "des", "asteroids":
        moved = [spoilt(case) for case in cases(survey) if len(case.known) >= 4]
        yield Figure(f"{survey}: cases", len(moved))
        yield from _inside_99(survey, moved, _judged(moved)[0], goal=97)


def horizons() -> Iterator[Figure]:
    """Propagate Horizons' barycentric states over the month either side of their epochs."""
    ephemeris = read_table(DATA / "reference" / "horizons_ephemeris.csv").to_pydict()
    columns = {name: np.array(values) for name, values in ephemeris.items()}
    for body in read_table(DATA / "reference" / "elements_ssb_eq.csv").to_pylist():
        state = np.array([[body[name] for name in ("x", "y", "z", "vx", "vy", "vz")]])
        orbit = Orbits(body["mjd_tdb"], state[:, :3], state[:, 3:], np.array([False]))
        if orbit.distance_au[0] > 10:
            rows = columns["targetname"] == body["targetname"]
            seen = observe(
                orbit, locate(columns["mjd_utc"][rows], columns["observatory_code"][rows])
            )
            miss = seen.direction[:, 0] - to_direction(columns["RA"][rows], columns["DEC"][rows])
            name = f"{body['targetname']}: largest miss, arcsec"
            yield Figure(name, length(miss).max() / ARCSEC, at_most=0.02)


def hst() -> Iterator[Figure]:
    """From each object's January points, look for its later ones among those of all three."""
    tracks = read_known(DATA / "reference" / "hst_2003_tnos.ades.csv")
    tracks = {name: tracks[name] for name in ("2003 BF91", "2003 BG91", "2003 BH91")}
    later = {name: each[each.mjd_utc > FEBRUARY_2003_MJD] for name, each in tracks.items()}
    owners = np.repeat(list(later), [len(each) for each in later.values()])
    first, *others = later.values()
    index = Index(sum(others, first))
    for name, track in tracks.items():
        matches = search(fit(track[track.mjd_utc < FEBRUARY_2003_MJD]), index, limit=20).matches
        own = [m for m in matches if owners[m.row] == name and m.credible_level <= 0.99]
        yield Figure(f"{name}: later points found in the 99% region", len(own), len(later[name]))
        yield Figure(f"{name}: other matches", len(matches) - len(own), at_most=0)


def _judge(case: Case) -> tuple[float, float]:
    """Return the true position's credible level and the 99% area. A refusal counts as a miss."""
    try:
        (region,) = predict(fit(case.known), case.target.observers())
    except NoBoundOrbitError:
        return 1, np.inf
    offset = region.to_plane(case.target.ra_deg, case.target.dec_deg)
    return region.credible_level(offset)[0], region.area_arcsec2(0.99)


def _judged(chosen: Sequence[Case]) -> np.ndarray:
    return np.transpose([_judge(case) for case in chosen])


def _inside_99(
    survey: str, chosen: Sequence[Case], levels: np.ndarray, goal: float
) -> Iterator[Figure]:
    hits = 100 * (levels <= 0.99)
    yield Figure(f"{survey}: % inside the 99% region", hits.mean(), at_least=goal)
    yield Figure("  on held-out objects", hits[[case.held_out for case in chosen]].mean())
