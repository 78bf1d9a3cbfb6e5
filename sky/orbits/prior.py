"""How likely a detected body is to have a given position and velocity, before any data."""

from typing import NamedTuple

import numpy as np

from skyglean.sky.orbits.kepler import Orbits
from skyglean.sky.orbits.sphere import ECLIPTIC, Floats, dot

NEAREST_AU, FARTHEST_AU = 0.02, 1000.0


class Population(NamedTuple):
    """A round-figure sketch of a family. Speeds are in units of the local circular speed."""

    share: float
    distance_au: float
    log_distance_spread: float
    inclination_spread_deg: float
    radial_spread: float
    tangential: float
    tangential_spread: float


POPULATIONS = {
    "main belt": Population(0.20, 2.6, 0.2, 8, 0.11, 1.02, 0.06),
    "Trojans and Centaurs": Population(0.05, 12, 0.7, 15, 0.25, 1.08, 0.14),
    "cold classical": Population(0.20, 43.5, 0.08, 2.2, 0.045, 1.0, 0.03),
    "hot and resonant": Population(0.35, 40, 0.17, 13, 0.14, 1.05, 0.08),
    "scattering and detached": Population(0.10, 42, 0.28, 18, 0.3, 1.2, 0.1),
}
# The rest is spread over all bound orbits, so that a rare body is not ruled out for being rare.
UNIFORM_SHARE = 1 - sum(population.share for population in POPULATIONS.values())


def _coefficients(p: Population) -> list[float]:
    """Expand a log density in the terms 1, ln r, ln² r, cos i - 1, v_r², v_t and v_t².

    It is Gaussian in ln r, v_r and v_t, and von Mises–Fisher in the orbit's pole.
    """
    log_r, kappa = np.log(p.distance_au), np.radians(p.inclination_spread_deg) ** -2
    spreads = np.array([p.log_distance_spread, p.radial_spread, p.tangential_spread])
    by_r, by_radial, by_tangential = spreads**-2
    constant = np.log(p.share * kappa / (2 * np.pi) ** 3.5 / spreads.prod())
    constant -= (by_r * log_r**2 + by_tangential * p.tangential**2) / 2
    in_r = [by_r * log_r, -by_r / 2]
    in_speed = [-by_radial / 2, by_tangential * p.tangential, -by_tangential / 2]
    return [constant, *in_r, kappa, *in_speed]


_COEFFICIENTS = np.array([_coefficients(population) for population in POPULATIONS.values()])
_ABOUT_POLE = np.cross(ECLIPTIC[2], np.eye(3))  # `vector @` this is the pole × the vector.
_BOUND_VOLUME = 4 * np.pi * np.log(FARTHEST_AU / NEAREST_AU) * 4 / 3 * np.pi * 2**1.5


def log_prior(orbits: Orbits) -> Floats:
    """Return the log density per au³ and (au / day)³ of each state, taken to be bound."""
    r = orbits.distance_au
    circular = np.sqrt(orbits.gm / r)
    position, velocity, momentum = orbits.position_au, orbits.velocity_au_per_day, r * circular
    radial = dot(position, velocity) / momentum
    tangential = np.sqrt(np.maximum(dot(velocity, velocity) / circular**2 - radial**2, 1e-4))
    tilt = dot(position @ _ABOUT_POLE, velocity) / (momentum * tangential) - 1
    terms = np.ones((7, *tilt.shape))
    terms[1] = np.log(r)
    terms[2], terms[3:] = terms[1] ** 2, (tilt, radial**2, tangential, tangential**2)
    families = np.exp(np.maximum(_COEFFICIENTS @ terms.reshape(7, -1), -100)).sum(axis=0)
    density = families.reshape(tilt.shape) / tangential + UNIFORM_SHARE / _BOUND_VOLUME
    return np.log(density / momentum**3)
