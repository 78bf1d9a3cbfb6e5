"""Give types to the cells of a text table, whichever way its numbers were written."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from skyglean.sky.candidates import Remark
from skyglean.sky.formats.damage import Unreadable
from skyglean.sky.formats.files import File
from skyglean.sky.formats.names import bracketed
from skyglean.sky.formats.tables.table import Request, Table, with_units

NUMBER = r"^[-+−]?(\d[\d.,]*|[.,]\d+)([eEdD][-+−]?\d+)?$"

_BLANKS = ("", "na", "n/a", "#n/a", "NaN", "null", "none", "indef", "-", "--", "–", "—", "?")
_MISSING = pa.array(
    [case(word) for word in _BLANKS for case in (str, str.lower, str.upper, str.title)]
)
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
_NULL, _BOOL, _INT, _FLOAT, _TEXT = pa.null(), pa.bool_(), pa.int64(), pa.float64(), pa.string()


def text_table(
    file: File,
    format: str,
    cells: Callable[[], Iterator[pa.Table]],
    request: Request,
    units: Mapping[str, str] | None = None,
    likely_decimal: str | None = None,
) -> Table:
    """Type a table of text cells. A first pass reads them all, since the last row may be odd."""
    types: dict[str, pa.DataType] = {}
    filled: set[str] = set()
    remarks, rows, decimal = [], 0, request.decimal
    skipped = []
    for batch, has_total in _without_total(cells()):
        measured = [name for name in batch.column_names if not request.is_text(name)]
        decimal = decimal or _decimal_mark(file, batch.select(measured)[:200], likely_decimal)
        for name in measured:
            before = types.get(name, _NULL)
            types[name] = _widened(before, without_missing(batch[name]), decimal)
            if types[name] == _TEXT != before and (row := _stray_word(batch[name])) is not None:
                place = f"{file.name}, row {rows + row + 1}, column {name}"
                remarks.append(Remark(place, "Not a number, so its whole column is kept as text"))
        filled |= {name for name in batch.column_names if batch[name].null_count < len(batch)}
        rows += len(batch)
        if has_total:
            skipped.append(Remark(f"{file.name}, row {rows + 1}", "A row of totals"))

    def read() -> Iterator[pa.Table]:
        for batch, _ in _without_total(cells()):
            # A spreadsheet saves the empty columns around a table too.
            names = [n for n in batch.column_names if n in filled or not n.startswith("unnamed_")]
            typed = {name: _convert(batch[name], types.get(name, _TEXT), decimal) for name in names}
            yield with_units(pa.table(typed), units or {name: bracketed(name) for name in names})

    return Table(file, format, rows, read, remarks=remarks, skipped=skipped)


def without_missing(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(cells, _MISSING), None, cells)


def _without_total(cells: Iterator[pa.Table]) -> Iterator[tuple[pa.Table, bool]]:
    """Yield tidy batches, each with whether it has lost a last row that only sums the others."""
    batch = _tidy(next(cells))
    for following in filter(len, map(_tidy, cells)):
        yield batch, False
        batch = following
    words = (column[-1].as_py() for column in batch.columns)
    has_total = bool(len(batch) and _TOTAL.fullmatch(next(filter(None, words))))
    yield batch[: len(batch) - has_total], has_total


def _tidy(batch: pa.Table) -> pa.Table:
    """Trim the cells, make the empty ones null, and drop the rows that have no others."""
    columns, filled = [], pa.repeat(False, len(batch))
    for column in map(pc.utf8_trim_whitespace, batch.columns):
        columns.append(pc.if_else(pc.equal(column, ""), None, column))
        filled = pc.or_(filled, columns[-1].is_valid())
    return pa.table(columns, names=batch.column_names).filter(filled)


def _decimal_mark(file: File, sample: pa.Table, likely: str | None) -> str:
    """Decide from the numbers that can be read in one way only: 1,234 is not among them."""
    cells = pa.chunked_array([each for column in sample.columns for each in column.chunks], _TEXT)
    cells = cells.filter(pc.match_substring_regex(cells, NUMBER))
    unsure = pc.match_substring_regex(cells, r"^[-+−]?[1-9]\d{0,2}[.,]\d{3}$")
    sure = cells.filter(pc.invert(unsure))
    points = _count(sure, r"^[^.]*\.[^.,]*$") + _count(sure, r",\d{3},")
    commas = _count(sure, r"^[^,]*,[^.,]*$") + _count(sure, r"\.\d{3}\.")
    if points or commas:
        return "," if commas > points else "."
    doubtful = cells.filter(pc.and_(unsure, pc.match_substring(cells, ",")))
    if len(doubtful) and not likely:
        raise Unreadable(
            file.name,
            "A comma in a number may mark decimals or thousands",
            f"Say how to read {doubtful[0]} with --decimal.",
        )
    return likely if likely and len(doubtful) else "."


def _count(cells: pa.ChunkedArray, pattern: str) -> int:
    return pc.sum(pc.match_substring_regex(cells, pattern), min_count=0).as_py()


def _widened(before: pa.DataType, cells: pa.ChunkedArray, decimal: str) -> pa.DataType:
    """Return the narrowest type that holds the earlier cells and these, with nothing lost."""
    cells = cells.drop_null()
    if not len(cells):
        return before
    wider = {_NULL: (_INT, _FLOAT, _BOOL), _INT: (_INT, _FLOAT), _TEXT: ()}.get(before, (before,))
    for candidate in wider:
        with suppress(pa.ArrowInvalid):
            _convert(cells[:20], candidate, decimal)  # A cast is slow to fail, so fail on a few.
            _convert(cells, candidate, decimal)
            is_code = candidate == _INT and _count(cells, r"^0[\dxX]")
            is_long = candidate == _FLOAT != before and _count(cells, r"^\d{19,}$")
            return _TEXT if is_code or is_long else candidate
    return _TEXT


def _convert(cells: pa.ChunkedArray, to: pa.DataType, decimal: str | None) -> pa.ChunkedArray:
    if to == _TEXT:
        return cells
    cells = without_missing(cells)
    if to == _BOOL:
        return cells.cast(_BOOL)
    to = _FLOAT if to == _NULL else to
    if decimal == ".":
        with suppress(pa.ArrowInvalid):
            return cells.cast(to)
    mark, other = (",", ".") if decimal == "," else (r"\.", ",")
    group = rf"[{other}'\pZ]"  # Between thousands: the other mark, an apostrophe or any space.
    grouped = pc.match_substring_regex(cells, rf"^[-+−]?[1-9]\d{{0,2}}({group}\d{{3}})+({mark}|$)")
    cells = pc.if_else(grouped, pc.replace_substring_regex(cells, group, ""), cells)
    for written, plain in (("−", "-"), (r"^\+", ""), (mark, "."), (r"[dD]([-+])", r"e\1")):
        cells = pc.replace_substring_regex(cells, written, plain)
    return cells.cast(to)


def _stray_word(cells: pa.ChunkedArray) -> int | None:
    """Find the first cell that is not a number, in a column where most are."""
    is_number = pc.match_substring_regex(without_missing(cells), NUMBER)
    row = pc.index(is_number, False).as_py()
    return row if row >= 0 and pc.mean(is_number).as_py() > 0.5 else None
