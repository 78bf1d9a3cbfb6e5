"""One import's worth of candidates, in shards."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from skyglean.sky.stamps import Stamp
from skyglean.sky.store.files import (
    FORMAT_VERSION,
    check_version,
    read_arrow,
    reading,
    replacing,
    write_arrow,
)

STAMP_COLUMNS = pa.schema(
    [
        ("pixels", pa.large_binary()),
        ("dtype", pa.string()),
        ("height", pa.int32()),
        ("channels", pa.list_(pa.string())),
        ("wcs", pa.large_string()),
    ]
)


@dataclass(frozen=True)
class Shard:
    """The part of a batch that is written, embedded and checkpointed as one."""

    folder: Path
    number: int
    has_stamps: bool = False  # If so, a missing file of stamps is damage.
    _mapped: dict[str, NDArray[np.float32]] = field(default_factory=dict, compare=False)

    def path(self, name: str, suffix: str) -> Path:
        return self.folder / f"{name}-{self.number:05}{suffix}"

    def write(self, catalogue: pa.Table, stamps: Sequence[Stamp | None]) -> None:
        write_arrow(catalogue, self.path("catalogue", ".arrow"))
        if any(stamps):
            records = [_record(stamp) if stamp else {} for stamp in stamps]
            write_arrow(pa.Table.from_pylist(records, STAMP_COLUMNS), self.path("stamps", ".arrow"))

    @cached_property
    def catalogue(self) -> pa.Table:
        return read_arrow(self.path("catalogue", ".arrow"))

    def stamp(self, index: int) -> Stamp | None:
        if self._stamps is None or not self._stamps[0][index].is_valid:
            return None
        pixels, dtype, height, channels, wcs = (column[index] for column in self._stamps)
        names = tuple(channels.as_py())
        flat = np.frombuffer(pixels.as_buffer(), dtype.as_py())
        return Stamp(flat.reshape(len(names), height.as_py(), -1), names, wcs.as_py())

    @cached_property
    def _stamps(self) -> list[pa.ChunkedArray] | None:
        path = self.path("stamps", ".arrow")
        return read_arrow(path).columns if self.has_stamps or path.exists() else None

    def has_features(self, name: str) -> bool:
        return self.path(name, ".npy").exists()

    def features(self, name: str) -> NDArray[np.float32]:
        """Mapped into memory. Unlike numpy's, pyarrow's maps hold no file open."""
        if name not in self._mapped:
            path = self.path(name, ".npy")
            with reading(path), pa.memory_map(str(path)) as source:
                np.lib.format.read_magic(source)
                shape, _, dtype = np.lib.format.read_array_header_1_0(source)
                self._mapped[name] = np.frombuffer(source.read_buffer(), dtype).reshape(shape)
        return self._mapped[name]

    def read_features(self, name: str) -> NDArray[np.float32]:
        with reading(self.path(name, ".npy")):
            return np.load(self.path(name, ".npy"))

    def write_features(self, name: str, features: NDArray[np.float32]) -> None:
        with replacing(self.path(name, ".npy")) as stream:
            np.save(stream, np.ascontiguousarray(features))


def _record(stamp: Stamp) -> dict[str, object]:
    return {
        "pixels": stamp.pixels.tobytes(),
        "dtype": stamp.pixels.dtype.str,
        "height": stamp.pixels.shape[1],
        "channels": stamp.channels,
        "wcs": stamp.wcs,
    }


@dataclass(frozen=True)
class Manifest:
    """What a batch holds, and what became of the input rows that it does not."""

    shard_rows: list[int]
    channels: list[str]  # Every channel of any stamp, in the order first met.
    skipped: dict[str, int]  # Counts by reason.
    amended: dict[str, int]
    already_present: int
    stamp_shards: list[int] = field(default_factory=list)  # Those known to have stamps.

    @property
    def rows(self) -> int:
        return sum(self.shard_rows)

    @property
    def has_remarks(self) -> bool:
        return bool(self.skipped or self.amended)

    @property
    def account(self) -> list[str]:
        """A line for each reason that input rows were left out or amended."""
        lines = [f"{count:,} left out: {reason}" for reason, count in self.skipped.items()]
        if self.already_present:
            lines.append(f"{self.already_present:,} already in the dataset")
        return lines + [f"{count:,} kept: {reason}" for reason, count in self.amended.items()]

    @staticmethod
    def path(folder: Path) -> Path:
        return folder / "batch.json"

    @classmethod
    def load(cls, folder: Path) -> Self:
        with reading(cls.path(folder)):
            fields = json.loads(cls.path(folder).read_bytes())
            check_version(fields.pop("version"), folder)
        return cls(**fields)

    def save(self, folder: Path) -> None:
        with replacing(self.path(folder)) as stream:
            stream.write(json.dumps({"version": FORMAT_VERSION, **asdict(self)}).encode())


def remarks_path(folder: Path) -> Path:
    return folder / "remarks.csv"
