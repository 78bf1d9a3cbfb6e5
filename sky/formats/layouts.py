"""How an array's axes make stamps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skyglean.sky.formats.damage import blaming
from skyglean.sky.formats.files import File
from skyglean.sky.formats.options import ReadOptions
from skyglean.sky.formats.pictures import as_picture
from skyglean.sky.formats.pixels import channel_names, check_size
from skyglean.sky.stamps import Stamp

_MOST_CHANNELS = 16  # For a guess only: --channel-axis allows more.


@dataclass(frozen=True)
class Layout:
    channels: tuple[str, ...]
    is_channel_last: bool
    is_picture: bool
    is_top_first: bool

    @classmethod
    def guess(
        cls,
        place: str,
        shape: Sequence[int],
        dtype: np.dtype[Any],
        options: ReadOptions,
        names: Sequence[str] = (),
    ) -> "Layout":
        """Work from one stamp's shape. One or three planes of uint8 are a picture."""
        check_size(place, shape)
        seems_last = shape[-1] < shape[0] and shape[-1] <= _MOST_CHANNELS
        is_last = len(shape) == 3 and (options.channel_axis or seems_last) in ("last", True)
        planes = shape[-1] if is_last else math.prod(shape[:-2])
        is_picture = dtype == np.uint8 and planes in (1, 3) and not (options.channels or names)
        channels = channel_names(place, names or [None] * planes, options)
        is_top_first = options.origin == "upper" if options.origin else is_picture
        return cls(channels, is_last, is_picture, is_top_first)

    def stamp(self, values: NDArray[Any]) -> Stamp:
        planes = np.moveaxis(values, -1, 0) if self.is_channel_last else values
        planes = planes.reshape(-1, *planes.shape[-2:])
        if self.is_picture:
            return as_picture(planes if self.is_top_first else planes[:, ::-1])
        upright = planes[:, ::-1] if self.is_top_first else planes
        return Stamp(np.array(upright, np.float32, order="C"), self.channels)


def load_npy(file: File) -> NDArray[Any]:
    with blaming(file.name, "The array is cut short, or holds pickled objects, which are not read"):
        return np.load(file.path, mmap_mode="r", allow_pickle=False)


def is_one_stamp(file: File) -> bool:
    """Tell whether an NPY file could be one stamp, rather than a stack of them or a table."""
    shape = load_npy(file).shape
    if len(shape) == 2:
        return max(shape) <= 2 * min(shape)
    return len(shape) == 3 and min(shape[0], shape[-1]) <= _MOST_CHANNELS


def one_stamp(file: File, options: ReadOptions) -> Stamp:
    values = load_npy(file)
    return Layout.guess(file.name, values.shape, values.dtype, options).stamp(values)
