"""One epoch's exposures while sources are drawn on them."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter

from skyglean.sky.simulation.survey.design import SKY_NOISE, Design
from skyglean.sky.stacks.psf import moffat
from skyglean.sky.stacks.tracks import nearest_pixel

PSF_RADIUS_PX = 10


class Canvas:
    """Starts as sky noise. The noise and the PSF vary by night, and by exposure within it."""

    def __init__(self, design: Design, rng: np.random.Generator) -> None:
        count, self.side_px = design.exposures, design.side_px
        self.megapixels = self.side_px**2 / 1e6
        self.fwhm_px = design.seeing_px * rng.lognormal(rng.normal(0, 0.08), 0.1, count)
        self.elongation = rng.lognormal(0, 0.08, count)
        self.angle_rad = rng.uniform(0, np.pi, count)
        self.noise = (SKY_NOISE * rng.lognormal(0, 0.1, (count, 1, 1))).astype(np.float32)
        white = rng.standard_normal((count, self.side_px, self.side_px), np.float32)
        smoothed = gaussian_filter(white, design.noise_correlation_px, axes=(1, 2))
        self.images = smoothed / smoothed.std() * self.noise

    def add_points(
        self,
        exposure: ArrayLike,
        position_px: ArrayLike,
        flux: ArrayLike,
        fwhm_ratio: ArrayLike = 1.0,
    ) -> None:
        """Draw sources with their exposure's PSF, widened by `fwhm_ratio`.

        The arguments broadcast, apart from the last axis of `position_px`, which holds x and y.
        """
        position = np.asarray(position_px, float)
        pixel = nearest_pixel(position)
        index = np.asarray(exposure)
        patches = np.asarray(flux, np.float32)[..., None, None] * moffat(
            PSF_RADIUS_PX,
            self.fwhm_px[index] * fwhm_ratio,
            x=(position - pixel)[..., 0],
            y=(position - pixel)[..., 1],
            elongation=self.elongation[index],
            angle_rad=self.angle_rad[index],
        )
        steps = np.arange(-PSF_RADIUS_PX, PSF_RADIUS_PX + 1)
        plane, y, x, values = np.broadcast_arrays(
            index[..., None, None],
            pixel[..., 1, None, None] + steps[:, None],
            pixel[..., 0, None, None] + steps,
            patches,
        )
        inside = (x >= 0) & (x < self.side_px) & (y >= 0) & (y < self.side_px)
        np.add.at(self.images, (plane[inside], y[inside], x[inside]), values[inside])
