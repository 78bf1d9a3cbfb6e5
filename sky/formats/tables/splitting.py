"""Split the lines of a text table into cells, a block at a time."""

from collections.abc import Iterator, Sequence
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from skyglean.sky.formats.damage import Unreadable
from skyglean.sky.formats.files import File
from skyglean.sky.formats.limits import MAX_LINE_BYTES

SPACES = " "  # As a delimiter: any run of white space.
_BLOCK_BYTES = MAX_LINE_BYTES  # Arrow needs a whole line in one block.
_SAMPLE_CHARACTERS = 2**20


def first_lines(file: File) -> list[str]:
    with file.open_text() as stream:
        return [line.rstrip("\n") for line in stream.readlines(_SAMPLE_CHARACTERS)]


def split(file: File, names: Sequence[str], delimiter: str, skip: int) -> Iterator[pa.Table]:
    """Yield at least one batch of text cells, from below the first `skip` lines."""
    splitter = _split_spaced if delimiter == SPACES else _split_delimited
    batches = (batch for batch in splitter(file, names, delimiter, skip) if len(batch))
    yield next(batches, pa.schema([(name, pa.string()) for name in names]).empty_table())
    yield from batches


def _split_delimited(
    file: File, names: Sequence[str], delimiter: str, skip: int
) -> Iterator[pa.Table]:
    with file.open_text() as stream:
        if not any(line.strip() for line in islice(stream, skip, None)):
            return
    ragged, last = [], ""

    def judge(row: csv.InvalidRow) -> str:
        if row.text.startswith("#") or not row.text.strip(f" \t\x1a{delimiter}"):
            return "skip"
        ragged.append(_ragged(file, row.text, row.actual_columns, len(names)))
        return "error"

    try:
        for batch in csv.open_csv(
            file.path,
            csv.ReadOptions(
                column_names=names, skip_rows=skip, block_size=_BLOCK_BYTES, use_threads=False
            ),
            csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=judge
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ):
            last = batch.columns[-1][-1].as_py() if len(batch) else last
            yield pa.table(batch)
    except pa.ArrowInvalid:
        if ragged:
            raise ragged[0] from None
        raise
    # Arrow lets an open quote run to the end of the file, and take the rows below it for one cell.
    if len(swallowed := last.strip().splitlines()) > 1 and _ends_with(file, last):
        detail = f"It comes before {swallowed[0][:60]!r}."
        raise Unreadable(file.name, "A quotation mark is never closed", detail)


def _ends_with(file: File, cell: str) -> bool:
    """Tell whether a cell's text runs to the last byte, which leaves none for a closing quote."""
    written = ('"' + cell.replace('"', '""')).encode()
    with file.path.open("rb") as stream:
        stream.seek(max(file.path.stat().st_size - len(written), 0))
        return stream.read() == written


def _split_spaced(file: File, names: Sequence[str], _: str, skip: int) -> Iterator[pa.Table]:
    with file.open_text() as stream:
        next(islice(stream, skip, skip), None)
        while block := stream.readlines(_BLOCK_BYTES):
            lines = pc.utf8_trim_whitespace(pa.array(block, pa.string()))
            lines = lines.filter(pc.match_substring_regex(lines, "^[^#]"))
            rows = _words(lines)
            widths = pc.list_value_length(rows)
            if (row := pc.index(pc.equal(widths, len(names)), False).as_py()) >= 0:
                raise _ragged(file, lines[row].as_py(), widths[row].as_py(), len(names))
            yield pa.table([_unquoted(pc.list_element(rows, i)) for i in range(len(names))], names)


def _words(lines: pa.Array) -> pa.Array:
    if not pc.any(pc.match_substring(lines, '"')).as_py():
        return pc.utf8_split_whitespace(lines)
    marked = pc.replace_substring_regex(lines, r'("(?:[^"]|"")*"|\S+)\s*', "\\1\x1f")
    return pc.split_pattern(pc.utf8_rtrim(marked, "\x1f"), "\x1f")


def _unquoted(cells: pa.Array) -> pa.Array:
    quoted = pc.starts_with(cells, '"')
    if not pc.any(quoted).as_py():
        return cells
    inside = pc.replace_substring(pc.utf8_slice_codeunits(cells, 1, -1), '""', '"')
    return pc.if_else(quoted, inside, cells)


def _ragged(file: File, text: str, found: int, expected: int) -> Unreadable:
    start = text.partition("\n")[0].strip()
    with file.open_text() as stream:
        numbers = (number for number, line in enumerate(stream, 1) if line.strip() == start)
        place = next((f"{file.name}, line {number}" for number in numbers), file.name)
    return Unreadable(
        place,
        "A row does not fit the header",
        f"{start[:60]!r} has {found} fields, not {expected}. Is it cut short, or not a row?",
    )
