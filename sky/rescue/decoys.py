"""How well strangers score.

Displace the region over its neighbourhood in the same visit, and every neighbouring reject passes
through every part of it. Scoring each neighbour at each part, with its own rate, magnitude and
crowding, takes all those decoy searches at once.
"""

import numpy as np

from skyglean.sky.orbits.sphere import Floats, from_plane
from skyglean.sky.rescue.field import Rows
from skyglean.sky.rescue.scoring import SEARCHED_PROBABILITY, Expectation

_NEIGHBOURHOOD = 1024
_SCORED = 64  # Neighbours most like the object, and as many again to stand for the rest.
_DRAWS_PER_PART = 3


def expected_strangers(expectation: Expectation, contenders: Rows, odds: Floats) -> Floats:
    """Return how many strangers with each of `odds`, or better, a search of the visit turns up.

    `contenders` count as neighbours, as a permutation test counts its own observation.
    """
    region, visit = expectation.region, expectation.visit
    offsets, share, density = region.draws
    near = visit.nearest(from_plane(offsets[0], region.axes), _NEIGHBOURHOOD)
    near = np.concatenate([near, contenders[(contenders[:, None] != near).all(axis=1)]])
    resemblance = expectation.resemblance(near)
    order = np.argsort(-(resemblance @ region.weight))
    stride = max(len(order[_SCORED:]) // _SCORED, 1)
    chosen = np.concatenate([order[:_SCORED], order[_SCORED::stride]])
    stands_for = np.where(np.arange(len(chosen)) < _SCORED, 1, stride)
    crowding = visit.per_arcsec2(near[chosen])
    neighbours_per_arcsec2 = stands_for / (stands_for / crowding).sum()

    # Each part is a run of draws, and is scored at its densest, which errs towards chance.
    end = max(int(share.cumsum().searchsorted(SEARCHED_PROBABILITY)), 1)
    starts = np.arange(0, end, _DRAWS_PER_PART)
    area_arcsec2 = np.add.reduceat((share / density)[:end], starts)
    parts = region.densities(offsets[starts, None] - region.centre)
    decoy_odds = parts @ resemblance[chosen].T / crowding
    counts = area_arcsec2[:, None] * neighbours_per_arcsec2
    least = area_arcsec2[0] * neighbours_per_arcsec2[0]  # No decoy as good proves no less.
    return np.array([counts.sum(where=decoy_odds >= each, initial=least) for each in odds])
