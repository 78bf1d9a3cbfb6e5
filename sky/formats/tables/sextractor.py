"""SExtractor's ASCII_HEAD. Astropy reads the header, and Arrow the rows."""

import re
from functools import partial
from itertools import takewhile

from astropy.io import ascii

from skyglean.sky.formats.files import File
from skyglean.sky.formats.limits import check_columns
from skyglean.sky.formats.tables.cells import text_table
from skyglean.sky.formats.tables.splitting import SPACES, first_lines, split
from skyglean.sky.formats.tables.table import Request, Table


def open_sextractor(file: File, request: Request) -> Table:
    lines = [line.strip() for line in first_lines(file) if line.strip()]
    header = list(takewhile(lambda line: line.startswith("#"), lines))
    numbers = [int(found[1]) for line in header if (found := re.match(r"#\s*(\d+)\s", line))]
    widths = [len(row.split()) for row in lines[len(header) : len(header) + 1]]
    check_columns(file.name, max(numbers + widths))
    # The last column may be a vector, whose length only a row shows.
    sample = ascii.SExtractor().read(lines[: len(header) + 1])
    units = {name: str(sample[name].unit or "") for name in sample.colnames}
    cells = partial(split, file, sample.colnames, SPACES, 0)
    return text_table(file, "sextractor", cells, request, units)
