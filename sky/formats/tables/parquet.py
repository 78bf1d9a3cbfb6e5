"""Parquet, from pandas, Spark or astropy."""

import json
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from skyglean.sky.candidates import unit_of
from skyglean.sky.formats.damage import DAMAGED, Unreadable
from skyglean.sky.formats.files import File
from skyglean.sky.formats.limits import check_columns
from skyglean.sky.formats.tables.table import (
    Request,
    Table,
    astropy_yaml,
    batch_rows,
    units_in,
    with_units,
)


def decoded_bytes(footer: pq.FileMetaData) -> int:
    """The stored size is of encoded values, which can be far below their size in memory."""
    groups = map(footer.row_group, range(footer.num_row_groups))
    columns = (group.column(number) for group in groups for number in range(group.num_columns))
    return sum(max(each.total_uncompressed_size, 8 * each.num_values) for each in columns)


def open_parquet(file: File, request: Request) -> Table:
    schema, footer = pq.read_schema(file.path), pq.read_metadata(file.path)
    notes = schema.metadata or {}
    header = astropy_yaml(file, notes.get(b"table_meta_yaml", b"").decode().splitlines())
    units = {field.name: unit_of(field) for field in schema} | units_in(header)
    index = json.loads(notes.get(b"pandas", b"{}")).get("index_columns", [])
    meta = header["meta"] | {"index_columns": [name for name in index if isinstance(name, str)]}
    check_columns(file.name, footer.num_columns)
    size = decoded_bytes(footer)
    file.check_declared(size)
    step = batch_rows(size / max(footer.num_rows, 1))

    def read() -> Iterator[pa.Table]:
        if not footer.num_rows:
            yield with_units(schema.empty_table(), units)
        rows = 0
        with pq.ParquetFile(file.path, buffer_size=2**20, pre_buffer=False) as parquet:
            for batch in parquet.iter_batches(step):
                rows += len(batch)
                yield with_units(pa.table(batch), units)
        if rows != footer.num_rows:
            raise Unreadable(file.name, DAMAGED, f"It has {rows:,} of {footer.num_rows:,} rows.")

    return Table(file, "parquet", footer.num_rows, read, meta)
