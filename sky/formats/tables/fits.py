"""FITS tables, including LDAC catalogues, which have one table for each chip."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from skyglean.sky.formats.damage import Unreadable
from skyglean.sky.formats.files import File
from skyglean.sky.formats.hdus import open_fits, tables
from skyglean.sky.formats.tables.table import Request, Table, from_numpy, spans, with_units


def open_fits_table(file: File, request: Request) -> Table:
    with open_fits(file) as hdus:
        found = tables(hdus, request.extension) or tables(hdus)
        if not found:
            raise Unreadable(file.name, "The FITS file holds no image or table")
        is_ldac = found[0].name == "LDAC_OBJECTS"
        parts = [hdu for hdu in found if hdu.name == "LDAC_OBJECTS"] if is_ldac else found[:1]
        numbers = [hdus.index(hdu) for hdu in parts]
        rows = sum(hdu.header["NAXIS2"] for hdu in parts)

    def read() -> Iterator[pa.Table]:
        with open_fits(file) as hdus:
            for hdu in (hdus[number] for number in numbers):
                units = {column.name: column.unit for column in hdu.columns}
                for span in spans(hdu.header["NAXIS2"], hdu.header["NAXIS1"]):
                    data = hdu.data[span]
                    columns = {each.name: _masked(data[each.name], each) for each in hdu.columns}
                    yield with_units(pa.table(columns), units)

    return Table(file, "ldac" if is_ldac else "fits-table", rows, read)


def _masked(values: NDArray[Any], column: Any) -> pa.Array:
    values = np.asarray(values)
    if isinstance(column.null, int) and values.dtype.kind in "iu":
        values = np.ma.masked_array(values, values == column.null)
    return from_numpy(values)
