"""A LaTeX table of the few columns that fit on a page."""

from typing import BinaryIO

from skyglean.sky.export import Selection

HEADINGS = {
    "id": "ID",
    "ra_deg": "RA (deg)",
    "dec_deg": "Dec (deg)",
    "mjd_utc": "MJD (UTC)",
    "mag": "Magnitude",
    "label": "Label",
    "tags": "Tags",
    "known": "Known as",
}
DECIMALS = {"ra_deg": 6, "dec_deg": 6, "mjd_utc": 5, "mag": 2}

_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "#$%&_{}"},
        **{character: f"{{{character}}}" for character in "[]*"},  # A line break would take them.
        **dict.fromkeys(map(chr, [*range(32), *range(127, 160)]), " "),
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def write_latex(selection: Selection, stream: BinaryIO) -> None:
    table = selection.table
    names = [n for n in HEADINGS if n in table.column_names and table[n].null_count < len(table)]
    names = names or ["id"]
    lines = [
        r"\begin{tabular}{" + "".join("r" if name in DECIMALS else "l" for name in names) + "}",
        r"\hline",
        " & ".join(HEADINGS[name] for name in names) + r" \\",
        r"\hline",
    ]
    has_rescues = False
    for values in table.to_pylist():
        cells = [_cell(name, values[name]) for name in names]
        if values.get("outside_selection_function"):
            cells[0] += r"$^\dagger$"
            has_rescues = True
        lines.append(" & ".join(cells) + r" \\")
    lines.append(r"\hline")
    if has_rescues:
        note = r"$^\dagger$Rescued from the rejects, so outside the measured selection function."
        lines.append(rf"\multicolumn{{{len(names)}}}{{l}}{{{note}}} \\")
    stream.write("\n".join([*lines, r"\end{tabular}", ""]).encode())


def _cell(name: str, value: object) -> str:
    if value is None:
        return r"\ldots"
    return f"${value:.{DECIMALS[name]}f}$" if name in DECIMALS else str(value).translate(_ESCAPES)
