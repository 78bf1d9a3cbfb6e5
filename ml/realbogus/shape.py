"""How much the middle of a stamp looks like a point source, and of what width."""

import numpy as np
from numpy.typing import NDArray

from skyglean.ml.realbogus.windows import Pixels
from skyglean.sky.stacks.psf import moffat

TRIAL_FWHM_PX = np.geomspace(1.5, 8, 18)


def matched_filter(side_px: int, fwhm_px: float | NDArray[np.float64]) -> Pixels:
    """Centred PSFs of unit norm, whose product with pixels of unit noise is a S/N."""
    psf = moffat(side_px // 2, fwhm_px)
    return psf / np.linalg.norm(psf, axis=(-2, -1), keepdims=True)


def typical_fwhm_px(signal: Pixels) -> float:
    """The median width of the most point-like of these (stamp, y, x): 2%, or at least ten."""
    fwhm_px, likeness = fit_point_source(signal)
    return float(np.median(fwhm_px[np.argsort(-likeness)[: max(10, len(signal) // 50)]]))


def fit_point_source(signal: Pixels) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each stamp's best-fitting FWHM, and the share (0–1) of its power that the fit explains.

    The power is what the pixels within two FWHM of the middle hold beyond their unit noise.
    """
    side = signal.shape[-1]
    snr = np.einsum("nyx,wyx->nw", signal, matched_filter(side, TRIAL_FWHM_PX))
    fwhm_px, explained = TRIAL_FWHM_PX[snr.argmax(axis=1)], snr.max(axis=1).clip(0) ** 2
    near = np.hypot(*np.indices((side, side)) - side // 2) <= 2 * fwhm_px[:, None, None]
    power = np.sum((signal**2 - 1) * near, axis=(1, 2), dtype=float)
    # Noise alone moves the sum over n pixels by √(2n), so a smaller power means nothing.
    return fwhm_px, np.minimum(explained / np.maximum(power, np.sqrt(2 * near.sum((1, 2)))), 1)
