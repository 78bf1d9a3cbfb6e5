"""The `key: value` lines that pkbmod and older versions of KBMOD write."""

import re

import pyarrow as pa

from skyglean.sky.formats.damage import Unreadable
from skyglean.sky.formats.files import File
from skyglean.sky.formats.limits import check_columns
from skyglean.sky.formats.tables.table import Request, Table, in_memory

SIGNATURE = r"(lh|snr): *\S+\s+flux:"
_TODAY = {"lh": "likelihood", "snr": "likelihood", "x_v": "vx", "y_v": "vy"}
_TRUTHS = {"True": True, "1": True, "False": False, "0": False}


def open_kbmod_text(file: File, request: Request) -> Table:
    rows: list[dict[str, float | bool]] = []
    file.check_whole()
    with file.open_text() as stream:
        for number, line in enumerate(stream, 1):
            if line.isspace():
                continue
            pairs = re.findall(r"\b(\w+):\s*([^\s,]+)", line)
            check_columns(file.name, len(pairs))
            try:
                row = {
                    _TODAY.get(key, key): _TRUTHS[word] if key == "valid" else float(word)
                    for key, word in pairs
                }
            except (KeyError, ValueError):
                row = {}
            if not row or len(row) < len(pairs) or (rows and row.keys() != rows[0].keys()):
                place = f"{file.name}, line {number}"
                raise Unreadable(place, "The line is not a whole result", "Is it cut short?")
            rows.append(row)
    return in_memory(file, "kbmod-text", pa.Table.from_pylist(rows))
