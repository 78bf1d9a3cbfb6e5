"""A table by itself: a catalogue, or a table of features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from skyglean.sky.candidates import Chunk, Remark
from skyglean.sky.errors import InputError
from skyglean.sky.formats.columns import Place, id_text, put, remarks, standardise
from skyglean.sky.formats.names import find, key
from skyglean.sky.formats.options import NO_COLUMN, ReadOptions
from skyglean.sky.formats.roles import Roles, guess_roles, holds_labels
from skyglean.sky.formats.source import Pile, Source
from skyglean.sky.formats.tables.table import Table
from skyglean.sky.stamps import Stamp


@dataclass(frozen=True)
class Part:
    """Consecutive rows of a table, as they were given and as a chunk."""

    rows: slice
    batch: pa.Table
    chunk: Chunk
    place: Place

    def with_stamps(self, stamps: Sequence[Stamp | Remark | None]) -> Chunk:
        """Return the chunk with a stamp for each row. A remark in place of one skips the row."""
        is_kept = pa.array([not isinstance(each, Remark) for each in stamps], pa.bool_())
        kept = [each for each in stamps if not isinstance(each, Remark)]
        skipped = [each for each in stamps if isinstance(each, Remark)]
        gone = {remark.place for remark in skipped}
        amended = [remark for remark in self.chunk.amended if remark.place not in gone]
        return Chunk(
            self.chunk.catalogue.filter(is_kept), kept if any(kept) else (), skipped, amended
        )

    def with_columns(self, **standard: object) -> "Part":
        catalogue = self.chunk.catalogue
        for name, values in standard.items():
            catalogue = put(catalogue, name, values)
        return replace(self, chunk=replace(self.chunk, catalogue=catalogue))

    def noting(self, rows: NDArray[np.bool_], reason: str) -> "Part":
        amended = [*self.chunk.amended, *remarks(rows, self.place, reason)]
        return replace(self, chunk=replace(self.chunk, amended=amended))


def sources(pile: Pile) -> Iterator[Source]:
    """A table that merely lies beside other input, such as a run's settings, is not read."""
    is_alone = pile.is_untouched
    tables = [each for each in pile.tables() if each.file.named or (is_alone and _is_data(each))]
    tables = [table for table in tables if not find(table.names, ["annotations"])]  # Zooniverse's.
    candidates = [table for table in tables if not holds_labels(table)]
    for table in tables if is_alone and not candidates else candidates:
        roles = guess_roles(pile.take_table(table), own_options(table, pile.options))
        yield Source(table.format, table.rows, chunks(table, roles), roles.described())


def own_options(table: Table, options: ReadOptions) -> ReadOptions:
    """Leave out the column names that must be meant for the catalogue given with this table."""
    if not options.catalogue:
        return options
    absent = {
        option: None
        for option in ("id_column", "ra_column", "dec_column", "time_column")
        if not find(table.names, [key(getattr(options, option) or "")])
    }
    return replace(options, **absent)


def chunks(table: Table, roles: Roles) -> Iterator[Chunk]:
    return (part.chunk for part in parts(table, roles))


def parts(
    table: Table, roles: Roles, row_bytes: int = 0, hidden: Sequence[str] = ()
) -> Iterator[Part]:
    """Yield parts small enough to gain `row_bytes` a row. `hidden` columns stay out of chunks."""
    seen: list[pa.Array] = []
    for rows, batch in table.slices(row_bytes):
        place = table.places(rows.start)
        ids, amended = _ids(table, roles, batch, rows)
        seen += ids.chunks if roles.ids else []
        chunk = standardise(batch.drop_columns(hidden), roles, ids, place)
        amended += [*chunk.amended, *(table.remarks if rows.start == 0 else ())]
        yield Part(rows, batch, replace(chunk, amended=amended), place)
    _refuse_repeats(table, roles, pa.chunked_array(seen, pa.string()), 0)


def _ids(
    table: Table, roles: Roles, batch: pa.Table, rows: slice
) -> tuple[pa.ChunkedArray, list[Remark]]:
    """An id is made up from the file's content, so that it is the same in every import."""

    def made_up() -> pa.ChunkedArray:
        numbers = pa.chunked_array([np.arange(rows.start, rows.stop) + 1]).cast(pa.string())
        return pc.binary_join_element_wise(table.file.digest, numbers, "-")

    if not roles.ids:
        return made_up(), []
    place = table.places(rows.start)
    given = id_text(batch, roles.ids, place)
    ids = pc.coalesce(given, made_up()) if given.null_count else given
    _refuse_repeats(table, roles, ids, rows.start)
    return ids, remarks(np.asarray(given.is_null()), place, "No id, so one was made up")


def _refuse_repeats(table: Table, roles: Roles, ids: pa.ChunkedArray, start: int) -> None:
    if len(pc.unique(ids)) == len(ids):
        return
    first = np.asarray(pc.index_in(ids, ids))
    row = np.flatnonzero(first != np.arange(len(ids)))[0]
    raise InputError(
        f"{table.place(start + row)}: The id {ids[row].as_py()!r} repeats row "
        f"{start + first[row] + 1}, in the column {'+'.join(roles.ids)}. Remove one, name another "
        f"column with --id-column, or have ids made up with --id-column {NO_COLUMN}."
    )


def _is_data(table: Table) -> bool:
    """Tell a table from notes that happen to divide into columns."""
    return any(each != pa.string() for each in table.head.schema.types) or bool(
        guess_roles(table, ReadOptions()).described()
    )
