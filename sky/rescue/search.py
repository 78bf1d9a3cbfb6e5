"""Rank an archive's rejects as further detections of one object."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skyglean.sky.orbits.fit import Fit
from skyglean.sky.orbits.photometry import Brightness
from skyglean.sky.orbits.region import Region, predict
from skyglean.sky.orbits.sphere import Floats
from skyglean.sky.rescue.decoys import expected_strangers
from skyglean.sky.rescue.field import Rows
from skyglean.sky.rescue.index import Index
from skyglean.sky.rescue.scoring import SEARCHED_PROBABILITY, Expectation

_BLOCK = 2048
_SHORTLIST = 64  # In each visit: the rejects whose crowding is looked up.


@dataclass(frozen=True, eq=False)
class Sighting:
    """The region in one visit, and the rejects that lie in it."""

    mjd_utc: float
    region: Region
    rows: Rows


@dataclass(frozen=True, eq=False)
class Match:
    """Residuals are observed minus predicted, east and north, and NaN where either is unknown."""

    row: int  # Of the index's rejects.
    log10_odds: float  # The likelihood of being the object, over that of being a stranger.
    chance: float  # That strangers alone give as good a match to any of the objects searched.
    credible_level: float  # The probability of the smallest region that holds its position.
    rate_residual_arcsec_per_hour: tuple[float, float]
    mag_residual: float
    sighting: Sighting


class Search(NamedTuple):
    matches: list[Match]  # The best first.
    sightings: list[Sighting]  # In time order: each visit that the region may reach.


class _Contenders(NamedTuple):
    inside: Rows
    best: Rows
    odds: Floats


def search(
    fit: Fit, index: Index, *, objects_searched: int = 1, limit: int = 10, within_days: float = 450
) -> Search:
    """Search every visit within `within_days` of a known detection, out to the 99.9% region."""
    visits, brightness = index.reachable(fit, within_days), Brightness.of(fit)
    expectations = [
        Expectation(region, brightness, index.visits[visit])
        for visit, region in zip(visits, predict(fit, index.observers[visits]), strict=True)
    ]
    contenders = [_contenders(expectation, limit) for expectation in expectations]
    sightings = [
        Sighting(expectation.visit.mjd_utc, expectation.region, expectation.visit.rows[each.inside])
        for expectation, each in zip(expectations, contenders, strict=True)
    ]
    ranked = sorted(
        (
            (odds, visit, member)
            for visit, each in enumerate(contenders)
            for member, odds in zip(each.best, each.odds, strict=True)
        ),
        reverse=True,
    )[:limit]
    if not ranked:
        return Search([], sightings)

    all_odds = np.array([odds for odds, _, _ in ranked])
    strangers = sum(
        expected_strangers(expectation, each.best, all_odds)
        for expectation, each in zip(expectations, contenders, strict=True)
    )
    chances = -np.expm1(-objects_searched * strangers)
    matches = [
        _match(expectations[visit], sightings[visit], member, odds, float(chance))
        for (odds, visit, member), chance in zip(ranked, chances, strict=True)
    ]
    return Search(matches, sightings)


def _contenders(expectation: Expectation, limit: int) -> _Contenders:
    edge = expectation.region.edge_density(SEARCHED_PROBABILITY)
    near = expectation.visit.within(*expectation.circles())
    kept, fitting = [], []
    for block in np.array_split(near, len(near) // _BLOCK + 1):
        densities = expectation.densities(block)
        is_inside = densities.sum(axis=1) >= edge
        kept.append(block[is_inside])
        fitting.append((densities[is_inside] * expectation.resemblance(kept[-1])).sum(axis=1))
    inside, likelihood = np.concatenate(kept), np.concatenate(fitting)
    shortlist = np.argsort(-likelihood)[: max(_SHORTLIST, limit)]
    odds = likelihood[shortlist] / expectation.visit.per_arcsec2(inside[shortlist])
    best = np.argsort(-odds)[:limit]
    return _Contenders(inside, inside[shortlist[best]], odds[best])


def _match(
    expectation: Expectation, sighting: Sighting, member: int, odds: float, chance: float
) -> Match:
    row, rejects = int(expectation.visit.rows[member]), expectation.visit.detections
    densities = expectation.densities(np.array([member]))[0]
    share = densities / densities.sum()
    east, north = (rejects.rate_arcsec_per_hour[row] - share @ expectation.rate).tolist()
    return Match(
        row=row,
        log10_odds=float(np.log10(odds)),
        chance=chance,
        credible_level=float(sighting.region.level_of(densities.sum())),
        rate_residual_arcsec_per_hour=(east, north),
        mag_residual=float(rejects.mag[row] - share @ expectation.mag),
        sighting=sighting,
    )
