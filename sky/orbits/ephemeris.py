"""How orbits look to observers: astrometric places, so with light time and without aberration."""

from dataclasses import dataclass

import numpy as np

from skyglean.sky.orbits.kepler import Orbits
from skyglean.sky.orbits.observers import Observers
from skyglean.sky.orbits.sphere import (
    ARCSEC_PER_HOUR,
    Floats,
    across,
    dot,
    length,
    local_axes,
    to_ra_dec,
)

LIGHT_AU_PER_DAY = 173.1446326742403
_MAG_PER_PHASE_RADIAN = np.degrees(0.04)  # A linear phase curve of 0.04 mag per degree.


@dataclass(frozen=True, eq=False)
class Ephemeris:
    """Each orbit from each observer: the arrays have the shape (observer, orbit, ...)."""

    direction: Floats
    motion: Floats  # The rate of change of `direction`, per day.
    range_au: Floats  # From the observer.
    position_au: Floats  # From the centre of motion.

    @property
    def ra_dec_deg(self) -> tuple[Floats, Floats]:
        return to_ra_dec(self.direction)

    @property
    def rate_arcsec_per_hour(self) -> Floats:
        """East (RA × cos Dec) and north, along the last axis."""
        east_north = local_axes(self.direction)[..., :2, :]
        return np.einsum("...ij,...j", east_north, self.motion) / ARCSEC_PER_HOUR

    @property
    def dimming_mag(self) -> Floats:
        """The apparent magnitude minus the absolute magnitude H."""
        distance = length(self.position_au)
        cos_phase = dot(self.direction, self.position_au) / distance
        phase = np.arccos(np.clip(cos_phase, -1, 1))
        return 5 * np.log10(distance * self.range_au) + _MAG_PER_PHASE_RADIAN * phase


def observe(orbits: Orbits, observers: Observers) -> Ephemeris:
    """Return every orbit as seen by every one of a row of observers."""
    position, velocity = orbits.after(observers.mjd_tdb[:, None] - orbits.mjd_tdb)
    about_sun = orbits.heliocentric[:, None]
    at = observers[:, None]
    sight = position + about_sun * at.sun_position_au - at.position_au
    velocity = velocity + about_sun * at.sun_velocity_au_per_day
    # The path is straight to a milliarcsecond over the time that light takes.
    sight -= velocity * (length(sight) / LIGHT_AU_PER_DAY)[..., None]
    range_au = length(sight)
    direction = sight / range_au[..., None]
    motion = across(velocity - at.velocity_au_per_day, direction) / range_au[..., None]
    return Ephemeris(direction, motion, range_au, position)
