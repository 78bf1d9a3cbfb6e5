"""Where a fitted object may be measured at another time, how it moves there and how bright it is.

Each slice of the fit's samples becomes one elliptical Student's t on the sky. Together they follow
a long curved region without the holes that a kernel on each sample would leave.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from skyglean.sky.orbits.detections import POSITION_ERROR_ARCSEC
from skyglean.sky.orbits.ephemeris import Ephemeris, observe
from skyglean.sky.orbits.fit import Fit
from skyglean.sky.orbits.observers import Observers
from skyglean.sky.orbits.sphere import (
    ARCSEC,
    Floats,
    from_plane,
    local_axes,
    to_direction,
    to_plane,
    to_ra_dec,
)

TAIL = 8  # The degrees of freedom of each ellipse.
WIDTH = 1.15
_OVERLAP = 3
_DRAWS = 96  # From each ellipse.
_GOLDEN = (np.sqrt(5) - 1) / 2


def student(squared: Floats, dimensions: int) -> Floats:
    """Return Student's t density, over its peak, at a squared distance in units of its scale."""
    return (1 + squared / TAIL) ** (-(TAIL + dimensions) / 2)


@dataclass(frozen=True, eq=False)
class Region:
    """A density of measured positions, per arcsec², on the plane of `sphere.to_plane`."""

    fit: Fit
    seen: Ephemeris  # Of the fit's samples, by one observer.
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

    def area_arcsec2(self, probability: float) -> float:
        """Return the area of the smallest region that holds `probability`."""
        _, share, density = self.draws
        return float(np.interp(probability, share.cumsum(), (share / density).cumsum()))

    def credible_level(self, offset_arcsec: Floats) -> Floats:
        """Return the probability of the smallest region that holds each offset, (..., 2)."""
        _, share, density = self.draws
        level = np.interp(-self.density(offset_arcsec), -density, share.cumsum(), left=0)
        return np.minimum(level, 1)

    def outline(self, probability: float) -> Floats:
        """Return polygons, (polygon, corner, 2), whose union is the region of `probability`."""
        _, share, density = self.draws
        edge = np.interp(probability, share.cumsum(), density)
        inside = self.density(self.centre) > edge
        corners = np.exp(2j * np.pi * np.arange(40) / 40)
        radii = np.concatenate([[0], np.geomspace(0.1, 30, 80)])
        rays = self._from_unit(np.outer(corners, radii)[..., None])[:, :, inside]
        last = np.logical_and.accumulate(self.density(rays) > edge, axis=1).sum(axis=1) - 1
        return np.take_along_axis(rays, last[:, None, :, None], axis=1)[:, 0].swapaxes(0, 1)

    def density(self, offset_arcsec: Floats) -> Floats:
        return self.densities(offset_arcsec[..., None, :] - self.centre).sum(axis=-1)

    def densities(self, from_centre: Floats, extra_arcsec2: Floats | float = 0) -> Floats:
        """Return each ellipse's part of the density, at offsets (..., ellipse, 2) from it."""
        x, y = from_centre[..., 0], from_centre[..., 1]
        xx, xy, yy = self.scale[0] + extra_arcsec2, self.scale[1], self.scale[2] + extra_arcsec2
        determinant = xx * yy - xy * xy
        squared = (yy * x - 2 * xy * y) * x / determinant + xx / determinant * y * y
        return self.weight / (2 * np.pi * np.sqrt(determinant)) * student(squared, 2)

    @cached_property
    def draws(self) -> tuple[Floats, Floats, Floats]:
        """Offsets that stand for the region, their probabilities and densities: densest first."""
        unit_offsets, share = _unit_draws(len(self.weight))
        offsets = self._from_unit(unit_offsets).reshape(-1, 2)
        density = self.density(offsets)
        order = np.argsort(-density)
        return offsets[order], (share * self.weight).ravel()[order], density[order]

    def _from_unit(self, points: np.ndarray) -> Floats:
        """Map complex points, (..., ellipse), from the unit circle's plane onto each ellipse."""
        xx, xy, yy = self.scale
        x = points.real * np.sqrt(xx)
        y = x * xy / xx + points.imag * np.sqrt(yy - xy * xy / xx)
        return np.stack([x, y], axis=-1) + self.centre


def predict(fit: Fit, observers: Observers) -> list[Region]:
    """Return each observer's region, for a measurement as good as those of the fit."""
    return [_region(fit, observers[[i]]) for i in range(len(observers.mjd_tdb))]


def slice_means(fit: Fit, values: Floats) -> Floats:
    """Average over the samples of each slice, along the last axis."""
    totals = np.add.reduceat(values * fit.weight, fit.slice_starts, axis=-1)
    return totals / np.add.reduceat(fit.weight, fit.slice_starts)


def slice_deviations(fit: Fit, values: Floats) -> Floats:
    """Return each sample's difference from the mean of its slice."""
    sizes = np.diff(fit.slice_starts, append=len(fit.weight))
    return values - slice_means(fit, values).repeat(sizes, axis=-1)


def _region(fit: Fit, observer: Observers) -> Region:
    seen = observe(fit.orbits, observer)
    axes = local_axes(fit.weight @ seen.direction[0])
    offsets = to_plane(seen.direction[0], axes).T
    x, y = slice_deviations(fit, offsets)
    days = observer.mjd_tdb[0] - fit.orbits.mjd_tdb
    drift = _planetary_pull(fit.orbits.distance_au) * days**2 / 2 / seen.range_au[0] / ARCSEC
    blur = POSITION_ERROR_ARCSEC**2 * fit.variance_factor + drift**2
    covariance = slice_means(fit, np.array([x * x + blur, x * y, y * y + blur]))
    # Stretch each ellipse towards its neighbours, or the region would be a string of beads.
    rank = slice_deviations(fit, np.arange(len(x), dtype=float))
    dx, dy, spread = slice_means(fit, np.array([x, y, rank]) * rank)
    covariance += _OVERLAP * np.array([dx * dx, dx * dy, dy * dy]) / np.maximum(spread, 1)
    weight = np.add.reduceat(fit.weight, fit.slice_starts)
    centre = slice_means(fit, offsets).T
    return Region(fit, seen, axes, weight, centre, covariance * (TAIL - 2) / TAIL * WIDTH)


def _planetary_pull(distance_au: Floats) -> Floats:
    """Return the size of the acceleration that two-body motion leaves out, in au / day².

    It is Jupiter's tide among the asteroids, Jupiter's quadrupole beyond, and at last Neptune.
    """
    return np.minimum(1e-8, 2.3e-5 / distance_au**4 + 4e-11)


@cache
def _unit_draws(ellipses: int) -> tuple[np.ndarray, Floats]:
    """Return a sunflower of points from the unit t, (draw, ellipse), rich in its tails."""
    index = np.arange(_DRAWS * ellipses).reshape(_DRAWS, ellipses)
    even = (index + 0.5) / index.size
    radius = np.sqrt(TAIL * ((even**3) ** (-2 / TAIL) - 1))
    turns = _GOLDEN * np.arange(_DRAWS)[:, None] + np.arange(ellipses) / ellipses
    return radius * np.exp(2j * np.pi * turns), even**2 / (even**2).sum(axis=0)
