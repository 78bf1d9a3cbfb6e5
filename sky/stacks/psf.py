"""The profile of a point source."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

GROUND_BETA = 3.0  # The Moffat index that is typical of seeing-limited images.


def moffat(
    radius_px: int,
    fwhm_px: ArrayLike,
    *,
    x: ArrayLike = 0.0,
    y: ArrayLike = 0.0,
    elongation: ArrayLike = 1.0,
    angle_rad: ArrayLike = 0.0,
    beta: ArrayLike = GROUND_BETA,
) -> NDArray[np.float32]:
    """Elliptical Moffat profiles (1 + r²/α²)^−β whose pixels sum to one.

    The parameters broadcast to some shape, and the result adds two axes of 2·radius + 1 to it.
    `x` and `y` are offsets from the middle pixel; `elongation` is the ratio of the axes, of which
    `fwhm_px` is the geometric mean.
    """
    fwhm, x0, y0, ratio, angle, index = (
        np.asarray(value, np.float32)[..., None, None]
        for value in (fwhm_px, x, y, elongation, angle_rad, beta)
    )
    steps = np.arange(-radius_px, radius_px + 1, dtype=np.float32)
    dx, dy = steps - x0, steps[:, None] - y0
    along = dx * np.cos(angle) + dy * np.sin(angle)
    across = dy * np.cos(angle) - dx * np.sin(angle)
    alpha_squared = fwhm**2 / (4 * (2 ** (1 / index) - 1))
    profile = np.exp(-index * np.log1p((along**2 / ratio + across**2 * ratio) / alpha_squared))
    return profile / profile.sum(axis=(-2, -1), keepdims=True)
