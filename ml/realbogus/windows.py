"""Bring stamps of any size and unit to squares of pixels in units of their own noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skyglean.sky.errors import InputError
from skyglean.sky.stamps import Stamp, measured

Pixels = NDArray[np.float32]

CHUNK = 128  # Stamps that are handled at once: few enough to stay in the processor's cache.
LEAST_EPOCHS = 3
MAD_TO_SIGMA = 1.4826
LARGEST_SIGMAS = 1e5


@dataclass(frozen=True)
class Window:
    """Which pixels a model looks at: a central square of some channels, or of every epoch."""

    channels: tuple[str, ...]  # Empty for epochs. The first one shows the candidate best.
    side_px: int = 21

    @classmethod
    def fitting(cls, stamps: Sequence[Stamp], side_px: int = 21) -> "Window":
        """The epochs if all the stamps have enough, else the channels that all of them have."""
        if all(len(stamp.epochs) >= LEAST_EPOCHS for stamp in stamps):
            return cls((), side_px)
        shared = set.intersection(*({s.channels[i] for i in s.stills} for s in stamps))
        if not shared:
            raise InputError("The stamps have no channel in common. Import each kind on its own.")
        return cls(tuple(sorted(shared, key=lambda name: (name != "difference", name))), side_px)

    @property
    def has_epochs(self) -> bool:
        return not self.channels

    def cut(self, stamps: Sequence[Stamp], shifts_px: NDArray[np.int64] | None = None) -> Pixels:
        """Shape (stamp, plane, y, x); NaN where blank, or where a stamp has fewer epochs.

        `shifts_px` (stamp, 2) slides each stamp under the window, wrapping at its edges.
        """
        chosen = [self._planes(stamp) for stamp in stamps]
        shape = (len(stamps), max(map(len, chosen)), self.side_px, self.side_px)
        windows = np.full(shape, np.nan, np.float32)
        for size in {planes.shape for planes in chosen}:
            rows = [row for row, planes in enumerate(chosen) if planes.shape == size]
            pixels = self._in_sigmas(np.stack([chosen[row] for row in rows], dtype=np.float32))
            if shifts_px is not None:
                for planes, shift in zip(pixels, shifts_px[rows], strict=True):
                    planes[:] = np.roll(planes, shift, axis=(1, 2))
            (from_y, to_y), (from_x, to_x) = map(self._overlap, size[1:])
            windows[rows, : size[0], to_y, to_x] = pixels[..., from_y, from_x]
        return windows

    def signal(self, windows: Pixels) -> Pixels:
        """The plane (stamp, y, x) that shows each candidate best, with unit noise and no NaN."""
        return coadd(windows if self.has_epochs else windows[:, :1])

    def _planes(self, stamp: Stamp) -> Pixels:
        if self.has_epochs and stamp.epochs:
            return stamp.pixels[stamp.epochs]
        if self.channels and set(self.channels) <= set(stamp.channels):
            return stamp.pixels[[stamp.channels.index(name) for name in self.channels]]
        raise InputError(
            f"This model needs stamps with {', '.join(self.channels) or 'single epochs'}, but one "
            f"has {', '.join(stamp.channels)}. Train a model on stamps of that kind."
        )

    def _in_sigmas(self, pixels: Pixels) -> Pixels:
        pixels = measured(pixels)
        flat = pixels.reshape(*pixels.shape[:2], -1)
        # A search's epochs are already free of sky, and estimating it again would add noise.
        if not self.has_epochs:
            flat -= median(flat)[..., None]
        spread = np.abs(flat)
        spread[spread == 0] = np.nan  # Zero padding says nothing about the noise.
        noise = np.nan_to_num(MAD_TO_SIGMA * median(spread), nan=1.0)[..., None]
        largest = LARGEST_SIGMAS * noise
        return (flat.clip(-largest, largest) / noise).reshape(pixels.shape)

    def _overlap(self, length: int) -> tuple[slice, slice]:
        """Where stamp and window overlap along an axis, in the pixels of each."""
        margin, shared = length // 2 - self.side_px // 2, min(length, self.side_px)
        in_stamp, in_window = max(margin, 0), max(-margin, 0)
        return slice(in_stamp, in_stamp + shared), slice(in_window, in_window + shared)


def coadd(values: Pixels) -> Pixels:
    """Σ/√n over axis 1, skipping NaN, which keeps unit noise. Zero where all are blank."""
    valid = ~np.isnan(values)
    count = valid.sum(axis=1, dtype=np.float32)
    return np.where(valid, values, 0).sum(axis=1) / np.sqrt(np.maximum(count, 1))


def median_stack(windows: Pixels) -> Pixels:
    """The median over axis 1 times √n, in which a steady source is as bright as in `coadd`."""
    by_pixel = np.moveaxis(windows, 1, -1).copy()
    count = (~np.isnan(windows)).any(axis=(2, 3), keepdims=True).sum(axis=1)
    return (np.nan_to_num(median(by_pixel)) * np.sqrt(count)).astype(np.float32)


def median(values: Pixels) -> Pixels:
    """Over the last axis, skipping NaN: as `np.nanmedian`, which is ten times slower and warns."""
    count = np.count_nonzero(~np.isnan(values), axis=-1, keepdims=True)
    middle = np.concatenate([(count - 1) // 2, count // 2], axis=-1)
    return np.take_along_axis(np.sort(values), middle, axis=-1).mean(axis=-1)
