"""Gather candidates that are read one at a time into chunks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from skyglean.sky.candidates import STANDARD_COLUMNS, Chunk, Remark
from skyglean.sky.formats.columns import standardise
from skyglean.sky.formats.roles import Roles
from skyglean.sky.formats.source import STAMP_ROWS
from skyglean.sky.formats.tables.table import CHUNK_BYTES, with_units
from skyglean.sky.stamps import Stamp


@dataclass(frozen=True)
class Row:
    place: str
    values: Mapping[str, object]  # Standard columns under their own names, and further ones.
    stamp: Stamp | None = None
    lacks: Sequence[str] = ()  # The reasons for which it is listed as amended.
    units: Mapping[str, str] | None = None


def gathered(items: Iterable[Row | Remark]) -> Iterator[Chunk]:
    """Yield chunks of the rows. A remark stands for a row or file that is skipped."""
    rows: list[Row] = []
    skipped, size = [], 0
    for item in items:
        if isinstance(item, Remark):
            skipped.append(item)
            continue
        if rows and (len(rows) == STAMP_ROWS or size >= CHUNK_BYTES or item.units != rows[0].units):
            yield _chunk(rows, skipped)
            rows, skipped, size = [], [], 0
        rows.append(item)
        size += item.stamp.pixels.nbytes if item.stamp else 0
    yield _chunk(rows, skipped)


def _chunk(rows: Sequence[Row], skipped: Sequence[Remark]) -> Chunk:
    if not rows:
        return Chunk(STANDARD_COLUMNS.empty_table().select(["id"]), skipped=skipped)
    types = dict(zip(STANDARD_COLUMNS.names, STANDARD_COLUMNS.types, strict=True))
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row.values):
        column = _column([row.values.get(name) for row in rows], types.get(name))
        if column.null_count < len(rows):
            columns[name] = column
    if ("ra_deg" in columns) != ("dec_deg" in columns):  # Half a position is listed as none.
        columns = dict.fromkeys(("ra_deg", "dec_deg"), pa.nulls(len(rows), pa.float64())) | columns
    batch = with_units(pa.table(columns), rows[0].units or {})
    roles = Roles(["id"], {name: name for name in columns if name in types and name != "id"})
    chunk = standardise(batch, roles, batch["id"], lambda row: rows[row].place)
    lacking = [Remark(row.place, reason) for row in rows for reason in row.lacks]
    stamps = [row.stamp for row in rows] if any(row.stamp for row in rows) else []
    amended = list(dict.fromkeys([*lacking, *chunk.amended]))
    return replace(chunk, stamps=stamps, skipped=skipped, amended=amended)


def _column(values: list[object], standard: pa.DataType | None) -> pa.Array:
    try:
        return pa.array(values, standard, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):  # Versions of a schema disagree.
        return pa.array([None if value is None else str(value) for value in values])
