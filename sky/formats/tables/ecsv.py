"""Astropy's ECSV. Astropy reads the header, and Arrow the rows, so that they stream."""

from collections.abc import Iterator, Mapping
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from astropy.table.meta import get_header_from_yaml

from skyglean.sky.formats.files import File
from skyglean.sky.formats.tables.splitting import SPACES, split
from skyglean.sky.formats.tables.table import Request, Table, astropy_header, with_units


def open_ecsv(file: File, request: Request) -> Table:
    with file.open_text() as stream:
        comments = list(takewhile(lambda line: line[0] == "#" or line.isspace(), stream))
    yaml = [line[2:].rstrip("\n") for line in comments if line.startswith("# ")][1:]
    header, (units, meta) = get_header_from_yaml(yaml), astropy_header(yaml)
    declared = {column["name"]: column for column in header["datatype"]}

    def cells() -> Iterator[pa.Table]:
        return split(file, list(declared), header.get("delimiter", SPACES), len(comments) + 1)

    def read() -> Iterator[pa.Table]:
        for batch in cells():
            typed = {
                name: _typed(batch[name].combine_chunks(), declared[name]) for name in declared
            }
            yield with_units(pa.table(typed), units)

    return Table(file, "ecsv", sum(map(len, cells())), read, meta)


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
