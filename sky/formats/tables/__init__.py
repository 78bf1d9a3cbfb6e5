"""Open a table of any format, known by its content."""

import re
from collections.abc import Callable, Collection
from pathlib import Path

import pyarrow as pa

from skyglean.sky.formats.damage import Unreadable, blaming
from skyglean.sky.formats.files import File, Kind
from skyglean.sky.formats.names import is_id, key
from skyglean.sky.formats.options import ReadOptions
from skyglean.sky.formats.tables import classy, kbmod_text, npz
from skyglean.sky.formats.tables.delimited import open_delimited
from skyglean.sky.formats.tables.ecsv import open_ecsv
from skyglean.sky.formats.tables.fits import open_fits_table
from skyglean.sky.formats.tables.hdf5 import open_hdf5_table
from skyglean.sky.formats.tables.ipac import open_ipac
from skyglean.sky.formats.tables.parquet import open_parquet
from skyglean.sky.formats.tables.sextractor import open_sextractor
from skyglean.sky.formats.tables.table import Request, Table
from skyglean.sky.formats.tables.votable import open_votable
from skyglean.sky.formats.unpacking import Unpacker

# The kind of file, a pattern for its start, and its reader. The first that fits is used.
TABLE_FORMATS: tuple[tuple[Kind, str, Callable[[File, Request], Table]], ...] = (
    (Kind.PARQUET, "", open_parquet),
    (Kind.FITS, "", open_fits_table),
    (Kind.HDF5, "", open_hdf5_table),
    (Kind.ZIP, npz.SIGNATURE, npz.open_npz_table),
    (Kind.TEXT, r"# %ECSV", open_ecsv),
    (Kind.TEXT, r"<[\s\S]*VOTABLE", open_votable),
    (Kind.TEXT, r"\\|\|.*\|\s*\n\|[ -]*(?i:int|long|real|double|float|char|[ilrdfc]\b)", open_ipac),
    (Kind.TEXT, r"#\s*1\s+[A-Z]\w*.*\n\s*(#\s*\d+\s+[A-Z]|[-\d])", open_sextractor),
    (Kind.TEXT, kbmod_text.SIGNATURE, kbmod_text.open_kbmod_text),
    (Kind.TEXT, classy.SIGNATURE, classy.open_classy),
    (Kind.TEXT, r"(?![<{]|\[\s*\{)", open_delimited),
)
_REFUSALS = {
    Kind.EMPTY: ("The file is empty", ""),
    Kind.PICKLE: ("A pickle can run code, so it is never read", "Save it as Parquet or NPY."),
    Kind.ZIP: ("A workbook or an inner archive is not opened", "Save it as CSV, or unpack it."),
    Kind.UNKNOWN: (
        "This is neither UTF-8 text nor a binary format that skyglean reads",
        "Save a table as UTF-8 CSV. Avro alerts without a schema need --schema.",
    ),
}


def read_table(path: Path, text_columns: Collection[str] = ()) -> pa.Table:
    """Return a whole table of any format, with its own column names and its units.

    Columns named like ids, and `text_columns` in any letter case, come back as text.
    """
    with Unpacker() as unpacker:
        whole = open_table(unpacker.file(path), ReadOptions(), text_columns).whole()
    is_text = _text_test(text_columns)
    for number, field in enumerate(whole.schema):
        if is_text(field.name) and not pa.types.is_nested(field.type):
            whole = whole.set_column(number, field.name, whole[number].cast(pa.string()))
    return whole


def open_table(file: File, options: ReadOptions, text_columns: Collection[str] = ()) -> Table:
    is_text = _text_test([*text_columns, *(options.id_column or "").split("+")])
    start = file.first_text(2**14).lstrip()
    for kind, pattern, opener in TABLE_FORMATS:
        if file.kind is kind and re.match(pattern, start):
            with blaming(file.name):
                table = opener(file, Request(is_text, options.decimal, options.extension))
            file.check_declared(8 * table.rows)
            return table
    raise Unreadable(file.name, *_REFUSALS.get(file.kind, ("This is not a table", "")))


def _text_test(names: Collection[str]) -> Callable[[str], bool]:
    keys = {key(name) for name in names}
    return lambda name: is_id(name) or key(name) in keys
