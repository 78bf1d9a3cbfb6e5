"""How densely one epoch's candidates fill the sky, the rates and the magnitudes."""

from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from skyglean.sky.orbits.detections import Detections
from skyglean.sky.orbits.sphere import ARCSEC, Floats, length, to_direction, unit

Rows = NDArray[np.intp]

_NEIGHBOURS = 8
_CLOSEST_ARCSEC, _LONELY_ARCSEC = 0.5, 60
_RATE_CELL_ARCSEC_PER_HOUR = 0.5
_MAG_CELL = 0.25


class Field:
    """Some rows of `detections`, taken at about one time. Members are counted within `rows`."""

    def __init__(self, detections: Detections, rows: Rows) -> None:
        self.detections, self.rows = detections, rows
        self.direction = to_direction(detections.ra_deg[rows], detections.dec_deg[rows])
        times = detections.mjd_utc[rows]
        self.mjd_utc, self.span_days = float(times.min() + times.max()) / 2, float(np.ptp(times))
        self.centre = unit(self.direction.sum(axis=0))
        self.radius = float(length(self.direction - self.centre).max())  # As a chord.

    def __getitem__(self, members: Rows) -> Detections:
        return self.detections[self.rows[members]]

    def within(self, centres: Floats, radii: Floats) -> Rows:
        """Return the members inside any of some circles, whose radii are chords."""
        found = self._tree.query_ball_point(centres, radii, return_sorted=False)
        members = np.sort(np.fromiter(chain.from_iterable(found), np.intp))
        return members[np.diff(members, prepend=-1) > 0]  # Ten times as fast as np.unique.

    def nearest(self, centre: Floats, count: int) -> Rows:
        return np.atleast_1d(self._tree.query(centre, min(count, len(self.rows)))[1])

    def per_arcsec2(self, members: Rows) -> Floats:
        """Return the density of other members around each, from its nearest few."""
        count = min(_NEIGHBOURS, len(self.rows) - 1)
        if not count:
            return np.full(len(members), 1 / (np.pi * _LONELY_ARCSEC**2))
        reach = self._tree.query(self.direction[members], [count + 1])[0][:, 0] / ARCSEC
        return count / (np.pi * np.maximum(reach, _CLOSEST_ARCSEC) ** 2)

    @cached_property
    def rate_density(self) -> Floats:
        """The probability density of each member's rate, among those that have one."""
        return _density(self.detections.rate_arcsec_per_hour[self.rows], _RATE_CELL_ARCSEC_PER_HOUR)

    @cached_property
    def mag_density(self) -> Floats:
        return _density(self.detections.mag[self.rows, None], _MAG_CELL)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.direction, leafsize=32, balanced_tree=False, compact_nodes=False)


def _density(values: Floats, cell: float) -> Floats:
    """Return the height of a histogram at each of its own values, (n, axis), and NaN at NaN."""
    given = np.isfinite(values).all(axis=1)
    cells = np.floor(values[given] / cell) @ 2.0 ** (20 * np.arange(values.shape[1]))
    distinct, counts = np.unique(cells, return_counts=True)
    density = np.full(len(values), np.nan)
    density[given] = counts[distinct.searchsorted(cells)] / (len(cells) * cell ** values.shape[1])
    return density
