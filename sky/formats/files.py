"""One input file, known by its first bytes, wherever it is kept."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from io import TextIOWrapper
from os import SEEK_CUR
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from skyglean.sky.formats.damage import Unreadable, blaming
from skyglean.sky.formats.limits import (
    FREE_BYTES,
    MAX_LINE_BYTES,
    MAX_RATIO,
    MAX_WHOLE_BYTES,
    check_room,
)

# An extension starts with a letter, so that the name J0332.46-2750.4 has none.
_AROUND_STEM = r"^.*[/\\]|(\.[A-Za-z][A-Za-z0-9]{0,7})?(\.(gz|bz2|xz|fz))?$"
_HASH_BLOCK, _HASH_BLOCKS = 2**20, 256


class Kind(Enum):
    """The first of these patterns that a file's start matches gives its kind."""

    EMPTY = rb"\Z"
    TAR = rb".{257}ustar"
    PICTURE = rb"\x89PNG|\xff\xd8\xff"
    FITS = rb"SIMPLE  ="
    PARQUET = rb"PAR1"
    AVRO = rb"Obj\x01"
    NPY = rb"\x93NUMPY"
    HDF5 = rb"(.{512})?\x89HDF"
    ZIP = rb"PK(\x03\x04|\x05\x06)"
    GZIP = rb"\x1f\x8b"
    BZIP2 = rb"BZh\d1AY"
    XZ = rb"\xfd7zXZ"
    PICKLE = rb"\x80[\x02-\x05]"
    CONFLUENT = rb"\x00\x00\x00[\x01-\x10]"  # A zero, then a schema id such as 900 for 9.0.
    TEXT = rb"[^\x00-\x08]*\Z"
    UNKNOWN = rb""


@dataclass(eq=False)
class File:
    name: str  # As the user knows it: "night1.zip/stamps/a.png".
    open: Callable[[], IO[Any]]
    fetch: Callable[[], Path]  # Unpacks the file, if it is not yet on disk.
    named: bool = False  # Given by the user, not found in a folder or archive.

    @classmethod
    def at(cls, path: Path, name: str | None = None) -> "File":
        return cls(name or path.name, lambda: path.open("rb"), path.absolute, named=name is None)

    @cached_property
    def path(self) -> Path:
        with blaming(self.name):
            return self.fetch()

    @cached_property
    def kind(self) -> Kind:
        start = self.start(1024)
        return next(kind for kind in Kind if re.match(kind.value, start, re.DOTALL))

    @cached_property
    def digest(self) -> str:
        """A short name for the content: of every byte up to 256 MiB, and of a spread beyond."""
        size = self.path.stat().st_size
        digest = hashlib.sha256(str(size).encode())
        with self.path.open("rb") as stream:
            for offset in range(0, size, max(_HASH_BLOCK, size // _HASH_BLOCKS)):
                stream.seek(offset)
                digest.update(stream.read(_HASH_BLOCK))
        return digest.hexdigest()[:12]

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    @property
    def basename(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def stem(self) -> str:
        return stem_of(self.name)

    def start(self, size: int) -> bytes:
        with blaming(self.name), self.open() as stream:
            return stream.read(size)

    def first_text(self, size: int) -> str:
        with blaming(self.name), TextIOWrapper(self.open(), "utf-8-sig", "replace") as stream:
            return stream.read(size)

    def open_text(self) -> IO[str]:
        """Open it to be read a line at a time."""
        if self._has_long_line:
            raise Unreadable(self.name, f"A line may not exceed {MAX_LINE_BYTES // 2**20} MiB")
        return self.path.open(encoding="utf-8-sig")

    def whole_text(self) -> str:
        self.check_whole()
        return self.path.read_text(encoding="utf-8-sig")

    def check_whole(self) -> None:
        """Refuse a file that is too large for a parser that holds all of it."""
        if self.path.stat().st_size > MAX_WHOLE_BYTES:
            reason = f"A file in this format may not exceed {MAX_WHOLE_BYTES // 2**20} MiB"
            raise Unreadable(self.name, reason, "Divide it, or save it as Parquet.")

    def check_declared(self, size: int) -> None:
        """Refuse a header that promises far more bytes than the file could hold."""
        check_room(self.name, size, FREE_BYTES + MAX_RATIO * self.path.stat().st_size)

    @cached_property
    def _has_long_line(self) -> bool:
        with self.path.open("rb") as stream:
            while len(block := stream.read(MAX_LINE_BYTES)) == MAX_LINE_BYTES:
                if (end := max(block.rfind(b"\n"), block.rfind(b"\r"))) < 0:
                    return True
                stream.seek(end + 1 - len(block), SEEK_CUR)
        return False


def stem_of(name: str) -> str:
    """Return a file's name without its folders and extension: a/b.fits.gz gives b."""
    return re.sub(_AROUND_STEM, "", name)


def stems_of(names: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(names, _AROUND_STEM, "")
