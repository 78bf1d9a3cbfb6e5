"""Straight tracks through a stack of images, and the pixels along them."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Tracks:
    """What a shift-and-stack search found, highest S/N first."""

    start_px: NDArray[np.int64]  # (track, 2): x and y in the first exposure, from 0.
    velocity_px_per_day: NDArray[np.float64]  # (track, 2)
    psi: NDArray[np.float32]  # (track, exposure): flux times its inverse variance.
    phi: NDArray[np.float32]  # (track, exposure): that inverse variance; 0 where blank.

    def __len__(self) -> int:
        return len(self.start_px)

    @property
    def snr(self) -> NDArray[np.float32]:
        return self.psi.sum(axis=1) / np.sqrt(self.phi.sum(axis=1))

    @property
    def flux(self) -> NDArray[np.float32]:
        return self.psi.sum(axis=1) / self.phi.sum(axis=1)

    def positions_px(self, days: NDArray[np.float64]) -> NDArray[np.float64]:
        """Shape (track, time, 2), at these times after the first exposure."""
        return self.start_px[:, None] + self.velocity_px_per_day[:, None] * days[:, None]


def nearest_pixel(position_px: NDArray[np.float64]) -> NDArray[np.int64]:
    """Round halves upward, as KBMOD does."""
    return np.floor(position_px + 0.5).astype(np.int64)


def cut_out(
    images: NDArray[np.float32],
    positions_px: NDArray[np.float64],
    radius_px: int,
    blank: float = np.nan,
) -> NDArray[np.float32]:
    """Squares of shape (track, exposure, y, x) about positions of shape (track, exposure, 2)."""
    side = 2 * radius_px + 1
    padded = np.pad(images, ((0, 0), (side, side), (side, side)), constant_values=blank)
    squares = sliding_window_view(padded, (side, side), axis=(1, 2))
    # The outermost squares are all padding, so they stand for every position beyond them.
    last = np.array(squares.shape[2:0:-1]) - 1
    corners = np.clip(nearest_pixel(positions_px) + side - radius_px, 0, last)
    return squares[np.arange(len(images)), corners[..., 1], corners[..., 0]]
