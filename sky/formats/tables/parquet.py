"""Parquet, from pandas, Spark or astropy."""

import json
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from skyglean.sky.candidates import unit_of
from skyglean.sky.formats.files import File
from skyglean.sky.formats.tables.table import (
    Request,
    Table,
    astropy_header,
    batch_rows,
    with_units,
)


def open_parquet(file: File, request: Request) -> Table:
    schema, footer = pq.read_schema(file.path), pq.read_metadata(file.path)
    notes = schema.metadata or {}
    units, meta = astropy_header(notes.get(b"table_meta_yaml", b"").decode().splitlines())
    units = {field.name: unit_of(field) for field in schema} | units
    index = json.loads(notes.get(b"pandas", b"{}")).get("index_columns", [])
    meta["index_columns"] = [name for name in index if isinstance(name, str)]
    size = sum(footer.row_group(i).total_byte_size for i in range(footer.num_row_groups))
    # The stored size is of encoded values, which can be far below their size in memory.
    step = batch_rows(max(size / max(footer.num_rows, 1), 8 * footer.num_columns))

    def read() -> Iterator[pa.Table]:
        if not footer.num_rows:
            yield with_units(schema.empty_table(), units)
        with pq.ParquetFile(file.path, buffer_size=2**20, pre_buffer=False) as parquet:
            for batch in parquet.iter_batches(step):
                yield with_units(pa.table(batch), units)

    return Table(file, "parquet", footer.num_rows, read, meta)
