"""VOTables, in any of the encodings that keep the rows in the file."""

import math
import re
from xml.parsers import expat

from astropy.io import votable

from skyglean.sky.formats.damage import Unreadable
from skyglean.sky.formats.files import File
from skyglean.sky.formats.limits import check_columns, check_row
from skyglean.sky.formats.tables.table import Request, Table, from_astropy, in_memory

_FRAMES = {"eq_fk4": "fk4", "fk4": "fk4", "eq_fk5": "fk5", "fk5": "fk5", "galactic": "galactic"}


def open_votable(file: File, request: Request) -> Table:
    file.check_whole()
    _check_elements(file)
    with file.path.open("rb") as stream:
        document = votable.parse(stream, verify="ignore")
    tables = [each for each in document.iter_tables() if request.extension in (None, each.name)]
    if not tables:
        raise Unreadable(file.name, "The VOTable holds no such table")
    table = max(tables, key=lambda each: len(each.array))
    columns = table.to_table(use_names_over_ids=True)
    systems = {each.ID: _frame(each) for each in document.iter_coosys()}
    fields = dict(zip(columns.colnames, table.fields, strict=True))
    return in_memory(
        file,
        "votable",
        from_astropy(columns),
        ucds={name: field.ucd or "" for name, field in fields.items()},
        frames={name: systems.get(field.ref, {}) for name, field in fields.items()},
    )


def _frame(system: votable.tree.CooSys) -> dict[str, str | None]:
    frame = _FRAMES.get(str(system.system).lower())
    is_j2000 = frame == "fk5" and float((system.equinox or "2000").lstrip("BJ")) == 2000
    return {"frame": "icrs" if is_j2000 else frame, "equinox": system.equinox}


def _check_elements(file: File) -> None:
    """Astropy would fetch what a STREAM names, expand entities, and allocate any declared size."""
    widths: list[int] = []
    rows = declared_rows = 0

    def refuse(*_: object) -> None:
        raise Unreadable(
            file.name,
            "The VOTable refers to data that it does not hold",
            "Save it as TABLEDATA or BINARY2, without entities.",
        )

    def check(tag: str, attributes: dict[str, str]) -> None:
        nonlocal rows, declared_rows
        if tag.endswith("STREAM") and any(name.endswith("href") for name in attributes):
            refuse()
        name = tag.rpartition(":")[2]
        if name == "TABLE":
            declared_rows += int(attributes.get("nrows", 0))
        elif name in ("FIELD", "PARAM"):
            lengths = re.findall(r"\d+(?![\d*])", attributes.get("arraysize", ""))
            widths.append(math.prod(map(int, lengths)))
        rows += name == "TR"

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EntityDeclHandler = check, refuse
    with file.path.open("rb") as stream:
        parser.ParseFile(stream)
    check_columns(file.name, len(widths))
    check_row(file.name, 8 * sum(widths))
    file.check_declared(8 * sum(widths) * max(rows, declared_rows))
