"""Choose the velocities that a search tries."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skyglean.sky.errors import InputError

MOST_STEPS = 2000  # Along one side of the grid.


@dataclass(frozen=True)
class Motions:
    """A sector of sky motions. Position angles run from north through east."""

    slowest_arcsec_per_hour: float
    fastest_arcsec_per_hour: float
    angle_deg: float = 0.0
    half_width_deg: float = 180.0

    def __post_init__(self) -> None:
        if not 0 <= self.slowest_arcsec_per_hour < self.fastest_arcsec_per_hour:
            raise InputError("The slowest rate must be at least 0, and less than the fastest.")

    def grid(self, rate_to_velocity: NDArray[np.float64], step: float) -> NDArray[np.float64]:
        """The points (n, 2) of a square lattice in pixel velocity that lie within the sector.

        `rate_to_velocity` turns (east, north) rates into velocities, in the unit of `step`.
        """
        reach = self.fastest_arcsec_per_hour * np.linalg.norm(rate_to_velocity, 2) // step
        if 2 * reach > MOST_STEPS:
            raise InputError(
                "These rates need millions of trial velocities. "
                "Lower the fastest rate, or search one night at a time."
            )
        steps = np.arange(-reach, reach + 1) * step
        velocities = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
        east, north = np.linalg.solve(rate_to_velocity, velocities.T)
        rate = np.hypot(east, north)
        turn_deg = (np.degrees(np.arctan2(east, north)) - self.angle_deg + 180) % 360 - 180
        inside = (
            (rate >= self.slowest_arcsec_per_hour)
            & (rate <= self.fastest_arcsec_per_hour)
            & (np.abs(turn_deg) <= self.half_width_deg)
        )
        if not inside.any():
            raise InputError(
                "These exposures are too close in time to tell such motions apart. "
                "Widen the range of rates or of angles."
            )
        return velocities[inside]
