"""Bring stamps of any size, depth and dynamic range to three planes between 0 and 1."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from skyglean.ml.features import Inputs
from skyglean.sky.stamps import TRIPLET, Stamp, blend_to_rgb, measured

SOFTENING_SIGMAS = 3.0  # The stretch is linear below this and logarithmic above.
DYNAMIC_RANGE = 1e3  # Stands in for the noise of an image that has none.


def planes_of(inputs: Inputs, size: int) -> torch.Tensor:
    return inputs.once(("planes", size), lambda: to_planes(inputs.stamps, size))


def to_planes(stamps: Sequence[Stamp | None], size: int) -> torch.Tensor:
    """Return (stamp, 3, size, size). A missing stamp is black."""
    alike = defaultdict(list)
    for index, stamp in enumerate(stamps):
        if stamp:
            alike[stamp.pixels.shape, stamp.channels, stamp.is_picture].append((index, stamp))

    planes = torch.zeros(len(stamps), 3, size, size)
    for group in alike.values():
        indices, members = zip(*group, strict=True)
        pixels = np.stack([stamp.pixels for stamp in members], dtype=np.float32)
        planes[list(indices)] = _resize(_three_planes(pixels, members[0]), size)
    return planes


def _three_planes(pixels: NDArray[np.float32], example: Stamp) -> torch.Tensor:
    if example.is_picture:
        return torch.from_numpy(pixels / 255).expand(-1, 3, -1, -1)

    signal = _subtract_sky(pixels)
    if example.is_bands:
        # One scale for all bands keeps the colour.
        return _stretch(blend_to_rgb(signal), axes=(1, 2, 3))
    if example.channels[0] in TRIPLET:
        return _stretch(blend_to_rgb(signal), axes=(2, 3))

    # A real moving object is in both halves of its stack, and a flash is in only one.
    epochs = example.epochs
    whole = example.stills[:1] or epochs
    halves = [epochs[: len(epochs) // 2] or whole, epochs[len(epochs) // 2 :] or whole]
    stacks = np.stack([signal[:, part].mean(axis=1) for part in (whole, *halves)], axis=1)
    return _stretch(stacks, axes=(2, 3))


def _subtract_sky(pixels: NDArray[np.float32]) -> NDArray[np.float32]:
    """Take each plane's median away, and set blank pixels to that level."""
    values = torch.from_numpy(measured(pixels))
    sky = values.flatten(2).nanmedian(dim=2).values[..., None, None]
    return (values - sky).nan_to_num(0).numpy()


def _stretch(signal: NDArray[np.float32], axes: tuple[int, ...]) -> torch.Tensor:
    """asinh from one sigma below the sky to the peak, which does not depend on the pixels' unit."""
    # Sources are mostly positive, so the pixels below the sky measure the noise.
    below = np.minimum(signal, 0).sum(axes, keepdims=True)
    noise = -1.25 * below / np.maximum((signal < 0).sum(axes, keepdims=True), 1)
    peak = np.maximum(signal.max(axes, keepdims=True), 10 * noise)
    softening = np.maximum(SOFTENING_SIGMAS * noise, peak / DYNAMIC_RANGE)
    softening[softening == 0] = 1
    top = np.arcsinh(np.maximum((peak + noise) / softening, 1))
    stretched = np.arcsinh((signal + noise) / softening) / top
    return torch.from_numpy(stretched.clip(0, 1).astype(np.float32))


def _resize(planes: torch.Tensor, size: int) -> torch.Tensor:
    """Pad to a square, so that round sources stay round, and resample."""
    height, width = planes.shape[-2:]
    if height == width == size:
        return planes
    across, down = max(height - width, 0), max(width - height, 0)
    square = functional.pad(planes, (across // 2, (across + 1) // 2, down // 2, (down + 1) // 2))
    return functional.interpolate(square, size, mode="bilinear", antialias=True)
