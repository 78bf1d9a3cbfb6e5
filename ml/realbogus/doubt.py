"""Order rejected candidates for a second look."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from skyglean.ml.realbogus.shape import fit_point_source
from skyglean.ml.realbogus.windows import CHUNK, Pixels, Window, median_stack
from skyglean.sky.orbits.sphere import Floats
from skyglean.sky.stamps import Stamp

HALF_DOUBT_SNR = 15.0


def psf_likeness(stamps: Sequence[Stamp | None]) -> Floats:
    """How much of each stamp a steady point source explains, from 0 to 1; NaN for no stamp.

    No network has a say, so the measure does not share a network's blind spots.
    """
    likeness = np.full(len(stamps), np.nan)
    for start in range(0, len(stamps), CHUNK):
        alike: dict[Window, dict[int, Stamp]] = defaultdict(dict)
        for row in range(start, min(start + CHUNK, len(stamps))):
            if stamp := stamps[row]:
                alike[Window.fitting([stamp])][row] = stamp
        for window, members in alike.items():
            likeness[list(members)] = _likeness(window, window.cut(list(members.values())))
    return likeness


def _likeness(window: Window, pixels: Pixels) -> Floats:
    signal = window.signal(pixels)
    _, likeness = fit_point_source(signal)
    if not window.has_epochs:
        return likeness
    # A flash is in the mean stack but not in the median.
    core = signal.clip(0) ** 2
    steady, whole = (np.sum(each * core, axis=(1, 2)) for each in (median_stack(pixels), signal))
    return likeness * np.clip(steady / np.maximum(whole, 1), 0, 1)


def doubt(snr: Floats, likeness: Floats, newest_probability: Floats) -> Floats:
    """How doubtful each rejection is, from 0 to 1. Show the highest first.

    Either of two things raises it: being bright and PSF-like, or being liked by the newest model.
    Any value may be NaN: an unknown S/N or likeness counts as middling, an unknown score as none.
    """
    strength = np.nan_to_num(snr, nan=HALF_DOUBT_SNR).clip(0)
    looks_real = np.nan_to_num(likeness, nan=0.5) * strength / (strength + HALF_DOUBT_SNR)
    return 1 - (1 - looks_real) * (1 - np.nan_to_num(newest_probability))
