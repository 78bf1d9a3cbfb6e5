"""The search and the linking, among simulated strangers."""

import resource
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import rescue_decoys as simulated
from rescue_cases import Figure, cases
from scipy.spatial import KDTree

from skyglean.sky.orbits.detections import Detections
from skyglean.sky.orbits.fit import Fit, NoBoundOrbitError, fit
from skyglean.sky.orbits.region import predict
from skyglean.sky.orbits.sphere import Floats, length, local_axes, unit
from skyglean.sky.rescue.field import Field, Rows
from skyglean.sky.rescue.index import Index
from skyglean.sky.rescue.linking import link
from skyglean.sky.rescue.scoring import SEARCHED_PROBABILITY
from skyglean.sky.rescue.search import search

PLACINGS = 3  # Of each real case among the decoys.
OBJECTS = 1000
SCANNED_OBJECTS = 50


def ranking() -> Iterator[Figure]:
    """Hide each real third night at random places in one field of a million decoys.

    Only the decoys within the searched region's reach, and 60″ more, are put in each index.
    Their magnitudes are those of the real targets, so the true one does not stand out as bright.
    """
    rng = np.random.default_rng(0)
    side = np.sqrt(1e6 / simulated.PER_ARCSEC2)
    field = KDTree(simulated.clustered(rng, 1_000_000, side) % side, boxsize=side)
    chosen = [case for case in cases("ossos") if case.regime == "A"]
    mags = np.concatenate([case.target.mag for case in chosen])
    mags, outcomes = mags[np.isfinite(mags)], []
    for case in chosen:
        orbits, observer = fit(case.known), case.target.observers()
        (region,), (whole,) = (
            predict(orbits, observer),
            predict(fit(case.known + case.target), observer),
        )
        centres, radii = region.circles(SEARCHED_PROBABILITY)
        from_truth = centres - region.to_plane(case.target.ra_deg, case.target.dec_deg)
        reach = np.max(np.hypot(*from_truth.T) + radii) + 60
        axes = local_axes(case.target.direction[0])
        for place in rng.uniform(0, side, (PLACINGS, 2)):
            near = field.data[field.query_ball_point(place, reach)]
            offsets = (near - place + side / 2) % side - side / 2
            decoys = simulated.strangers(rng, offsets, axes, case.target, mags)
            noise = rng.normal(0, simulated.RATE_NOISE_ARCSEC_PER_HOUR, (1, 2))
            rate = whole.weight @ whole.rate_arcsec_per_hour + noise
            truth = replace(case.target, rate_arcsec_per_hour=rate)
            hidden, removed = (
                search(orbits, Index(each), limit=1).matches for each in (truth + decoys, decoys)
            )
            is_first = bool(hidden) and hidden[0].row == 0
            chances = hidden[0].chance if is_first else 1, removed[0].chance if removed else 1
            outcomes.append((case.held_out, is_first, *chances))

    held_out, is_first, chance, false_chance = np.transpose(outcomes)
    yield Figure("searches", len(outcomes))
    yield Figure("% with the true detection first", 100 * is_first.mean(), at_least=95)
    yield Figure("  on held-out objects", 100 * is_first[held_out > 0].mean())
    yield Figure("% with it first, at a chance of 1% or less", 100 * np.mean(chance <= 0.01))
    for percent, goal in (1, 2), (10, np.inf), (50, np.inf):
        name = f"with it removed, % with a match at a chance of {percent}%"
        yield Figure(name, 100 * np.mean(false_chance <= percent / 100), at_most=goal)


def linking() -> Iterator[Figure]:
    """Link 50,000 detections in three epochs: those of 1,000 simulated objects, and strangers."""
    for area_deg2 in 0.05, 50:
        rng, side = np.random.default_rng(0), 3600 * np.sqrt(area_deg2)
        true, false = _survey(rng, side, simulated.EPOCHS_MJD, 50_000 - 3 * OBJECTS)
        detections, started = _joined([*true, *false]), time.perf_counter()
        pairs = link(detections)
        seconds, name = time.perf_counter() - started, f"{area_deg2} deg²"
        is_true = np.maximum(pairs.first, pairs.second) < 3 * OBJECTS
        is_true &= pairs.first % OBJECTS == pairs.second % OBJECTS
        linked = len(np.unique(pairs.first[is_true] % OBJECTS))
        yield Figure(f"{name}: % of objects paired", 100 * linked / OBJECTS, at_least=98)
        yield Figure(f"{name}: % of true pairs found", 100 * is_true.sum() / (3 * OBJECTS), 98)
        yield Figure(f"{name}: false pairs", np.count_nonzero(~is_true))
        early = len(np.unique(pairs.first[:10_000][is_true[:10_000]] % OBJECTS))
        yield Figure(f"{name}: % of objects in the first 10,000 pairs", 100 * early / OBJECTS)
        yield Figure(f"{name}: seconds", seconds)


def scale() -> Iterator[Figure]:
    """Search ten million rejects in five epochs for 1,000 objects that are known in two."""
    rng, epochs = np.random.default_rng(0), (*simulated.EPOCHS_MJD, 59982.1, 59985.3)
    true, false = _survey(rng, np.sqrt(2e6 / simulated.PER_ARCSEC2), epochs, 10**7 - 3 * OBJECTS)
    rejects, known = _joined([*true[2:], *false]), true[0] + true[1]
    del false
    started, cpu_started = time.perf_counter(), time.process_time()
    index, fits, found = Index(rejects), [], 0
    for number in range(OBJECTS):
        try:
            fits.append(fit(known[[number, OBJECTS + number]]))
        except NoBoundOrbitError:
            continue
        best = search(fits[-1], index, objects_searched=OBJECTS).matches[:1]
        found += any(match.row < 3 * OBJECTS and match.row % OBJECTS == number for match in best)
    seconds = time.perf_counter() - started
    yield Figure("seconds to index, fit and search, on one core", seconds, at_most=30)
    yield Figure("CPU seconds", time.process_time() - cpu_started)
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    yield Figure("peak memory, with the simulation's, GB", peak_gb)
    yield Figure("% of objects whose best match is true", 100 * found / OBJECTS)

    indexed_seconds, indexed_rows = _timed_search(fits[:SCANNED_OBJECTS], index)
    for visit in index.visits:
        visit.within = partial(_scan, visit)
    scanned_seconds, scanned_rows = _timed_search(fits[:SCANNED_OBJECTS], index)
    yield Figure(
        "CPU time of a search by scan over one by index", scanned_seconds / indexed_seconds
    )
    agreeing = np.mean([a == b for a, b in zip(indexed_rows, scanned_rows, strict=True)])
    yield Figure("% of those searches with the same matches", 100 * agreeing, at_least=100)


def _timed_search(fits: list[Fit], index: Index) -> tuple[float, list[list[int]]]:
    started = time.process_time()
    rows = [[match.row for match in search(orbits, index).matches] for orbits in fits]
    return time.process_time() - started, rows


def _scan(field: Field, centres: Floats, radii: Floats) -> Rows:
    """Stand in for `Field.within`: one pass over an epoch's unit vectors, for a bounding circle.

    Crowding and decoys still use the tree, so this understates the cost of having no index.
    """
    middle = unit(centres.mean(axis=0))
    reach = (length(centres - middle) + radii).max()
    return np.flatnonzero(field.direction @ middle >= 1 - reach**2 / 2)


def _survey(
    rng: np.random.Generator, side_arcsec: float, epochs: tuple[float, ...], strangers: int
) -> tuple[list[Detections], list[Detections]]:
    """Return each epoch's detections of the objects, and its share of the strangers."""
    orbits, mags = simulated.objects(rng, OBJECTS, side_arcsec), simulated.jwst_mags()
    own_mags = rng.choice(mags, OBJECTS)
    true = [simulated.detected(rng, orbits, own_mags, mjd) for mjd in epochs]
    counts = np.diff(np.linspace(0, strangers, len(epochs) + 1, dtype=int))
    return true, [
        simulated.strangers(
            rng, simulated.clustered(rng, count, side_arcsec), simulated.FIELD, like, mags
        )
        for like, count in zip(true, counts, strict=True)
    ]


def _joined(parts: list[Detections]) -> Detections:
    return sum(parts[1:], parts[0])
