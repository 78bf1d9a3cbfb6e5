"""CSV that is safe to open in a spreadsheet."""

from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_SIGNED_NUMBER = r"^[+-]\d+(\.\d*)?$"


def write_csv(table: pa.Table, stream: BinaryIO) -> None:
    """Write a table, putting an apostrophe before any text that would run as a formula."""
    names = _defuse(pa.array(table.column_names, pa.string())).to_pylist()
    columns = [_defuse(c) if pa.types.is_string(c.type) else c for c in table.columns]
    pyarrow.csv.write_csv(pa.table(columns, names=names), stream)


def _defuse(text: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    risky = pc.and_not(
        pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _SIGNED_NUMBER)
    )
    return pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
