"""`skyglean export`."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from skyglean.commands.session import DatasetName, Question, find_hunt, open_data_folder
from skyglean.sky.errors import InputError
from skyglean.sky.export import WRITERS, Writer


def export(
    name: DatasetName,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="By default, standard output."),
    ] = None,
    select: Annotated[str, typer.Option(help="all, labelled, finds, accepted or archive.")] = "all",
    top: Annotated[int | None, typer.Option(min=1, help="Only the first so many.")] = None,
    format_name: Annotated[
        str | None,
        typer.Option("--format", help=f"{', '.join(WRITERS)}. By default, from the file's name."),
    ] = None,
    question: Question = None,
) -> None:
    """Write candidates with their positions, labels and scores, the best first."""
    writer = _writer(format_name, output)
    open_data_folder()

    from skyglean.sky.store.files import replacing
    from skyglean.webapp.exports import selections

    selection = selections.select(find_hunt(name, question), select, top)
    if output is None:
        with tempfile.TemporaryFile() as draft:  # Some writers seek, which a pipe cannot.
            writer.write(selection, draft)
            draft.seek(0)
            shutil.copyfileobj(draft, sys.stdout.buffer)
        return
    with replacing(output) as stream:
        writer.write(selection, stream)
    print(f"Wrote {len(selection.table):,} candidates to {output}.", file=sys.stderr)


def _writer(format_name: str | None, output: Path | None) -> Writer:
    wanted = (format_name or (output.suffix if output else "csv")).lower()
    for name, writer in WRITERS.items():
        if wanted in (name, writer.suffix, f".{name}"):
            return writer
    raise InputError(f"Choose a format with --format: {', '.join(WRITERS)}.")


def paper(
    name: DatasetName,
    output: Annotated[Path, typer.Option("--output", "-o", dir_okay=False, help="A zip file.")],
    question: Question = None,
) -> None:
    """Write what a paper needs: the finds, funnel, curves, label history and methods."""
    open_data_folder()

    from skyglean.sky.store.files import replacing
    from skyglean.webapp.exports.paper import write_bundle

    hunt = find_hunt(name, question)
    with replacing(output) as stream:
        write_bundle(hunt, stream)
