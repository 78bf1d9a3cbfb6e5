"""PNG and JPEG: pictures that someone has already stretched for display."""

from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from skyglean.sky.formats.damage import blaming
from skyglean.sky.formats.options import MAX_STAMP_SIZE
from skyglean.sky.formats.pixels import check_size
from skyglean.sky.stamps import GREY, RGB, Stamp


def decode_picture(place: str, encoded: Path | IO[bytes]) -> Stamp:
    with blaming(place), Image.open(encoded, formats=("PNG", "JPEG")) as opened:
        check_size(place, opened.size)
        picture = ImageOps.exif_transpose(opened)
        if picture.mode.startswith("I"):  # Sixteen bits hold more than a screen can show.
            return Stamp(np.asarray(picture, np.float32)[None, ::-1], GREY)
        picture = picture.convert("L" if picture.mode in ("1", "L", "LA") else "RGB")
        picture.thumbnail((MAX_STAMP_SIZE, MAX_STAMP_SIZE))
        return as_picture(np.moveaxis(np.atleast_3d(np.asarray(picture)), -1, 0))


def as_picture(planes: NDArray[Any]) -> Stamp:
    """Make a stamp of one or three uint8 planes whose first row is the top."""
    return Stamp(np.ascontiguousarray(planes[:, ::-1]), GREY if len(planes) == 1 else RGB)
