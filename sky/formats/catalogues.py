"""A table by itself: a catalogue, or a table of features."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from skyglean.sky.candidates import Chunk
from skyglean.sky.errors import InputError
from skyglean.sky.formats.columns import Place, id_text, remarks, standardise
from skyglean.sky.formats.names import find, key
from skyglean.sky.formats.options import NO_COLUMN, ReadOptions
from skyglean.sky.formats.roles import Roles, guess_roles, holds_labels
from skyglean.sky.formats.source import Pile, Source
from skyglean.sky.formats.tables.table import Table


def sources(pile: Pile) -> Iterator[Source]:
    tables = [table for table in pile.tables() if table.file.named or _has_numbers(table)]
    for table in [table for table in tables if not holds_labels(table)] or tables:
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
    return replace(options, **absent)  # type: ignore[arg-type]


def chunks(table: Table, roles: Roles) -> Iterator[Chunk]:
    return (chunk for _, chunk, _ in standardised(table, roles))


def standardised(table: Table, roles: Roles) -> Iterator[tuple[pa.Table, Chunk, Place]]:
    """Yield each batch with its chunk, which has the same rows, and a way to name them."""
    start, seen = 0, []
    for batch in table.batches():
        place = offset(table, start)
        rows = pa.array(np.arange(start, start + len(batch)) + 1).cast(pa.string())
        given = id_text(batch, roles.ids, place) if roles.ids else pa.nulls(len(batch), pa.string())
        ids, amended = (
            pa.chunked_array(given if roles.ids else [given]),
            [*table.remarks[: 0 if start else None]],
        )
        if ids.null_count:
            ids = pc.coalesce(ids, pc.binary_join_element_wise(table.file.digest, rows, "-"))
        if roles.ids:
            amended += remarks(np.asarray(given.is_null()), place, "No id, so one was made up")
            _refuse_repeats(table, roles, ids, start)
            seen += ids.chunks
        chunk = standardise(batch, roles, ids, place)
        yield batch, replace(chunk, amended=[*amended, *chunk.amended]), place
        start += len(batch)
    _refuse_repeats(table, roles, pa.chunked_array(seen, pa.string()), 0)


def offset(table: Table, start: int) -> Place:
    return lambda row: table.place(start + row)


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


def _has_numbers(table: Table) -> bool:
    """Tell a table from notes that happen to divide into columns."""
    return any(each != pa.string() for each in table.head.schema.types) or bool(
        guess_roles(table, ReadOptions()).described()
    )
