"""Measure the point source in the middle of a stamp."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from astropy import units
from astropy.stats import gaussian_sigma_to_fwhm, mad_std
from astropy.wcs.utils import proj_plane_pixel_area
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from scipy.optimize import least_squares

from skyglean.sky.compass import stamp_grid
from skyglean.sky.errors import InputError
from skyglean.sky.orbits.detections import Detections
from skyglean.sky.orbits.sphere import Floats
from skyglean.sky.stamps import COADD_PREFIX, Stamp

# Planes on the scale of one exposure, to which a zero point refers: the best first.
_PLANES = (*(COADD_PREFIX + kind for kind in ("mean", "weighted", "median")), "difference")
_FIRST_SIGMA_PX = 1.5
_SEARCH_PX = 3
_APERTURE_FWHM = 2  # Holds 96% of a Moffat profile with β = 3.
_LEAST_SNR = 3


@dataclass(frozen=True)
class Measurement:
    """Errors are 1σ, on each axis. What needs a WCS or a zero point is NaN without one."""

    x_px: float  # From 0, at the centre of the first pixel.
    y_px: float
    error_px: float
    snr: float
    ra_deg: float = np.nan
    dec_deg: float = np.nan
    error_arcsec: float = np.nan
    mag: float = np.nan
    mag_error: float = np.nan

    def refine(self, detection: Detections, wcs_error_arcsec: float = 0.05) -> Detections:
        """Return one detection with what was measured in place of what the catalogue gave."""
        measured = {
            "ra_deg": self.ra_deg,
            "dec_deg": self.dec_deg,
            "position_error_arcsec": np.hypot(self.error_arcsec, wcs_error_arcsec),
            "mag": self.mag,
            "mag_error": self.mag_error,
        }
        changes: dict[str, Any] = {k: np.array([v]) for k, v in measured.items() if np.isfinite(v)}
        return replace(detection, **changes)


def measure(stamp: Stamp, zero_point: float | None = None) -> Measurement:
    """Fit a round Gaussian for the centroid, and sum an aperture for the magnitude."""
    image, is_calibrated = _plane(stamp)
    y, x = np.nonzero(np.isfinite(image))
    if len(x) < 25:
        raise InputError("The stamp has too few pixels to measure.")
    values = image[y, x] - np.median(image[y, x])
    # The optimiser's tolerances suit values near 1.
    unit_flux = np.abs(values).max() or 1.0
    values /= unit_flux

    def misfit(parameters: Floats) -> Floats:
        x0, y0, sigma, height, sky = parameters
        return height * np.exp(-((x - x0) ** 2 + (y - y0) ** 2) / (2 * sigma**2)) + sky - values

    middle_y, middle_x = (np.array(image.shape) - 1) / 2
    smooth = _smoothed(values, y, x, image.shape, _FIRST_SIGMA_PX)
    peak = np.where(np.hypot(x - middle_x, y - middle_y) <= _SEARCH_PX, smooth, -np.inf).argmax()
    low = [middle_x - 2 * _SEARCH_PX, middle_y - 2 * _SEARCH_PX, 0.5, 0, -np.inf]
    high = [
        middle_x + 2 * _SEARCH_PX,
        middle_y + 2 * _SEARCH_PX,
        min(image.shape) / 4,
        *[np.inf] * 2,
    ]
    start = np.clip([x[peak], y[peak], _FIRST_SIGMA_PX, 2 * smooth[peak], 0], low, high)
    best = least_squares(misfit, start, bounds=(low, high))
    x0, y0, sigma, height, _ = best.x

    # Resampling correlates neighbouring pixels, so also judge the noise at the source's own scale.
    at_scale = mad_std(_smoothed(best.fun, y, x, image.shape, sigma)) * 2 * np.sqrt(np.pi) * sigma
    noise = max(mad_std(best.fun), at_scale, 1e-9)
    snr = height * np.sqrt(np.pi) * sigma / noise
    if snr < _LEAST_SNR or best.active_mask[:2].any():
        raise InputError("No source stands out in the middle of the stamp.")
    covariance = noise**2 * np.linalg.pinv(best.jac.T @ best.jac)
    error_px = np.sqrt(covariance.diagonal()[:2].mean())
    found = Measurement(float(x0), float(y0), float(error_px), float(snr))

    if grid := stamp_grid(stamp):
        pixel = proj_plane_pixel_area(grid.wcs) ** 0.5
        error_arcsec = float(error_px * pixel * units.deg.to(units.arcsec))
        ra, dec = map(float, grid.to_sky(x0, y0))
        found = replace(found, ra_deg=ra, dec_deg=dec, error_arcsec=error_arcsec)
    if zero_point is None or not is_calibrated:
        return found
    flux, area = _aperture(image, x0, y0, sigma, height * unit_flux)
    if not flux > 0:
        return found
    mag_error = 2.5 / np.log(10) * noise * unit_flux * np.sqrt(area) / flux
    return replace(found, mag=float(zero_point - 2.5 * np.log10(flux)), mag_error=float(mag_error))


def _plane(stamp: Stamp) -> tuple[Floats, bool]:
    """Return the plane that shows the source best, and whether a zero point applies to it."""
    pixels = stamp.pixels.astype(float)
    if stamp.is_picture:
        return pixels.mean(axis=0), False
    for name in _PLANES:
        if name in stamp.channels:
            return pixels[stamp.channels.index(name)], True
    if stamp.epochs:
        return np.ma.masked_invalid(pixels[stamp.epochs]).mean(axis=0).filled(np.nan), True
    return pixels[0], not stamp.channels[0].startswith(COADD_PREFIX)


def _smoothed(
    values: Floats, y: NDArray[np.intp], x: NDArray[np.intp], shape: tuple[int, ...], sigma: float
) -> Floats:
    image = np.zeros(shape)
    image[y, x] = values
    return gaussian_filter(image, sigma, mode="constant")[y, x]


def _aperture(
    image: Floats, x0: float, y0: float, sigma: float, height: float
) -> tuple[float, float]:
    """Return the flux above the sky, and the number of pixels whose noise it has."""
    y, x = np.indices(image.shape)
    radius = np.hypot(x - x0, y - y0)
    inside = radius <= min(_APERTURE_FWHM * gaussian_sigma_to_fwhm * sigma, min(image.shape) / 2)
    sky = image[~inside & np.isfinite(image)]
    if not len(sky):
        return np.nan, np.nan
    blanks_filled = np.where(
        np.isfinite(image), image - np.median(sky), height * np.exp(-((radius / sigma) ** 2) / 2)
    )
    area = inside.sum()
    return blanks_filled[inside].sum(), area * (1 + np.pi / 2 * area / len(sky))
