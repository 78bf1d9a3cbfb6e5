"""Stack catalogues whose columns differ, as those of two files or two nights may."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from skyglean.sky.candidates import unit_of, with_unit
from skyglean.sky.errors import InputError


def stack(tables: Sequence[pa.Table]) -> pa.Table:
    """Concatenate tables. A column that a table lacks is null in its rows."""
    schema = common_schema(table.schema for table in tables)
    return pa.concat_tables(_conform(table, schema) for table in tables)


def common_schema(schemas: Iterable[pa.Schema]) -> pa.Schema:
    namesakes = defaultdict(list)
    for schema in schemas:
        for field in schema:
            namesakes[field.name].append(field)
    return pa.schema(_common_field(fields) for fields in namesakes.values())


def _common_field(fields: list[pa.Field]) -> pa.Field:
    name = fields[0].name
    units = sorted({unit_of(field) for field in fields} - {""})
    if len(units) > 1:
        raise InputError(
            f"Column {name} is in {units[0]} for some candidates and in {units[1]} for others. "
            "Convert it, or import them as two datasets."
        )
    types = {field.type for field in fields} - {pa.null()}
    if len(types) == 1:
        common = types.pop()
    elif all(pa.types.is_integer(kind) for kind in types):
        common = pa.int64()
    elif all(is_number(kind) for kind in types):
        common = pa.float64()
    else:
        common = pa.string()
    return with_unit(pa.field(name, common), units[0] if units else None)


def _conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    present = set(table.column_names)
    columns = [
        table[field.name].cast(field.type, safe=False)
        if field.name in present
        else pa.nulls(len(table), field.type)
        for field in schema
    ]
    return pa.table(columns, schema=schema)


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind)


def floats(column: pa.Array | pa.ChunkedArray) -> NDArray[np.float64]:
    """With NaN for null."""
    return np.asarray(column.cast(pa.float64(), safe=False))


def numbers(table: pa.Table, name: str) -> NDArray[np.float64]:
    """A numeric column, with NaN for every value that is missing."""
    if name not in table.column_names:
        return np.full(len(table), np.nan)
    return floats(table[name])


def take(table: pa.Table, rows: Iterable[int]) -> pa.Table:
    """A few rows of a table of many chunks, without the copy of it all that `Table.take` makes."""
    return pa.concat_tables([table.slice(0, 0), *(table.slice(row, 1) for row in rows)])
