"""The interface of a format: it takes the files it knows from a pile, and makes sources of them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from skyglean.sky.candidates import Chunk, Remark
from skyglean.sky.formats.damage import Unreadable
from skyglean.sky.formats.files import File, Kind
from skyglean.sky.formats.hdus import is_image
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
        self.files = dict.fromkeys(file for path in paths for file in unpacker.files(path))
        self.failures: dict[File, Unreadable] = {}
        self.skipped: list[Remark] = []
        self._given = {path.absolute().name: path.absolute() for path in paths}
        self.table: Callable[[File], Table] = cache(partial(open_table, options=options))
        self.is_image: Callable[[File], bool] = cache(is_image)
        self.catalogue = (
            self.table(self.take_path(options.catalogue)) if options.catalogue else None
        )
        self.is_untouched = True

    def find(self, *kinds: Kind, where: Callable[[File], object] = bool) -> list[File]:
        """Return the files of some kinds that pass a test. Remember why any file broke the test."""
        found = []
        for file in self.files:
            if kind_of(file) in kinds:
                try:
                    found += [file] if where(file) else []
                except Unreadable as failure:
                    self.failures.setdefault(file, failure)
        return found

    def take(self, files: Sequence[File]) -> Sequence[File]:
        for file in files:
            self.files.pop(file, None)
            self.is_untouched = False
        return files

    def take_path(self, path: str) -> File:
        """Return a file that an option names. It may also lie in a folder that was given."""
        own = self.unpacker.file(Path(path))
        namesakes = [file for file in self.files if file.basename == own.basename]
        self.take([file for file in namesakes if file.digest == own.digest])
        return own

    def take_table(self, table: Table) -> Table:
        if table is self.catalogue:
            self.catalogue = None
        self.take([table.file])
        self.skipped += [remark for remark in table.skipped if remark not in self.skipped]
        return table

    def take_companions(self, name: str, pattern: str) -> dict[str, File]:
        """Take the files beside the named one that match a pattern, by the pattern's group.

        The pattern must follow from the file's name, never from its content.
        """
        beside = [file for file in self.files if file.folder == name.rpartition("/")[0]]
        if name in self._given:
            paths = [path for path in self._given[name].parent.iterdir() if path.is_file()]
            beside += [self.unpacker.file(p) for p in paths if re.fullmatch(pattern, p.name)]
        matches = {file: re.fullmatch(pattern, file.basename) for file in beside}
        self.take([file for file, match in matches.items() if match])
        return {match[1]: file for file, match in matches.items() if match}

    def tables(self) -> list[Table]:
        def is_table(file: File) -> bool:
            if (
                file.kind is Kind.FITS
                and self.options.format != "catalogue"
                and self.is_image(file)
            ):
                return False
            return file not in self.failures and bool(self.table(file).names)

        kinds = (Kind.TEXT, Kind.PARQUET, Kind.FITS, Kind.HDF5)
        return [self.table(file) for file in self.find(*kinds, where=is_table)]

    def catalogues(self) -> list[Table]:
        """Return the tables that may describe stamps: the one given, or those lying beside them."""
        if self.catalogue:
            return [self.catalogue]
        return [table for table in self.tables() if table.file.named or not holds_labels(table)]


def tally(items: Sequence[T], count: Callable[[T], int]) -> tuple[int, bool]:
    """Return the rows in many files, and whether that is estimated from the first few."""
    counts = []
    for item in items[:_COUNTED_FILES]:
        with suppress(Unreadable):  # It is listed when its turn comes to be read.
            counts.append(count(item))
    if len(items) <= _COUNTED_FILES:
        return sum(counts), False
    return round(sum(counts) / max(len(counts), 1) * len(items)), True
