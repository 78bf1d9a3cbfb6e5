"""A DS9 region file: a circle at each candidate, named by its id."""

import re
from typing import BinaryIO

from skyglean.sky.errors import InputError
from skyglean.sky.export import Selection

RADIUS_ARCSEC = 5

# DS9 has no escapes: these would end the text, or start another region.
_SYNTAX = re.compile(r"[{};\\\x00-\x1f]")


def write_regions(selection: Selection, stream: BinaryIO) -> None:
    table = selection.table
    if "ra_deg" not in table.column_names:
        raise InputError("A region file needs sky positions, and this dataset has none.")
    stream.write(b"# Region file format: DS9 version 4.1\nicrs\n")
    names = {"id", "ra_deg", "dec_deg", "outside_selection_function"} & set(table.column_names)
    for values in table.select(list(names)).to_pylist():
        ra, dec, text = values["ra_deg"], values["dec_deg"], _SYNTAX.sub("_", values["id"])
        if values.get("outside_selection_function"):
            text += " (rescued)"
        if ra is None or dec is None:
            line = f"# No position: {text}"
        else:
            line = f'circle({ra:.7f},{dec:.7f},{RADIUS_ARCSEC}") # text={{{text}}}'
        stream.write(f"{line}\n".encode())
