"""Where a fitted object may be measured at another time, how it moves there and how bright it is.

Each slice of the fit's samples becomes one elliptical Student's t on the sky. Together they follow
a long curved region without the holes that a kernel on each sample would leave.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from math import gamma

import numpy as np

from skyglean.sky.orbits.detections import POSITION_ERROR_ARCSEC, stated_or
from skyglean.sky.orbits.ephemeris import Ephemeris, observe
from skyglean.sky.orbits.fit import Fit
from skyglean.sky.orbits.observers import Observers
from skyglean.sky.orbits.sphere import (
    ARCSEC,
    Complexes,
    Floats,
    from_plane,
    local_axes,
    to_direction,
    to_plane,
    to_ra_dec,
)

_TAIL = 8  # The degrees of freedom of each ellipse.
_OVERLAP = 3  # Doubles an ellipse's length along the run of its slice.
_DRAWS = 48  # From each ellipse.
_LONGEST_CHAIN = 32  # Of circles over one ellipse.
_GOLDEN = (np.sqrt(5) - 1) / 2


def student(squared: Floats, dimensions: int) -> Floats:
    """Return the density of a Student's t of unit scale, at a squared distance from its centre."""
    peak = gamma((_TAIL + dimensions) / 2) / gamma(_TAIL / 2) / (_TAIL * np.pi) ** (dimensions / 2)
    fall = _TAIL / (_TAIL + squared)
    # To the power (_TAIL + dimensions) / 2, in the steps for which numpy need not call pow.
    return peak * (fall**2) ** (_TAIL / 4) * fall ** (dimensions / 2)


@dataclass(frozen=True, eq=False)
class Region:
    """A density of measured positions, per arcsec², on the plane of `sphere.to_plane`."""

    fit: Fit
    seen: Ephemeris  # Of the fit's samples, by one observer.
    error_arcsec: float  # Of the measurement to come, on each axis.
    axes: Floats
    weight: Floats  # (ellipse,).
    centre: Floats  # (ellipse, 2).
    scale: Floats  # (3, ellipse): the xx, xy and yy entries of each scale matrix.

    def to_plane(self, ra_deg: Floats | float, dec_deg: Floats | float) -> Floats:
        """Return offsets east and north from the middle of the region, in arcsec: (..., 2)."""
        return to_plane(to_direction(ra_deg, dec_deg), self.axes)

    @property
    def ra_dec_deg(self) -> tuple[float, float]:
        """The most probable position."""
        ra, dec = to_ra_dec(from_plane(self.draws[0][0], self.axes))
        return float(ra), float(dec)

    @property
    def at_peak(self) -> Floats:
        """Each ellipse's share of the most probable position."""
        densities = self.densities(self.draws[0][0] - self.centre)
        return densities / densities.sum()

    @property
    def rate_arcsec_per_hour(self) -> Floats:
        """East and north, in each ellipse: (ellipse, 2)."""
        return self.fit.slice_means(self._rates).T

    @cached_property
    def rate_variance(self) -> Floats:
        """Of the rate on one axis, in each ellipse."""
        return self.fit.slice_means(self.fit.slice_deviations(self._rates) ** 2).mean(axis=0)

    def area_arcsec2(self, probability: float) -> float:
        """Return the area of the smallest region that holds `probability`."""
        _, share, density = self.draws
        return float(np.interp(probability, share.cumsum(), (share / density).cumsum()))

    def credible_level(self, offset_arcsec: Floats) -> Floats:
        """Return the probability of the smallest region that holds each offset, (..., 2)."""
        return self.level_of(self.density(offset_arcsec))

    def level_of(self, density: Floats) -> Floats:
        """Return the probability of the region whose edge has this density."""
        _, share, densities = self.draws
        return np.minimum(np.interp(-density, -densities, share.cumsum(), left=0), 1)

    def edge_density(self, probability: float) -> float:
        _, share, density = self.draws
        return float(np.interp(probability, share.cumsum(), density))

    def circles(self, probability: float) -> tuple[Floats, Floats]:
        """Return centres and radii of circles that cover the region: a chain for each ellipse."""
        xx, xy, yy = self.scale
        peak = self.densities(np.zeros_like(self.centre))
        # Inside the region, at least one ellipse gives its share of the edge's density.
        fall = peak * len(peak) / self.edge_density(probability)
        sigmas = np.sqrt(_TAIL * np.maximum(fall ** (2 / (_TAIL + 2)) - 1, 0))
        major_variance = (xx + yy) / 2 + np.hypot((xx - yy) / 2, xy)
        major, minor = np.sqrt([major_variance, (xx * yy - xy * xy) / major_variance])
        links = np.minimum(np.ceil(major / minor), _LONGEST_CHAIN).astype(int) * (sigmas > 0)
        of = np.arange(len(links)).repeat(links)
        along = (2 * (np.arange(len(of)) - (links.cumsum() - links)[of]) + 1) / links[of] - 1
        angle = np.arctan2(2 * xy, xx - yy) / 2
        axis = (sigmas * major * [np.cos(angle), np.sin(angle)]).T
        radii = sigmas[of] * np.hypot(major[of] / links[of], minor[of])
        return self.centre[of] + along[:, None] * axis[of], radii

    def outline(self, probability: float) -> Floats:
        """Return polygons, (polygon, corner, 2), whose union is the region of `probability`."""
        edge = self.edge_density(probability)
        inside = self.density(self.centre) > edge
        corners = np.exp(2j * np.pi * np.arange(40) / 40)
        radii = np.concatenate([[0], np.geomspace(0.1, 30, 80)])
        rays = self._from_unit(np.outer(corners, radii)[..., None])[:, :, inside]
        last = np.logical_and.accumulate(self.density(rays) > edge, axis=1).sum(axis=1) - 1
        return np.take_along_axis(rays, last[:, None, :, None], axis=1)[:, 0].swapaxes(0, 1)

    def density(self, offset_arcsec: Floats) -> Floats:
        return self.densities(offset_arcsec[..., None, :] - self.centre).sum(axis=-1)

    def densities(self, from_centre: Floats, error_arcsec: Floats | float = 0) -> Floats:
        """Return each ellipse's part of the density, at offsets (..., ellipse, 2) from it.

        A stated error widens the ellipses, if it is above the one that they already allow for.
        """
        extra = np.fmax(np.square(error_arcsec) - self.error_arcsec**2, 0)
        x, y = from_centre[..., 0], from_centre[..., 1]
        xx, xy, yy = self.scale[0] + extra, self.scale[1], self.scale[2] + extra
        determinant = xx * yy - xy * xy
        squared = (yy / determinant * x - 2 * xy / determinant * y) * x + xx / determinant * y * y
        return self.weight / np.sqrt(determinant) * student(squared, 2)

    @cached_property
    def draws(self) -> tuple[Floats, Floats, Floats]:
        """Offsets that stand for the region, their probabilities and densities: densest first."""
        unit_offsets, share = _unit_draws(len(self.weight))
        offsets = self._from_unit(unit_offsets).reshape(-1, 2)
        density = self.density(offsets)
        order = np.argsort(-density)
        return offsets[order], (share * self.weight).ravel()[order], density[order]

    @cached_property
    def _rates(self) -> Floats:
        return self.seen.rate_arcsec_per_hour[0].T

    def _from_unit(self, points: Complexes) -> Floats:
        """Map complex points, (..., ellipse), from the unit circle's plane onto each ellipse."""
        xx, xy, yy = self.scale
        x = points.real * np.sqrt(xx)
        y = x * xy / xx + points.imag * np.sqrt(yy - xy * xy / xx)
        return np.stack([x, y], axis=-1) + self.centre


def predict(fit: Fit, observers: Observers) -> list[Region]:
    """Return each observer's region, for a measurement as good as those of the fit."""
    return [_region(fit, observers[[i]]) for i in range(len(observers.mjd_tdb))]


def _region(fit: Fit, observer: Observers) -> Region:
    seen = observe(fit.orbits, observer)
    axes = local_axes(fit.weight @ seen.direction[0])
    offsets = to_plane(seen.direction[0], axes).T
    x, y = fit.slice_deviations(offsets)
    # A steady pull bends the path away from the orbit that fits both ends of the arc.
    days = np.abs(observer.mjd_tdb[0] - fit.known.mjd_utc)
    drift_au = _planetary_pull(fit.orbits.distance_au) * days.min() * days.max() / 2
    drift = drift_au / seen.range_au[0] / ARCSEC
    error = float(stated_or(fit.known.position_error_arcsec, POSITION_ERROR_ARCSEC).mean())
    blur = error**2 * fit.variance_factor + drift**2
    covariance = fit.slice_means(np.array([x * x + blur, x * y, y * y + blur]))
    # Stretch each ellipse towards its neighbours, or the region would be a string of beads.
    rank = fit.slice_deviations(np.arange(len(x), dtype=float))
    dx, dy, spread = fit.slice_means(np.array([x, y, rank]) * rank)
    covariance += _OVERLAP * np.array([dx * dx, dx * dy, dy * dy]) / np.maximum(spread, 1)
    weight = np.add.reduceat(fit.weight, fit.slice_starts)
    centre = fit.slice_means(offsets).T
    return Region(fit, seen, error, axes, weight, centre, covariance * (_TAIL - 2) / _TAIL)


def _planetary_pull(distance_au: Floats) -> Floats:
    """Return the size of the acceleration that two-body motion leaves out, in au / day².

    It is Jupiter's tide among the asteroids, Jupiter's quadrupole beyond, and at last Neptune.
    """
    return np.minimum(1e-8, 2.3e-5 / distance_au**4 + 4e-11)


@cache
def _unit_draws(ellipses: int) -> tuple[Complexes, Floats]:
    """Return a sunflower of points from the unit t, (draw, ellipse), rich in its tails."""
    index = np.arange(_DRAWS * ellipses).reshape(_DRAWS, ellipses)
    even = (index + 0.5) / index.size
    radius = np.sqrt(_TAIL * ((even**3) ** (-2 / _TAIL) - 1))
    turns = _GOLDEN * np.arange(_DRAWS)[:, None] + np.arange(ellipses) / ellipses
    return radius * np.exp(2j * np.pi * turns), even**2 / (even**2).sum(axis=0)
