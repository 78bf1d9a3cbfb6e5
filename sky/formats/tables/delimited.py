"""CSV, TSV and columns set apart by spaces, as people and programs such as PyBDSF save them."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial

from skyglean.sky.formats.damage import Unreadable
from skyglean.sky.formats.files import File
from skyglean.sky.formats.names import is_known
from skyglean.sky.formats.tables.cells import NUMBER, text_table
from skyglean.sky.formats.tables.splitting import SPACES, first_lines, split
from skyglean.sky.formats.tables.table import Request, Table

_FORMATS = {"\t": "tsv", ";": "csv", "|": "csv", ",": "csv", SPACES: "text"}
_SAMPLE_LINES = 200


def open_delimited(file: File, request: Request) -> Table:
    lines = first_lines(file)
    body = [i for i, line in enumerate(lines) if re.match(r"(?!\s*#).*\w", line)][:_SAMPLE_LINES]
    if not body:
        raise Unreadable(file.name, "The file holds no table")
    delimiter, width = _layout([lines[i] for i in body])
    rows = [_fields(line, delimiter) for line in lines[: body[-1] + 1]]
    fitting = [i for i in body if len(rows[i]) == width]
    header = _header(rows, fitting)
    if header is not None:
        names, skip = rows[header], header + 1
    else:
        names, skip = _commented_header(file, lines[: fitting[0]], delimiter, width), fitting[0]
    names, units = _distinct(names), None
    # VizieR and others put a row of units under the names, then a rule.
    for below in (skip, skip + 1):
        if below < len(lines) and re.fullmatch(r"[-=\s,;|+]*[-=]{3}[-=\s,;|+]*", lines[below]):
            units = dict(zip(names, _fields(lines[skip], delimiter), strict=False))
            skip = below + 1
            break
    format = "pybdsf" if any("PyBDS" in line for line in lines[:skip]) else _FORMATS[delimiter]
    cells = partial(split, file, names, delimiter, skip)
    return text_table(file, format, cells, request, units, "," if delimiter == ";" else None)


def _fields(line: str, delimiter: str) -> list[str]:
    if delimiter == SPACES:
        return [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', line)]
    # Only names and counts matter here, and the csv module refuses very long cells.
    short = re.sub(rf'([^"{delimiter}]{{500}})[^"{delimiter}]+', r"\1", line)
    return [cell.strip() for cell in next(csv.reader([short], delimiter=delimiter), [])]


def _layout(lines: Sequence[str]) -> tuple[str, int]:
    """Return the delimiter that divides the most lines equally, and into how many fields."""
    layouts = []
    for delimiter in _FORMATS:
        widths = Counter(len(_fields(line, delimiter)) for line in lines)
        agreeing, width = max((n if width > 1 else 0, width) for width, n in widths.items())
        # Spaces also occur inside cells, so they count only where nothing else divides the lines.
        layouts.append((agreeing / 2 if delimiter == SPACES else agreeing, delimiter, width))
    score, delimiter, width = max(layouts, key=lambda layout: layout[0])
    return (delimiter, width) if score >= len(lines) / 4 else (",", 1)


def _header(rows: Sequence[list[str]], fitting: Sequence[int]) -> int | None:
    """Find the row of names. A title above it may have been padded to the same width."""
    fullest = max(sum(map(bool, rows[i])) for i in fitting)
    full = [i for i in fitting if sum(map(bool, rows[i])) > fullest / 2 or not rows[i][0]]
    for i in full[:20]:
        if any(map(is_known, rows[i])):
            return i
        if any(re.match(NUMBER, cell) for cell in rows[i]):
            break
    first = rows[full[0]]
    numbers = [cell for cell in first if re.match(NUMBER, cell)]
    is_counted = len(numbers) > 2 and numbers == [str(n) for n in range(len(numbers))]
    return full[0] if not numbers or is_counted else None


def _commented_header(file: File, above: Sequence[str], delimiter: str, width: int) -> list[str]:
    for line in reversed(above):
        names = _fields(line.lstrip("# "), delimiter)
        if len(names) == width:
            return names
    raise Unreadable(
        file.name, "The table has no header", f"Put a row of {width} column names above its rows."
    )


def _distinct(names: Sequence[str]) -> list[str]:
    distinct: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        distinct[name if name and name not in distinct else f"{name or 'unnamed'}_{number}"] = None
    return list(distinct)
