"""`skyglean predict`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from skyglean.commands.session import check_output
from skyglean.sky.errors import InputError

_LISTED = 10


def predict(
    known: Annotated[
        Path,
        typer.Argument(exists=True, dir_okay=False, help="Detections: ADES, 80-column or CSV."),
    ],
    at: Annotated[
        Path,
        typer.Option(exists=True, dir_okay=False, help="Rows of object, mjd_utc and obscode."),
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="CSV. By default, standard output."),
    ] = None,
) -> None:
    """Predict where moving objects will be, from short arcs, with the area of the 99% region."""
    check_output(output, known, at)

    from skyglean.sky.astrometry.predictions import predictions
    from skyglean.sky.astrometry.reading import read_astrometry, read_known
    from skyglean.sky.export.spreadsheet import write_csv
    from skyglean.sky.formats.names import listed
    from skyglean.sky.store.files import replacing

    tracks = read_known(known)
    table = predictions(tracks, read_astrometry(at))
    failed = table.select(["object", "problem"]).drop_null().to_pylist()
    problems = list(
        dict.fromkeys(f"{row['object'] or at.name}: {row['problem']}" for row in failed)
    )
    if len(failed) == len(table):
        raise InputError("\n".join(problems[:_LISTED]))
    if output is None:
        write_csv(table, sys.stdout.buffer)
    else:
        with replacing(output) as stream:
            write_csv(table, stream)
    # A mistyped name would otherwise take a detection out of its arc unnoticed.
    if unused := sorted(set(tracks) - set(table["object"].to_pylist())):
        problems.insert(0, f"Known, but not among the targets: {listed(unused)}.")
    summary = f"Predicted {len(table) - len(failed):,} of {len(table):,} targets."
    print(*problems[:_LISTED], summary, sep="\n", file=sys.stderr)
