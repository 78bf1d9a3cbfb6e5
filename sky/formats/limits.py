"""Bounds on what a file may ask for. A few bytes of most formats can declare any size."""

import math
from typing import Any

from skyglean.sky.errors import InputError
from skyglean.sky.formats.damage import Unreadable

# Inputs may unpack to FREE_BYTES, plus MAX_RATIO times their own size.
FREE_BYTES = 2 * 2**30
MAX_RATIO = 200
ENTRY_BYTES = 4096  # What a member, a plane or a chunk counts for, however little it holds.
MAX_COLUMNS = 10_000
MAX_LINE_BYTES = 8 * 2**20
MAX_WHOLE_BYTES = 256 * 2**20  # For what has to be in memory at once.


def declared_bytes(array: Any) -> int:
    """Return the cost of reading a NumPy, HDF5 or Zarr array, whose chunks are read whole."""
    chunk = getattr(array, "chunks", None) or [max(length, 1) for length in array.shape]
    count = math.prod(-(-max(n, 1) // step) for n, step in zip(array.shape, chunk, strict=True))
    return count * max(math.prod(chunk) * max(array.dtype.itemsize, 1), ENTRY_BYTES)


def check_room(place: str, size: int, room: int) -> None:
    if size > room:
        raise InputError(
            f"{place}: It unpacks to over {MAX_RATIO} times its own size. "
            "If that is intended, import it uncompressed."
        )


def check_columns(place: str, count: int) -> None:
    if count > MAX_COLUMNS:
        reason = f"A table may not have over {MAX_COLUMNS:,} columns"
        raise Unreadable(place, reason, f"This one has {count:,}.")


def check_row(place: str, size: int) -> None:
    if size > MAX_WHOLE_BYTES:
        raise Unreadable(
            place, f"A row or a block of rows may not exceed {MAX_WHOLE_BYTES // 2**20} MiB"
        )
