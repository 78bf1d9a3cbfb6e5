"""A PDF of stamps in rows, each above its id and label."""

from typing import BinaryIO

import numpy as np
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from skyglean.sky.errors import InputError
from skyglean.sky.export import Selection
from skyglean.sky.render import Look, main_panel, render

COLUMNS, ROWS = 6, 7
A4_INCHES = (8.27, 11.69)
MAX_STAMPS = 2000
CELL = (1.08, 1.3)  # In stamp widths.


def write_sheet(selection: Selection, stream: BinaryIO) -> None:
    count = len(selection.table)
    if not 0 < count <= MAX_STAMPS:
        raise InputError(
            f"A contact sheet holds from 1 to {MAX_STAMPS:,} stamps, and this would be {count:,}."
        )
    with PdfPages(stream) as document:
        for start in range(0, count, COLUMNS * ROWS):
            document.savefig(_page(selection, range(start, min(start + COLUMNS * ROWS, count))))


def _page(selection: Selection, indices: range) -> Figure:
    figure = Figure(A4_INCHES)
    axes = figure.add_axes((0.05, 0.04, 0.9, 0.92))
    for place, index in enumerate(indices):
        x, y = (place % COLUMNS) * CELL[0] + 0.5, (place // COLUMNS) * CELL[1] + 0.5
        if stamp := selection.stamp(index):
            picture = render(stamp, main_panel(stamp, Look()), Look())[0]
            across, down = np.divide(picture.size, 2 * max(picture.size))
            extent = (x - across, x + across, y + down, y - down)
            axes.imshow(picture, extent=extent, interpolation="none")

        (values,) = selection.table.slice(index, 1).to_pylist()
        caption = values["id"] + (f"\nlabel {values['label']}" if values.get("label") else "")
        if values.get("outside_selection_function"):
            caption += ", rescued"
        size = min(7, 135 / max(len(values["id"]), 1))
        axes.text(x, y + 0.54, caption, ha="center", va="top", size=size, parse_math=False)
    axes.set(xlim=(0, COLUMNS * CELL[0]), ylim=(ROWS * CELL[1], 0), aspect="equal")
    axes.set_axis_off()
    return figure
