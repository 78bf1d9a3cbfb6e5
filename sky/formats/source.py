"""The interface of a format: it takes the files it knows from a pile, and makes sources of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from skyglean.sky.candidates import Chunk
from skyglean.sky.formats.damage import Unreadable
from skyglean.sky.formats.files import File, Kind
from skyglean.sky.formats.options import ReadOptions
from skyglean.sky.formats.roles import holds_labels
from skyglean.sky.formats.tables import open_table
from skyglean.sky.formats.tables.table import Table
from skyglean.sky.formats.unpacking import Unpacker, kind_of

T = TypeVar("T")

STAMP_ROWS = 512  # The most stamps in a chunk, so that progress shows and previews are quick.
_COUNTED_FILES = 200


@dataclass(frozen=True)
class Source:
    """Some files that have been recognised, and are read as `chunks` is consumed."""

    format: str
    rows: int
    chunks: Iterator[Chunk]
    roles: Mapping[str, str] = field(default_factory=dict)  # Standard column: where it came from.
    is_estimate: bool = False


class Pile:
    """The input files that no format has taken yet."""

    def __init__(self, paths: Sequence[Path], options: ReadOptions, unpacker: Unpacker) -> None:
        self.options, self.unpacker = options, unpacker
        given = Path(options.catalogue) if options.catalogue else None
        self.files = dict.fromkeys(file for path in paths for file in unpacker.files(path))
        self.failures: dict[File, Unreadable] = {}
        self.catalogue = open_table(unpacker.file(given), options) if given else None
        self._tables: dict[File, Table] = {}
        if self.catalogue:  # It may also lie in a folder that was given.
            own = self.catalogue.file
            self.take(
                [
                    file
                    for file in self.files
                    if file.basename == own.basename and file.digest == own.digest
                ]
            )

    def find(self, *kinds: Kind, where: Callable[[File], object] = bool) -> list[File]:
        """Return the files of some kinds that pass a test. A file that breaks it has failed."""
        found = []
        for file in self.files:
            if file not in self.failures and kind_of(file) in kinds:
                try:
                    found += [file] if where(file) else []
                except Unreadable as failure:
                    self.failures[file] = failure
        return found

    def take(self, files: Sequence[File]) -> Sequence[File]:
        for file in files:
            self.files.pop(file, None)
        return files

    def table(self, file: File) -> Table:
        if file not in self._tables:
            self._tables[file] = open_table(file, self.options)
        return self._tables[file]

    def tables(self, *kinds: Kind) -> list[Table]:
        kinds = kinds or (Kind.TEXT, Kind.PARQUET, Kind.FITS, Kind.HDF5)
        return [self.table(file) for file in self.find(*kinds, where=lambda f: self.table(f).names)]

    def catalogues(self) -> list[Table]:
        """Return the tables that may describe stamps: the one given, or those lying beside them."""
        if self.catalogue:
            return [self.catalogue]
        return [table for table in self.tables() if table.file.named or not holds_labels(table)]

    def take_table(self, table: Table) -> Table:
        if table is self.catalogue:
            self.catalogue = None
        self.take([table.file])
        return table

    def companion(self, file: File, basename: str) -> File | None:
        """Take the file of this name that lies beside another.

        The name must follow from the other's name, never from its content.
        """
        for other in self.files:
            if other.basename == basename and other.folder == file.folder:
                return self.take([other])[0]
        beside = file.path.with_name(basename)
        return self.unpacker.file(beside) if file.named and beside.is_file() else None


def tally(items: Sequence[T], count: Callable[[T], int]) -> tuple[int, bool]:
    """Return the rows in many files, and whether that is estimated from the first few."""
    counts = []
    for item in items[:_COUNTED_FILES]:
        with suppress(Unreadable):  # It is listed when its turn comes to be read.
            counts.append(count(item))
    if len(items) <= _COUNTED_FILES:
        return sum(counts), False
    return round(sum(counts) / max(len(counts), 1) * len(items)), True
