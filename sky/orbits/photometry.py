"""How bright a fitted object is, and how well two magnitudes of one body agree."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skyglean.sky.orbits.detections import MAG_ERROR, stated_or
from skyglean.sky.orbits.ephemeris import observe
from skyglean.sky.orbits.fit import Fit
from skyglean.sky.orbits.region import Region, student
from skyglean.sky.orbits.sphere import Floats

_LIGHT_CURVE_MAG = 0.15
_COLOUR_MAG = 0.6  # Bands are not converted: another band is only a poorer guide.


def mag_variance(mag_error: Floats) -> Floats:
    """Return the variance of a measured magnitude about the body's mean."""
    return stated_or(mag_error, MAG_ERROR) ** 2 + _LIGHT_CURVE_MAG**2


def mag_density(difference: Floats, variance: Floats, same_band: NDArray[np.bool_]) -> Floats:
    variance = variance + ~same_band * _COLOUR_MAG**2
    return student(difference**2 / variance, 1) / np.sqrt(variance)


class Brightness(NamedTuple):
    """The object's absolute magnitude at each slice's distance: NaN if none was measured."""

    absolute_mag: Floats
    variance: float

    @classmethod
    def of(cls, fit: Fit) -> Self:
        known = fit.known[np.isfinite(fit.known.mag)]
        if not len(known):
            return cls(np.full(len(fit.slice_starts), np.nan), np.nan)
        dimming = observe(fit.orbits[fit.slice_starts], known.observers()).dimming_mag
        precision = 1 / mag_variance(known.mag_error)
        mean = np.average(known.mag[:, None] - dimming, axis=0, weights=precision)
        return cls(mean, 1 / precision.sum())

    def apparent_mag(self, region: Region) -> Floats:
        """Return the magnitude in each of a region's ellipses."""
        return self.absolute_mag + region.seen.dimming_mag[0, region.fit.slice_starts]
