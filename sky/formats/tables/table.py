"""What every table format gives: typed Arrow batches, with units."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from astropy import units
from astropy.io.misc.yaml import AstropyLoader
from astropy.table.meta import get_header_from_yaml
from numpy.typing import NDArray

from skyglean.sky.candidates import Remark, with_unit
from skyglean.sky.formats.damage import blamed, blaming
from skyglean.sky.formats.files import File

CHUNK_BYTES = 32 * 2**20

_UNIT_SPELLINGS = {
    **dict.fromkeys(("degrees", "degree", "deg", "°"), "deg"),
    **dict.fromkeys(("hours", "hrs"), "h"),
    "radians": "rad",
}


@dataclass(frozen=True)
class Request:
    """What a caller knows about a table before it is opened."""

    is_text: Callable[[str], bool]  # Whether a column must stay as it was typed.
    decimal: str | None = None
    extension: str | None = None


@dataclass(frozen=True, eq=False)
class Table:
    """An open table. A cell that holds an array is a flat list."""

    file: File
    format: str
    rows: int
    read: Callable[[], Iterator[pa.Table]]  # At least one batch, all with one schema.
    meta: Mapping[str, Any] = field(default_factory=dict)
    remarks: Sequence[Remark] = ()
    skipped: Sequence[Remark] = ()  # Lines that are not among its rows.

    @cached_property
    def head(self) -> pa.Table:
        return next(self.batches()).slice(0, 10_000)

    @property
    def names(self) -> list[str]:
        return self.head.column_names

    def batches(self) -> Iterator[pa.Table]:
        return blamed(self.file.name, map(with_masks, self.read()))

    def slices(self, row_bytes: int = 0) -> Iterator[tuple[slice, pa.Table]]:
        """Yield batches with their row numbers, small enough to gain `row_bytes` a row."""
        start = 0
        for batch in self.batches():
            for span in spans(len(batch), row_bytes):
                yield slice(start + span.start, start + span.stop), batch[span]
            start += len(batch)

    def whole(self) -> pa.Table:
        return pa.concat_tables(self.batches())

    def place(self, row: int) -> str:
        """Name a row for the user, who counts from 1 below the header."""
        return f"{self.file.name}, row {row + 1}"

    def places(self, start: int) -> Callable[[int], str]:
        return lambda row: self.place(start + row)


def spans(rows: int, row_bytes: float) -> Iterator[slice]:
    """Divide rows into batches. No rows make one empty batch."""
    step = batch_rows(row_bytes)
    return (slice(start, min(start + step, rows)) for start in range(0, max(rows, 1), step))


def batch_rows(row_bytes: float) -> int:
    return max(1, int(CHUNK_BYTES / max(row_bytes, 64)))


def with_units(batch: pa.Table, written: Mapping[str, object]) -> pa.Table:
    """Attach those of a file's units that astropy understands."""
    fields = [with_unit(each, parse_unit(written.get(each.name))) for each in batch.schema]
    return pa.Table.from_arrays(batch.columns, schema=pa.schema(fields))


def parse_unit(written: object) -> str:
    """Return the unit as astropy writes it, or nothing if astropy does not know it."""
    text = str(written or "").strip()
    if not text:
        return ""
    unit = units.Unit(_UNIT_SPELLINGS.get(text.lower(), text), parse_strict="silent")
    return "" if isinstance(unit, units.UnrecognizedUnit) else unit.to_string()


def astropy_yaml(file: File, lines: Sequence[str]) -> dict[str, Any]:
    """Parse the YAML with which astropy describes a table, with its `datatype` by column name."""

    @cache
    def count(node: Any) -> int:
        inside = node.value if isinstance(node.value, list) else ()
        pairs = (each if isinstance(each, tuple) else [each] for each in inside)
        return 1 + sum(map(count, chain.from_iterable(pairs)))

    text = "\n".join(lines)
    with blaming(file.name, "The YAML header that describes its columns is damaged"):
        # Aliases of aliases multiply, so that a few lines can stand for billions of values.
        if "*" in text and count(AstropyLoader(text).get_single_node()) > 100 * len(text):
            raise ValueError("its aliases repeat too much")
        header = get_header_from_yaml(lines) if lines else {"datatype": []}
        columns = {column["name"]: column for column in header["datatype"]}
        return header | {"datatype": columns, "meta": dict(header.get("meta") or {})}


def units_in(header: Mapping[str, Any]) -> dict[str, object]:
    return {name: column.get("unit") for name, column in header["datatype"].items()}


def with_masks(batch: pa.Table) -> pa.Table:
    """Blank the cells that astropy masked, which it saves as a column NAME.mask beside NAME."""
    names = set(batch.column_names)
    for name in [name for name in batch.column_names if f"{name}.mask" in names]:
        if batch[f"{name}.mask"].type == pa.bool_():
            values = pc.if_else(batch[f"{name}.mask"], None, batch[name])
            batch = batch.set_column(batch.column_names.index(name), batch.field(name), values)
            batch = batch.drop_columns(f"{name}.mask")
    return batch


def from_numpy(values: NDArray[Any]) -> pa.Array:
    """Convert a column, masked or not, of any byte order and cell shape. NaN becomes null."""
    data, mask = np.asarray(np.ma.getdata(values)), np.ma.getmaskarray(values)
    if data.ndim > 1:
        width = math.prod(data.shape[1:])
        offsets = np.arange(len(data) + 1, dtype=np.int32) * width
        return pa.ListArray.from_arrays(offsets, from_numpy(values.reshape(-1)))
    if data.dtype.kind in "OT":
        cells = [cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in data]
        array = pa.array(cells, mask=mask)
        return array.cast(pa.string()) if pa.types.is_binary(array.type) else array
    if data.dtype.kind in "SU":
        text = pa.array(np.char.strip(data), mask=mask | (np.char.str_len(data) == 0))
        return text.cast(pa.string())
    if data.dtype.kind == "c":
        return from_numpy(np.stack([data.real, data.imag], axis=1))
    if data.dtype.kind == "f":
        data = data.astype(np.float64) if data.itemsize > 8 else data  # Arrow has none longer.
        mask = mask | np.isnan(data)
    return pa.array(data.astype(data.dtype.newbyteorder("=")), mask=mask)


def from_astropy(table: Any) -> pa.Table:
    batch = pa.table({name: from_numpy(table[name].data) for name in table.colnames})
    return with_units(batch, {name: table[name].unit for name in table.colnames})


def in_memory(file: File, format: str, whole: pa.Table, **meta: Any) -> Table:
    """Wrap a table that its library can only parse in one piece."""
    row_bytes = whole.nbytes / max(len(whole), 1)
    return Table(
        file, format, len(whole), lambda: (whole[at] for at in spans(len(whole), row_bytes)), meta
    )
