"""Astropy's ECSV. Astropy reads the header, and Arrow the rows, so that they stream."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from skyglean.sky.formats.damage import Unreadable, blaming
from skyglean.sky.formats.files import File
from skyglean.sky.formats.limits import check_columns
from skyglean.sky.formats.tables.splitting import SPACES, split
from skyglean.sky.formats.tables.table import Request, Table, astropy_yaml, units_in, with_units


def open_ecsv(file: File, request: Request) -> Table:
    with file.open_text() as stream:
        comments = list(takewhile(lambda line: line[0] == "#" or line.isspace(), stream))
    yaml = [line[2:].rstrip("\n") for line in comments if line.startswith("# ")][1:]
    header = astropy_yaml(file, yaml)
    declared = header["datatype"]
    check_columns(file.name, len(declared))
    cells = partial(split, file, list(declared), header.get("delimiter", SPACES))
    written = next(cells(len(comments)))[:1].to_pylist()
    if not written or any(name.split() != cell.split() for name, cell in written[0].items()):
        raise Unreadable(file.name, "The row of column names differs from the header above it")

    def read() -> Iterator[pa.Table]:
        for batch in cells(len(comments) + 1):
            typed = {}
            for name, column in declared.items():
                with blaming(f"{file.name}, column {name}", "A cell is not of the declared type"):
                    typed[name] = _typed(batch[name].combine_chunks(), column)
            yield with_units(pa.table(typed), units_in(header))

    return Table(file, "ecsv", sum(map(len, cells(len(comments) + 1))), read, header["meta"])


def _typed(cells: pa.Array, declared: Mapping[str, str]) -> pa.Array:
    cells = pc.utf8_trim_whitespace(cells)
    cells = pc.if_else(pc.equal(cells, ""), None, cells)
    datatype, bracket, _ = declared.get("subtype", declared["datatype"]).partition("[")
    if not datatype.startswith(("bool", "int", "uint", "float")):
        return cells
    to = pa.from_numpy_dtype(np.dtype(datatype.replace("float128", "float64")))
    if not bracket:
        return cells.cast(to)
    rows = pc.split_pattern(pc.replace_substring_regex(cells.fill_null(""), r"[][ ]", ""), ",")
    values = pc.if_else(pc.is_in(rows.values, pa.array(["null", ""])), None, rows.values)
    return pa.ListArray.from_arrays(rows.offsets, values.cast(to))
