"""Add a catalogue's columns to candidates that were read from elsewhere, by id."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from skyglean.sky.candidates import Chunk, Remark
from skyglean.sky.errors import InputError
from skyglean.sky.formats import catalogues
from skyglean.sky.formats.columns import put, remarks
from skyglean.sky.formats.files import stems_of
from skyglean.sky.formats.names import is_id, key
from skyglean.sky.formats.options import ReadOptions
from skyglean.sky.formats.roles import Roles, guess_roles
from skyglean.sky.formats.source import Source
from skyglean.sky.formats.tables.table import Table


def matching_roles(table: Table, options: ReadOptions, ids: Collection[str]) -> Roles | None:
    """Return roles whose id column names the most of these ids, or None if no column names any."""
    roles = guess_roles(table, options)
    columns = [name for name in table.names if is_id(name) or key(name) == "number"]
    choices = [roles.ids] if options.id_column else [roles.ids, *([name] for name in columns)]
    choices = [names for names in choices if names]
    matches, known = np.zeros(len(choices), int), pa.array(list(ids), pa.string())
    for batch in table.batches():
        for number, names in enumerate(choices):
            parts = [batch[name].cast(pa.string()) for name in names]
            given = pc.binary_join_element_wise(*parts, "_")
            found = given.filter(pc.or_(pc.is_in(given, known), pc.is_in(stems_of(given), known)))
            # A column that names the same file again and again tells where sources lie.
            matches[number] += len(found) if len(pc.unique(found)) > len(found) / 2 else 0
        if matches.any():
            return replace(roles, ids=choices[matches.argmax()])
    return None


def joined(source: Source, tables: Sequence[tuple[Table, Roles]]) -> Source:
    """Join tables that have the same columns. Their values go before those of the source."""
    roles = {**source.roles, **tables[0][1].described()}
    return replace(source, chunks=_join(source.chunks, tables), roles=roles)


def mismatch(table: Table, example: str) -> InputError:
    return InputError(
        f"{table.file.name}: None of its ids matches a candidate, such as {example!r}. "
        "Name the column that does with --id-column."
    )


def _join(chunks: Iterator[Chunk], tables: Sequence[tuple[Table, Roles]]) -> Iterator[Chunk]:
    parts = [chunk for table, roles in tables for chunk in catalogues.chunks(table, roles)]
    whole = pa.concat_tables([part.catalogue for part in parts], promote_options="permissive")
    whole = whole.combine_chunks()
    stems = stems_of(whole["id"]).to_pylist()
    namesakes = Counter(stems)
    rows = {stem: row for row, stem in enumerate(stems) if namesakes[stem] == 1}
    rows |= {each: row for row, each in enumerate(whole["id"].to_pylist())}
    is_used, example = np.zeros(len(whole), bool), ""
    for chunk in chunks:
        own = chunk.catalogue["id"].to_pylist()
        found = pa.array([rows.get(each) for each in own], pa.int64())
        is_used[found.drop_null()], example = True, next(iter(own), example)
        alone = remarks(np.asarray(found.is_null()), own.__getitem__, "No row in the catalogue")
        catalogue = _merged(chunk.catalogue, whole.take(found).drop_columns("id"))
        yield replace(chunk, catalogue=catalogue, amended=[*chunk.amended, *alone])
    if example and not is_used.any():
        raise mismatch(tables[0][0], example)
    skipped: list[Remark] = []
    for table, _ in tables:
        skipped += remarks(~is_used[: table.rows], table.place, "No stamp or candidate has this id")
        is_used = is_used[table.rows :]
    amended = [remark for part in parts for remark in part.amended]
    yield Chunk(whole.select(["id"])[:0], skipped=skipped, amended=amended)


def _merged(own: pa.Table, added: pa.Table) -> pa.Table:
    for field, column in zip(added.schema, added.columns, strict=True):
        if field.name in own.column_names and own[field.name].type == field.type:
            column = pc.coalesce(column, own[field.name])
        own = put(own, field, column)
    return own
