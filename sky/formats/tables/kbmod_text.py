"""The `key: value` lines that pkbmod and older versions of KBMOD write."""

import re

import pyarrow as pa

from skyglean.sky.formats.damage import Unreadable
from skyglean.sky.formats.files import File
from skyglean.sky.formats.tables.table import Request, Table, in_memory

SIGNATURE = r"(lh|snr): *\S+\s+flux:"
_TODAY = {"lh": "likelihood", "snr": "likelihood", "x_v": "vx", "y_v": "vy"}


def open_kbmod_text(file: File, request: Request) -> Table:
    rows: list[dict[str, float | bool]] = []
    with file.open_text() as stream:
        for number, line in enumerate(stream, 1):
            if line.isspace():
                continue
            try:
                row = {
                    _TODAY.get(key, key): word in ("True", "1") if key == "valid" else float(word)
                    for key, word in re.findall(r"(\w+):\s*([^\s,]+)", line)
                }
            except ValueError:
                row = {}
            if not row or (rows and row.keys() != rows[0].keys()):
                place = f"{file.name}, line {number}"
                raise Unreadable(place, "The line is not a whole result", "Is it cut short?")
            rows.append(row)
    return in_memory(file, "kbmod-text", pa.Table.from_pylist(rows))
