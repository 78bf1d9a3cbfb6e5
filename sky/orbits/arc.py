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

    normal: tuple[Floats, Floats, Floats]  # The normal matrix: its 11, 12 and 22 entries.
    step: Complexes  # (2, ...), at dvz = 0.
    step_per_dvz: Complexes
    chi2: Floats  # χ²(dvz) = chi2 - 2 pull dvz + stiffness dvz².
    pull: Floats
    stiffness: Floats

    @property
    def determinant(self) -> Floats:
        aa, ab, bb = self.normal
        return aa * bb - ab * ab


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
        self._moving = np.flatnonzero(known.has_rate)
        east_north = self.axes @ local_axes(direction[self._moving])[:, :2].mT
        motion = np.einsum("nij,nj->ni", east_north, known.rate_arcsec_per_hour[self._moving])
        place = _complex(local) / local[:, 2]
        rate = (_complex(motion) - place[self._moving] * motion[:, 2]) / local[self._moving, 2]
        self._measured = np.concatenate([place, rate * ARCSEC_PER_HOUR])[:, None]
        rate_error = stated_or(known.rate_error_arcsec_per_hour, RATE_ERROR_ARCSEC_PER_HOUR)
        error = stated_or(known.position_error_arcsec, POSITION_ERROR_ARCSEC) * ARCSEC
        self.precision = np.concatenate([error, rate_error[self._moving] * ARCSEC_PER_HOUR]) ** -2
        self.places = len(known)

        times = observers.mjd_tdb
        self._middle = np.abs(times - (times.min() + times.max()) / 2).argmin()
        self.mjd_tdb = float(times[self._middle])
        self._days = (times - self.mjd_tdb)[:, None]
        self.reach_days = float(np.abs(self._days).max())
        self._secant = 1 / local[:, 2:]
        self._sight = direction[self._middle] * self._secant[self._middle]
        self._observers = observers

    def at_depth(self, depth_au: Floats) -> Orbits:
        """Return orbits at rest on the middle line of sight, `depth_au` beyond the observer."""
        observer = self._observers[self._middle]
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
        inverse = 1 / (aa * bb - ab * ab)
        sums = [(total(a * column), total(b * column)) for column in (residual, by_vz)]
        step, absorbed = (np.array([bb * p - ab * q, aa * q - ab * p]) * inverse for p, q in sums)

        def unexplained(u: Complexes, v: Complexes, fit: Complexes, of: int) -> Floats:
            explained = fit[0].conj() * sums[of][0] + fit[1].conj() * sums[of][1]
            return total((u.conj() * v).real) - explained.real

        return Solution(
            (aa, ab, bb),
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
        r, v, at = r @ self.axes.T, v @ self.axes.T, self._observers
        site, site_z = self._from_centre(at.position_au, at.sun_position_au, orbits)
        delay = (f * r[:, 2] + g * v[:, 2] - site_z) * (self._secant / LIGHT_AU_PER_DAY)
        f, g = f - f_dot * delay, g - g_dot * delay
        nearness = 1 / np.maximum(f * r[:, 2] + g * v[:, 2] - site_z, 1e-4)
        a, b = f * nearness, g * nearness
        place = a * _complex(r) + b * _complex(v) - site * nearness
        measured, measured_rate = self._measured[: self.places], self._measured[self.places :]
        rows = a, b, -measured * b, measured - place
        if not len(m := self._moving):
            return rows

        drift, drift_z = self._from_centre(
            at.velocity_au_per_day[m], at.sun_velocity_au_per_day[m], orbits
        )
        a_dot, b_dot = f_dot[m] * nearness[m], g_dot[m] * nearness[m]
        receding = a_dot * r[:, 2] + b_dot * v[:, 2] - drift_z * nearness[m]
        rate = a_dot * _complex(r) + b_dot * _complex(v) - drift * nearness[m] - place[m] * receding
        a_dot, b_dot = a_dot - a[m] * receding, b_dot - b[m] * receding
        by_vz = -measured[m] * b_dot - measured_rate * b[m]
        return (
            np.concatenate([a, a_dot]),
            np.concatenate([b, b_dot]),
            np.concatenate([rows[2], by_vz]),
            np.concatenate([rows[3], measured_rate - rate]),
        )

    def _from_centre(self, site: Floats, sun: Floats, orbits: Orbits) -> tuple[Complexes, Floats]:
        """Refer the observers' barycentric vectors to each orbit's centre, as x + iy and z."""
        site, sun = (site @ self.axes.T)[:, None], (sun @ self.axes.T)[:, None]
        about_sun = orbits.heliocentric
        return _complex(site) - about_sun * _complex(sun), site[..., 2] - about_sun * sun[..., 2]


def _complex(vectors: Floats) -> Complexes:
    return vectors[..., 0] + 1j * vectors[..., 1]
