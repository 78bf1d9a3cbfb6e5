"""CSV, TSV and columns set apart by spaces, as people and programs such as PyBDSF save them."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial

from skyglean.sky.formats.damage import Unreadable
from skyglean.sky.formats.files import File
from skyglean.sky.formats.limits import check_columns
from skyglean.sky.formats.names import is_known
from skyglean.sky.formats.tables.cells import NUMBER, text_table
from skyglean.sky.formats.tables.splitting import SPACES, first_lines, split
from skyglean.sky.formats.tables.table import Request, Table, parse_unit

_FORMATS = {"\t": "tsv", ";": "csv", "|": "csv", ",": "csv", SPACES: "text"}
_SAMPLE_LINES = 200
_RULE = re.compile(r"(?=.*[-=]{3})[-=\s,;|+]*")  # VizieR and others draw one under the header.


def open_delimited(file: File, request: Request) -> Table:
    lines = first_lines(file)
    body = [i for i, line in enumerate(lines) if re.match(r"(?!\s*#).*\w", line)][:_SAMPLE_LINES]
    if not body:
        raise Unreadable(file.name, "The file holds no table")
    delimiter, width = _layout([lines[i] for i in body])
    check_columns(file.name, width)
    rows = [_fields(line, delimiter) for line in lines[: body[-1] + 1]]
    fitting = [i for i in body if len(rows[i]) == width]
    if not fitting:
        raise Unreadable(file.name, "No delimiter divides its lines into equal rows")
    header = _header(rows, fitting)
    if header is not None:
        names, skip = rows[header], header + 1
    else:
        names, skip = _commented_header(file, lines[: fitting[0]], delimiter, width), fitting[0]
    names, units = _distinct(names), None
    below = [*lines[skip : skip + 2], "", ""]
    if _RULE.fullmatch(below[1]) or _is_units(*(_fields(line, delimiter) for line in below[:2])):
        written = (cell.strip("[]()") for cell in _fields(below[0], delimiter))
        units, skip = dict(zip(names, written, strict=False)), skip + 1
    skip += any(map(_RULE.fullmatch, below[:2]))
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


def _is_units(row: Sequence[str], next_row: Sequence[str]) -> bool:
    """Tell a row of units, under the names, from a first row that lacks its numbers."""
    words = [cell.strip("[]()") for cell in row if cell]
    is_above_number = any(a and re.match(NUMBER, b) for a, b in zip(row, next_row, strict=False))
    are_units = all(word == "-" or (word[:1].isalpha() and parse_unit(word)) for word in words)
    return is_above_number and are_units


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
        free = name or f"unnamed_{number}"
        while free in distinct:
            free += f"_{number}"
        distinct[free] = None
    return list(distinct)
