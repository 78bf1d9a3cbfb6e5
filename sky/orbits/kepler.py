"""Two-body motion of many orbits at once, in au and days, on ICRS axes."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, log
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skyglean.sky.orbits.sphere import ECLIPTIC, Floats, dot, length

GM_SUN = 2.959122082841e-4  # au³ / day².
GM_SOLAR_SYSTEM = GM_SUN * 1.00134184
# Within this distance a body circles the Sun; beyond it, the Sun and planets act as one mass.
HELIOCENTRIC_WITHIN_AU = 8.0


class Lagrange(NamedTuple):
    """A later position is f r₀ + g v₀, and a later velocity is f_dot r₀ + g_dot v₀."""

    f: Floats
    g: Floats
    f_dot: Floats
    g_dot: Floats


def lagrange(position: Floats, velocity: Floats, gm: Floats, days: Floats) -> Lagrange:
    """Solve Kepler's equation in the universal anomaly s, for ds = dt / r, on any conic."""
    r0 = length(position)
    r0_dot = dot(position, velocity)  # dr / ds.
    binding = 2 * gm / r0 - dot(velocity, velocity)  # GM / a.
    r0_ddot = gm - binding * r0
    s = days / r0
    s = s / np.sqrt(np.maximum(1 + r0_dot / r0 * s, 0.25))  # Right to the second order in time.
    s = np.where(binding * s * s > 1, days * binding / gm, s)  # Over long spans r averages a.
    # An error in time moves only the part of the path that gravity bends, by this much of r.
    bend_per_day = gm / r0**3 * days
    for _ in range(50):
        c2, c3 = _stumpff(binding * s * s)
        g2, g3 = s * s * c2, s * s * s * c3
        g1 = s - binding * g3
        r = r0 + r0_dot * g1 + r0_ddot * g2
        late = r0 * g1 + r0_dot * g2 + gm * g3 - days
        if np.abs(late * bend_per_day).max(initial=0) < 1e-9:
            break
        # Laguerre's step, which converges from starts where Newton's does not.
        r_dot = r0_dot * (1 - binding * g2) + r0_ddot * g1
        s = s - 5 * late / (r + np.sqrt(np.abs(16 * r * r - 20 * late * r_dot)))
    return Lagrange(1 - gm / r0 * g2, days - gm * g3, -gm / r0 * g1 / r, 1 - gm * g2 / r)


def _stumpff(z: Floats) -> tuple[Floats, Floats]:
    """Return c₂(z) and c₃(z), from their series at a small z / 4ⁿ and n angle doublings."""
    largest = np.abs(z).max(initial=0)
    # A distant body over weeks, where two terms reach double precision in f and g.
    if largest < 1e-4:
        return 1 / 2 - z / 24, 1 / 6 - z / 120
    doublings = ceil(log(max(largest / 0.1, 1), 4))
    z = z / 4**doublings
    c2 = 1 / 2 - z * (1 / 24 - z * (1 / 720 - z * (1 / 40_320 - z / 3_628_800)))
    c3 = 1 / 6 - z * (1 / 120 - z * (1 / 5040 - z * (1 / 362_880 - z / 39_916_800)))
    for _ in range(doublings):
        c1 = 1 - z * c3
        c2, c3, z = c1 * c1 / 2, (c2 + (1 - z * c2) * c3) / 4, 4 * z
    return c2, c3


@dataclass(frozen=True, eq=False)
class Orbits:
    """States of shape (n, 3) at one epoch, each about the Sun or about the barycentre."""

    mjd_tdb: float
    position_au: Floats
    velocity_au_per_day: Floats
    heliocentric: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.position_au)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        states = self.position_au[rows], self.velocity_au_per_day[rows]
        return type(self)(self.mjd_tdb, *states, self.heliocentric[rows])

    def after(self, days: Floats) -> tuple[Floats, Floats]:
        """Return positions and velocities, (..., n, 3), for `days` that broadcast against (n,)."""
        r, v = self.position_au, self.velocity_au_per_day
        f, g, f_dot, g_dot = (c[..., None] for c in lagrange(r, v, self.gm, days))
        return f * r + g * v, f_dot * r + g_dot * v

    @cached_property
    def gm(self) -> Floats:
        return np.where(self.heliocentric, GM_SUN, GM_SOLAR_SYSTEM)

    @cached_property
    def distance_au(self) -> Floats:
        return length(self.position_au)

    @property
    def a_au(self) -> Floats:
        """The semi-major axis, which is negative for an unbound orbit."""
        return 1 / (2 / self.distance_au - length(self.velocity_au_per_day) ** 2 / self.gm)

    @property
    def inclination_deg(self) -> Floats:
        """To the J2000 ecliptic."""
        x, y, z = ECLIPTIC @ self._momentum.T
        return np.degrees(np.arctan2(np.hypot(x, y), z))

    @property
    def _momentum(self) -> Floats:
        return np.cross(self.position_au, self.velocity_au_per_day)
