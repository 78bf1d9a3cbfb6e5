"""Least squares for the part of an orbit that a short arc fixes.

Take axes with z towards the arc, as Bernstein & Khushalani do, and write x + iy as one complex
number. Given z and its rate, the arc's gnomonic coordinates are linear in the other four
components of the state, through Lagrange's f and g. Those depend weakly on the state, so a few
repeats give the exact two-body solution.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skyglean.sky.errors import InputError
from skyglean.sky.orbits.detections import (
    POSITION_ERROR_ARCSEC,
    RATE_ERROR_ARCSEC_PER_HOUR,
    Detections,
    stated_or,
)
from skyglean.sky.orbits.ephemeris import LIGHT_AU_PER_DAY
from skyglean.sky.orbits.kepler import HELIOCENTRIC_WITHIN_AU, Orbits, lagrange
from skyglean.sky.orbits.sphere import (
    ARCSEC,
    ARCSEC_PER_HOUR,
    Complexes,
    Floats,
    length,
    local_axes,
)

_WIDEST_DEG = 60  # From the arc's centre. The gnomonic plane stretches errors fourfold there.


class Solution(NamedTuple):
    """The best change to x + iy and to its rate, for each trial orbit, if vz changes by `dvz`."""

    normal: tuple[Floats, Floats]  # The first row of the 2 × 2 normal matrix.
    determinant: Floats
    step: Complexes  # (2, ...), at dvz = 0.
    step_per_dvz: Complexes
    chi2: Floats  # χ²(dvz) = chi2 - 2 pull dvz + stiffness dvz².
    pull: Floats
    stiffness: Floats


class Arc:
    """One object's measurements, as rows: each detection's place, then each rate."""

    def __init__(self, known: Detections) -> None:
        direction, observers = known.direction, known.observers()
        self.axes = local_axes(direction.sum(axis=0))
        local = direction @ self.axes.T
        if local[:, 2].min() < np.cos(np.radians(_WIDEST_DEG)):
            raise InputError(
                f"The detections span over {_WIDEST_DEG}° of sky, which is no short arc. "
                "Check that they are of one object, or keep those of one season."
            )
        self.places, self._moving = len(known), known.has_rate.nonzero()[0]
        self._places = (_complex(local) / local[:, 2])[:, None]
        error = stated_or(known.position_error_arcsec, POSITION_ERROR_ARCSEC) * ARCSEC
        if len(m := self._moving):
            east_north = self.axes @ local_axes(direction[m])[:, :2].mT
            motion = east_north @ known.rate_arcsec_per_hour[m, :, None] * ARCSEC_PER_HOUR
            self._rates = (_complex(motion.mT) - self._places[m] * motion[:, 2]) / local[m, 2:]
            stated = stated_or(known.rate_error_arcsec_per_hour[m], RATE_ERROR_ARCSEC_PER_HOUR)
            error = np.concatenate([error, stated * ARCSEC_PER_HOUR])
        self.precision = error**-2

        times = observers.mjd_tdb
        middle = np.abs(times - (times.min() + times.max()) / 2).argmin()
        self.mjd_tdb = float(times[middle])
        self._days = (times - self.mjd_tdb)[:, None]
        self.reach_days = float(np.abs(self._days).max())
        self._secant = 1 / local[:, 2:]
        self._sight = direction[middle] * self._secant[middle]
        self._middle_observer = observers[middle]
        self._sites = self._referred(observers.position_au, observers.sun_position_au)
        self._drifts = self._referred(
            observers.velocity_au_per_day[m], observers.sun_velocity_au_per_day[m]
        )

    def at_depth(self, depth_au: Floats) -> Orbits:
        """Return orbits at rest on the middle line of sight, `depth_au` beyond the observer."""
        observer = self._middle_observer
        position = observer.position_au + depth_au[:, None] * self._sight
        heliocentric = depth_au < HELIOCENTRIC_WITHIN_AU
        position -= heliocentric[:, None] * observer.sun_position_au
        return Orbits(self.mjd_tdb, position, np.zeros_like(position), heliocentric)

    def shifted(self, orbits: Orbits, step: Complexes, dvz: Floats | float = 0) -> Orbits:
        """Return the orbits with `step` added to x + iy and its rate, and `dvz` to vz."""
        across = step.real[..., None] * self.axes[0] + step.imag[..., None] * self.axes[1]
        velocity = orbits.velocity_au_per_day + across[1] + np.multiply.outer(dvz, self.axes[2])
        return Orbits(self.mjd_tdb, orbits.position_au + across[0], velocity, orbits.heliocentric)

    def solve(self, orbits: Orbits, precision: Floats) -> Solution:
        """Solve about each of n orbits, with `precision` of shape (row, ..., n or 1)."""
        a, b, by_vz, residual = self._linearise(orbits)

        def total(terms: Floats | Complexes) -> NDArray[Any]:
            return np.einsum("r...n,rn->...n", precision, terms)

        aa, ab, bb = total(a * a), total(a * b), total(b * b)
        # Rounding can leave nothing of it for a trial orbit that all but hits the observer.
        determinant = np.maximum(aa * bb - ab * ab, 1e-14 * aa * bb)
        inverse = 1 / determinant
        sums = [(total(a * column), total(b * column)) for column in (residual, by_vz)]
        step, absorbed = (np.array([bb * p - ab * q, aa * q - ab * p]) * inverse for p, q in sums)

        def unexplained(u: Complexes, v: Complexes, fit: Complexes, of: int) -> Floats:
            explained = fit[0].conj() * sums[of][0] + fit[1].conj() * sums[of][1]
            return total((u.conj() * v).real) - explained.real

        return Solution(
            (aa, ab),
            determinant,
            step,
            -absorbed,
            chi2=np.maximum(unexplained(residual, residual, step, 0), 0),
            pull=unexplained(residual, by_vz, step, 1),
            stiffness=np.maximum(unexplained(by_vz, by_vz, absorbed, 1), 0),
        )

    def _linearise(self, orbits: Orbits) -> tuple[Floats, Floats, Complexes, Complexes]:
        """Return each row's derivatives by x + iy, its rate and vz, and its residual: (row, n)."""
        r, v, gm = orbits.position_au, orbits.velocity_au_per_day, orbits.gm
        # Wild trial orbits, which the prior will refuse anyway, are slowed for Kepler's equation.
        excess = np.maximum(length(v) * np.sqrt(orbits.distance_au / (2 * gm)), 1)
        f, g, f_dot, g_dot = lagrange(r, v / excess[:, None], gm, self._days)
        r, v, centre = r @ self.axes.T, v @ self.axes.T, orbits.heliocentric.astype(np.intp)
        site, site_z = (each.take(centre, axis=1) for each in self._sites)
        delay = (f * r[:, 2] + g * v[:, 2] - site_z) * (self._secant / LIGHT_AU_PER_DAY)
        f, g = f - f_dot * delay, g - g_dot * delay
        nearness = 1 / np.maximum(f * r[:, 2] + g * v[:, 2] - site_z, 1e-4)
        a, b = f * nearness, g * nearness
        place = a * _complex(r) + b * _complex(v) - site * nearness
        rows = a, b, -self._places * b, self._places - place
        if not len(m := self._moving):
            return rows

        drift, drift_z = (each.take(centre, axis=1) for each in self._drifts)
        a_dot, b_dot = f_dot[m] * nearness[m], g_dot[m] * nearness[m]
        receding = a_dot * r[:, 2] + b_dot * v[:, 2] - drift_z * nearness[m]
        rate = a_dot * _complex(r) + b_dot * _complex(v) - drift * nearness[m] - place[m] * receding
        a_dot, b_dot = a_dot - a[m] * receding, b_dot - b[m] * receding
        by_vz = -self._places[m] * b_dot - self._rates * b[m]
        return (
            np.concatenate([a, a_dot]),
            np.concatenate([b, b_dot]),
            np.concatenate([rows[2], by_vz]),
            np.concatenate([rows[3], self._rates - rate]),
        )

    def _referred(self, observer: Floats, sun: Floats) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return x + iy and z of barycentric vectors: from the barycentre, then from the Sun."""
        local = np.stack([observer, observer - sun], axis=1) @ self.axes.T
        return _complex(local), local[..., 2]


def _complex(vectors: Floats) -> Complexes:
    return vectors[..., 0] + 1j * vectors[..., 1]
