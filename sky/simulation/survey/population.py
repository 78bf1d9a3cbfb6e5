"""Put bodies on trans-Neptunian orbits in front of a field."""

import numpy as np
from numpy.typing import NDArray

from skyglean.sky.orbits.kepler import GM_SOLAR_SYSTEM, Orbits
from skyglean.sky.orbits.observers import Observers
from skyglean.sky.orbits.sphere import ECLIPTIC, Floats, length, unit
from skyglean.sky.simulation.survey.design import Design

TYPICAL_RANGE_AU = 42.0
COUNT_SLOPE = 0.4  # The number of bodies rises as 10^(slope × magnitude).


def orbits_towards(
    direction: Floats, observer: Observers, rng: np.random.Generator | None = None
) -> Orbits:
    """Classical-belt bodies in these directions, of shape (n, 3).

    Without `rng` they have the belt's mean motion: circular, and parallel to the ecliptic.
    """
    scatter = rng.standard_normal((4, len(direction), 1)) if rng else np.zeros((4, 1, 1))
    position = observer.position_au + direction * (TYPICAL_RANGE_AU + 2 * scatter[0])
    outward = unit(position)
    ahead = unit(np.cross(ECLIPTIC[2], outward))
    heading = (
        ahead * (1 + 0.04 * scatter[1])
        + outward * 0.06 * scatter[2]
        + np.cross(outward, ahead) * 0.1 * scatter[3]
    )
    velocity = heading * np.sqrt(GM_SOLAR_SYSTEM / length(position))[:, None]
    return Orbits(float(observer.mjd_tdb), position, velocity, np.zeros(len(position), bool))


def magnitudes(count: int, design: Design, rng: np.random.Generator) -> NDArray[np.float64]:
    brightest = 10 ** (COUNT_SLOPE * (design.brightest_mag - design.faintest_mag))
    return design.faintest_mag + np.log10(rng.uniform(brightest, 1, count)) / COUNT_SLOPE
