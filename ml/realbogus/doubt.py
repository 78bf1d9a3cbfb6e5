"""Order rejected candidates for a second look."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from skyglean.ml.realbogus.shape import fit_point_source
from skyglean.ml.realbogus.windows import Window, median
from skyglean.sky.stamps import Stamp

Floats = NDArray[np.float64]

HALF_DOUBT_SNR = 15.0


def psf_likeness(stamps: Sequence[Stamp | None]) -> Floats:
    """How much of each stamp a steady point source explains, from 0 to 1; NaN for no stamp.

    No network has a say, so the measure does not share a network's blind spots.
    """
    likeness = np.full(len(stamps), np.nan)
    for row, stamp in enumerate(stamps):
        if stamp:
            window = Window.fitting([stamp])
            pixels = window.cut([stamp])
            signal = window.signal(pixels)
            likeness[row] = fit_point_source(signal)[1][0]
            if window.has_epochs:
                # A flash is in the mean stack but not in the median.
                steady = np.nan_to_num(median(np.moveaxis(pixels, 1, -1))) * pixels.shape[1] ** 0.5
                core = signal.clip(0) ** 2
                share = np.sum(steady * core) / max(np.sum(signal * core), 1.0)
                likeness[row] *= np.clip(share, 0, 1)
    return likeness


def doubt(snr: Floats, likeness: Floats, newest_probability: Floats) -> Floats:
    """How doubtful each rejection is, from 0 to 1. Show the highest first.

    Either of two things raises it: being bright and PSF-like, or being liked by the newest model.
    Any value may be NaN: an unknown S/N or likeness counts as middling, an unknown score as none.
    """
    strength = np.nan_to_num(snr, nan=HALF_DOUBT_SNR).clip(0)
    looks_real = np.nan_to_num(likeness, nan=0.5) * strength / (strength + HALF_DOUBT_SNR)
    return 1 - (1 - looks_real) * (1 - np.nan_to_num(newest_probability))
