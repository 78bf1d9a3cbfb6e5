"""VOTables, in any of the encodings that keep the rows in the file."""

from xml.parsers import expat

from astropy.io import votable

from skyglean.sky.formats.damage import Unreadable
from skyglean.sky.formats.files import File
from skyglean.sky.formats.tables.table import Request, Table, from_astropy, in_memory

_FRAMES = {"eq_FK4": "fk4", "FK4": "fk4", "galactic": "galactic", "GALACTIC": "galactic"}


def open_votable(file: File, request: Request) -> Table:
    _refuse_references(file)
    with file.path.open("rb") as stream:
        document = votable.parse(stream, verify="ignore")
    tables = [each for each in document.iter_tables() if request.extension in (None, each.name)]
    if not tables:
        raise Unreadable(file.name, "The VOTable holds no such table")
    table = max(tables, key=lambda each: len(each.array))
    columns = table.to_table(use_names_over_ids=True)
    systems = {each.ID: each.system for each in document.iter_coosys()}
    fields = dict(zip(columns.colnames, table.fields, strict=True))
    return in_memory(
        file,
        "votable",
        from_astropy(columns),
        ucds={name: field.ucd or "" for name, field in fields.items()},
        frames={name: _FRAMES.get(systems.get(field.ref, "")) for name, field in fields.items()},
    )


def _refuse_references(file: File) -> None:
    """Astropy would fetch the address that a STREAM names, and expand entities without bound."""

    def refuse(*_: object) -> None:
        raise Unreadable(
            file.name,
            "The VOTable refers to data that it does not hold",
            "Save it as TABLEDATA or BINARY2, without entities.",
        )

    def check(tag: str, attributes: dict[str, str]) -> None:
        if tag.endswith("STREAM") and any(name.endswith("href") for name in attributes):
            refuse()

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EntityDeclHandler = check, refuse
    with file.path.open("rb") as stream:
        parser.ParseFile(stream)
