"""Tables, with their units wherever the format has room for them."""

import csv
import json
import re
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from astropy import units
from astropy.io import ascii
from astropy.table import MaskedColumn, Table, meta
from numpy.typing import NDArray

from skyglean.sky.candidates import unit_of
from skyglean.sky.errors import InputError
from skyglean.sky.export import Selection, spreadsheet

MAX_FITS_COLUMNS = 999
MAX_FITS_NAME = 68
_BREAK_BEFORE_HASH = re.compile(r"(?<!\s)[ \t]*+\s++(?=#)")


def write_csv(selection: Selection, stream: BinaryIO) -> None:
    spreadsheet.write_csv(selection.table, stream)


def write_ecsv(selection: Selection, stream: BinaryIO) -> None:
    table, writer = to_astropy(selection.table), ascii.get_writer(ascii.Ecsv, delimiter=",")
    # Readers take any line that starts with # for a comment, even within quotes.
    for column in table.itercols():
        if column.dtype.kind == "U":
            column.data.data[:] = [_BREAK_BEFORE_HASH.sub(" ", cell) for cell in column.data.data]
    if any(str(cell).lstrip().startswith("#") for cell in table.columns[0].data.data):
        writer.data.splitter.quoting = csv.QUOTE_ALL
    stream.write("\n".join([*writer.write(table), ""]).encode())


def write_fits(selection: Selection, stream: BinaryIO) -> None:
    if selection.table.num_columns > MAX_FITS_COLUMNS:
        raise InputError(f"A FITS table holds {MAX_FITS_COLUMNS} columns at most. Choose Parquet.")
    table = to_astropy(selection.table)
    names: dict[str, str] = {}  # By their upper case, as FITS readers look them up.
    for number, name in enumerate(table.colnames, 1):
        column = table[name]
        if column.dtype.kind == "U":
            table[name] = np.array([as_fits_text(text) for text in column.filled("")], "S")
        elif column.dtype.kind == "b" and column.mask.any():
            table[name] = column.astype(np.int16)  # astropy would write a missing value as true.
        if table[name].dtype.kind == "i":
            table[name].fill_value = np.iinfo(table[name].dtype).min
        try:
            units.Unit(column.unit or "").to_string("fits")
        except ValueError:  # FITS has no way to write it, as with percent.
            table[name].unit = None
        short = as_fits_text(name).replace("'", "_").strip()
        while not 0 < len(short) <= MAX_FITS_NAME or short.upper() in names:
            short = f"{number}_{short}"[:MAX_FITS_NAME].strip()
        names[short.upper()] = short
    table = Table(list(table.columns.values()), names=list(names.values()), copy=False)
    table.write(stream, format="fits")


def write_votable(selection: Selection, stream: BinaryIO) -> None:
    table = to_astropy(selection.table)
    meanings = {"id": "meta.id", "ra_deg": "pos.eq.ra", "dec_deg": "pos.eq.dec"}
    for name in meanings.keys() & set(table.colnames):
        table[name].meta["ucd"] = f"{meanings[name]};meta.main"
    table.write(stream, format="votable", tabledata_format="binary2")


def write_parquet(selection: Selection, stream: BinaryIO) -> None:
    """Units go on each Arrow field, and in the metadata where astropy looks for them."""
    header = "\n".join(meta.get_yaml_from_table(to_astropy(selection.table.slice(0, 0))))
    table = selection.table.replace_schema_metadata({"table_meta_yaml": header})
    pyarrow.parquet.write_table(table, stream)


def as_fits_text(text: str) -> str:
    """FITS headers hold printable ASCII only, so spell anything else as an escape."""
    return text if text.isascii() and text.isprintable() else json.dumps(text)[1:-1]


def to_astropy(table: pa.Table) -> Table:
    columns: dict[str, MaskedColumn] = {}
    for field, column in zip(table.schema, table.columns, strict=True):
        unit = units.Unit(unit_of(field), parse_strict="silent") if unit_of(field) else None
        missing = column.is_null().to_numpy()
        # Neither XML nor a row of headings can hold a control character.
        name = field.name if field.name.isprintable() else as_fits_text(field.name)
        while name in columns:
            name += "_"
        columns[name] = MaskedColumn(_filled(column), name, missing, unit=unit)
    return Table(columns, copy=False)


def _filled(column: pa.ChunkedArray) -> NDArray[Any]:
    """Without nulls, which would turn whole numbers into floats and spoil the long ones."""
    # VOTable has no unsigned types, and astropy writes int8 to FITS as true and false.
    if pa.types.is_unsigned_integer(column.type) or pa.types.is_int8(column.type):
        fits_signed = (pc.max(column).as_py() or 0) < 2**63
        column = column.cast(pa.int64() if fits_signed else pa.string())
    if pa.types.is_string(column.type):
        return column.fill_null("").to_numpy().astype(str)
    return column.fill_null(pa.scalar(0).cast(column.type)).to_numpy()
