"""Rejects by time and by sky."""

import numpy as np
import pyarrow as pa

from skyglean.sky.orbits.detections import OBSERVER_COLUMNS, Detections
from skyglean.sky.orbits.ephemeris import observe
from skyglean.sky.orbits.fit import Fit
from skyglean.sky.orbits.observers import locate
from skyglean.sky.orbits.sphere import ARCSEC, length, unit
from skyglean.sky.rescue.field import Field, Rows

# Within a visit the motion is taken as straight, and a spacecraft as fixed beside the Earth.
_VISIT_DAYS = 1 / 24
_VISIT_KM = 200
_SAME_TIME_DAYS = 1 / 1440
_SCOUTS = 64  # Orbits that tell which visits are worth a region.
_MARGIN = 60 * ARCSEC


class Index:
    """Rejects in visits: one observer's hour. A visit's k-d tree is built when first needed.

    Rejects without a time or a position cannot be searched, and are counted in `unplaced`.
    """

    def __init__(self, rejects: Detections) -> None:
        placed = rejects.placed
        self.unplaced = int(np.count_nonzero(~placed))
        self.visits = [Field(rejects, rows) for rows in _visits(rejects, np.flatnonzero(placed))]
        self._mjd_utc = np.array([visit.mjd_utc for visit in self.visits])
        self._span_days = np.array([visit.span_days for visit in self.visits])
        any_row = rejects[np.array([visit.rows[0] for visit in self.visits], np.intp)]
        self.observers = locate(self._mjd_utc, any_row.obscode, any_row.geocentric_km)
        self._centre = np.reshape([visit.centre for visit in self.visits], (-1, 3))
        self._radius = np.array([visit.radius for visit in self.visits])

    def reachable(self, fit: Fit, within_days: float) -> Rows:
        """Return the visits that may hold the object, but for those in which it is known."""
        gap = np.abs(fit.known.mjd_utc[:, None] - self._mjd_utc).min(axis=0) - self._span_days / 2
        visits = np.flatnonzero((gap > _SAME_TIME_DAYS) & (gap <= within_days))
        reach = np.sqrt(fit.weight).cumsum()  # The root takes the scouts far into the tails.
        scouts = fit.orbits[reach.searchsorted(np.linspace(0, 1, _SCOUTS) * reach[-1])]
        seen = observe(scouts, self.observers[visits])
        centre = unit(seen.direction.sum(axis=1))
        spread = length(seen.direction - centre[:, None]) + length(seen.motion) * _VISIT_DAYS
        radius = 2 * spread.max(axis=1) + _MARGIN
        return visits[length(centre - self._centre[visits]) <= radius + self._radius[visits]]


def _visits(rejects: Detections, rows: Rows) -> list[Rows]:
    keys = {"hour": np.floor(rejects.mjd_utc[rows] / _VISIT_DAYS), "obscode": rejects.obscode[rows]}
    for name, km in zip(OBSERVER_COLUMNS, rejects.geocentric_km.T, strict=True):
        if np.isfinite(km).any():
            keys[name] = pa.array(np.floor(km[rows] / _VISIT_KM), from_pandas=True)
    groups = pa.table(keys | {"row": rows}).group_by(list(keys), use_threads=False)
    members = groups.aggregate([("row", "list")]).sort_by("hour")["row_list"]
    return [each.values.to_numpy() for each in members]
