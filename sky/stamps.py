"""A stamp: one candidate's pixels as delivered, in named channels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

GREY = ("grey",)
RGB = ("red", "green", "blue")
TRIPLET = ("science", "template", "difference")
COADD_PREFIX = "coadd_"
EPOCH_PREFIX = "epoch_"
BAD_PIXEL_MARKER = 1e30  # ZTF and SExtractor write such values where there is no measurement.


@dataclass(frozen=True, eq=False)
class Stamp:
    """Pixels of shape (channel, y, x), with row 0 at the bottom of the screen, as in FITS.

    Measured pixels are float32, NaN where blank. Pictures that were stretched for display (PNG,
    JPEG) are uint8, with the channels `GREY` or `RGB`.

    Other channel names say what the planes are: members of `TRIPLET`; `coadd_<kind>` and
    `epoch_<n>` (from 1, in time order) for a shift-and-stack candidate; anything else is a band.

    `wcs` holds the FITS cards of a two-axis celestial WCS for exactly these pixels.
    """

    pixels: NDArray[Any]
    channels: tuple[str, ...]
    wcs: str | None = None

    @property
    def is_picture(self) -> bool:
        return self.pixels.dtype.kind == "u"

    @property
    def epochs(self) -> list[int]:
        """Indices of the single-epoch channels."""
        return [i for i, name in enumerate(self.channels) if name.startswith(EPOCH_PREFIX)]

    @property
    def stills(self) -> list[int]:
        """Indices of every other channel."""
        return [i for i, name in enumerate(self.channels) if not name.startswith(EPOCH_PREFIX)]

    @property
    def is_stack(self) -> bool:
        return self.channels[0].startswith((COADD_PREFIX, EPOCH_PREFIX))

    @property
    def is_bands(self) -> bool:
        return are_bands(self.channels)


def measured(pixels: NDArray[np.float32]) -> NDArray[np.float32]:
    """With NaN in place of each marker of a bad pixel."""
    return np.where(np.abs(pixels) < BAD_PIXEL_MARKER, pixels, np.nan)


def are_bands(channels: tuple[str, ...]) -> bool:
    """Whether the channels show the same sky in different light, and so can be blended."""
    prefixes = (COADD_PREFIX, EPOCH_PREFIX)
    return not any(name in TRIPLET or name.startswith(prefixes) for name in channels)


def blend_to_rgb(bands: NDArray[Any]) -> NDArray[Any]:
    """Average bands (..., band, y, x), listed from blue to red, into red, green and blue."""
    count = bands.shape[-3]
    if count < 3:
        groups = [np.array([0]), np.arange(count), np.array([count - 1])]
    else:
        groups = np.array_split(np.arange(count), 3)
    return np.stack([bands[..., group, :, :].mean(axis=-3) for group in groups[::-1]], axis=-3)
