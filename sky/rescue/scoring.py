"""How much more like the object than like a stranger each of a visit's rejects is."""

import numpy as np

from skyglean.sky.orbits.detections import RATE_ERROR_ARCSEC_PER_HOUR, Detections, stated_or
from skyglean.sky.orbits.photometry import Brightness, mag_density, mag_variance
from skyglean.sky.orbits.region import Region, student
from skyglean.sky.orbits.sphere import ARCSEC, Floats, from_plane, to_plane
from skyglean.sky.rescue.field import Field, Rows

SEARCHED_PROBABILITY = 0.999


class Expectation:
    """The object as it should appear in one visit. Arrays run over the region's ellipses."""

    def __init__(self, region: Region, brightness: Brightness, visit: Field) -> None:
        self.region, self.visit = region, visit
        self.rate, self.mag = region.rate_arcsec_per_hour, brightness.apparent_mag(region)
        self._mag_variance = brightness.variance

    def circles(self) -> tuple[Floats, Floats]:
        """Return directions and radii that cover the searched region throughout the visit."""
        centres, radii = self.region.circles(SEARCHED_PROBABILITY)
        radii += np.hypot(*self.rate.T).max() * 24 * self.visit.span_days / 2
        # Far from the middle of its plane, a step can be longer on the sky than on the plane.
        stretch = np.maximum(1 - ((np.hypot(*centres.T) + radii) * ARCSEC / 2) ** 2, 0.01) ** -0.5
        return from_plane(centres, self.region.axes), radii * stretch * ARCSEC

    def offsets(self, members: Rows) -> Floats:
        """Return each member's offset from each ellipse at its own time: (member, ellipse, 2)."""
        hours = 24 * (self.visit.detections.mjd_utc[self.visit.rows[members]] - self.visit.mjd_utc)
        offset = to_plane(self.visit.direction[members], self.region.axes)
        return offset[:, None] - self.region.centre - hours[:, None, None] * self.rate

    def densities(self, members: Rows) -> Floats:
        """Return the density of the object's position, per arcsec²: (member, ellipse)."""
        error = self.visit.detections.position_error_arcsec[self.visit.rows[members], None]
        return self.region.densities(self.offsets(members), error)

    def resemblance(self, members: Rows) -> Floats:
        """Return the likelihood ratio of rate and magnitude, 1 where unknown: (member, ellipse)."""
        rejects = self.visit[members]
        by_rate = self._rate_density(rejects) / self.visit.rate_density[members, None]
        variance = mag_variance(rejects.mag_error[:, None]) + self._mag_variance
        same_band = np.isin(rejects.band[:, None], self.region.fit.known.band)
        by_mag = mag_density(rejects.mag[:, None] - self.mag, variance, same_band)
        by_mag /= self.visit.mag_density[members, None]
        return np.where(np.isnan(by_rate), 1, by_rate) * np.where(np.isnan(by_mag), 1, by_mag)

    def _rate_density(self, rejects: Detections) -> Floats:
        error = stated_or(rejects.rate_error_arcsec_per_hour, RATE_ERROR_ARCSEC_PER_HOUR)
        variance = error[:, None] ** 2 + self.region.rate_variance
        east, north = rejects.rate_arcsec_per_hour.T[..., None] - self.rate.T[:, None]
        return student((east**2 + north**2) / variance, 2) / variance
