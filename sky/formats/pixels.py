"""Cut, pad and name the planes of a stamp."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skyglean.sky.errors import InputError
from skyglean.sky.formats.damage import Unreadable
from skyglean.sky.formats.options import ReadOptions
from skyglean.sky.stamps import BAD_PIXEL_MARKER, TRIPLET, Stamp, measured

MAX_STAMP_BYTES = 256 * 2**20

TRIPLET_NAMES = {
    **dict.fromkeys(("science", "sci", "new", "search", "srch"), TRIPLET[0]),
    **dict.fromkeys(("template", "temp", "tmpl", "reference", "ref"), TRIPLET[1]),
    **dict.fromkeys(("difference", "diff", "sub"), TRIPLET[2]),
}


def cut(image: Any, x0: int, y0: int, height: int, width: int) -> NDArray[Any]:
    """Return (plane, height, width) from (x0, y0) of anything that slices like (..., y, x).

    What lies off the image is NaN.
    """
    *planes, rows, columns = image.shape
    top, bottom = max(y0, 0), min(y0 + height, rows)
    left, right = max(x0, 0), min(x0 + width, columns)
    stamp = np.full((math.prod(planes), height, width), np.nan, np.float32)
    if top < bottom and left < right:
        part = image[(*[slice(None)] * len(planes), slice(top, bottom), slice(left, right))]
        window = stamp[:, top - y0 : bottom - y0, left - x0 : right - x0]
        window[:] = part.reshape(window.shape)
    return stamp


def without_markers(stamp: Stamp) -> Stamp:
    """Blank the pixels whose value only marks them as bad."""
    # One fast pass finds nearly all stamps clean: a marker or a NaN spoils the sum of squares.
    if stamp.is_picture or np.vdot(stamp.pixels, stamp.pixels) < BAD_PIXEL_MARKER:
        return stamp
    return replace(stamp, pixels=measured(stamp.pixels))


def centred_corner(shape: Sequence[int], height: int, width: int) -> tuple[int, int]:
    """Return the (x0, y0) of a window that shares an image's centre."""
    return shape[-1] // 2 - width // 2, shape[-2] // 2 - height // 2


def check_size(place: str, shape: Sequence[int]) -> None:
    if not all(shape):
        raise Unreadable(place, "A stamp has no pixels", f"Its shape is {tuple(shape)}.")
    if 4 * math.prod(shape) > MAX_STAMP_BYTES:
        reason = f"A stamp may not exceed {MAX_STAMP_BYTES // 2**20} MiB"
        raise Unreadable(place, reason, f"This one has the shape {tuple(shape)}.")


def channel_names(place: str, found: Sequence[str | None], options: ReadOptions) -> tuple[str, ...]:
    """Return the user's names, or else those in the file, made distinct and complete."""
    if options.channels:
        given = [name.strip() for name in options.channels.split(",")]
        if len(given) != len(found):
            raise InputError(f"{place}: --channels names {len(given)} of {len(found)} planes.")
        found = given
    names = [name or f"band_{number}" for number, name in enumerate(found, 1)]
    roles = [TRIPLET_NAMES.get(name.lower()) for name in names]
    if len(set(roles) - {None}) > 1:
        names = [role or name for role, name in zip(roles, names, strict=True)]
    if len(set(names)) < len(names):
        names = [f"{name}_{number}" for number, name in enumerate(names, 1)]
    return tuple(names)
