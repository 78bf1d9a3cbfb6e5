"""`skyglean search`: shift and stack a user's own difference images."""

from pathlib import Path
from typing import Annotated

import typer

from skyglean.commands.session import progress_bars
from skyglean.sky.errors import InputError

HDF5_SUFFIXES = (".hdf5", ".h5")
USUAL_OUTPUT = Path("results.hdf5")


def search(
    images: Annotated[
        list[Path], typer.Argument(help="Registered FITS difference images, one exposure in each.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The HDF5 table. By default, a new results.hdf5."),
    ] = None,
    rates: Annotated[
        tuple[float, float], typer.Option(help="The slowest and fastest motion, in arcsec/h.")
    ] = (1.0, 5.0),
    angle: Annotated[
        float, typer.Option(help="The direction of motion, in degrees from north through east.")
    ] = 270.0,
    spread: Annotated[
        float, typer.Option(min=0, max=180, help="Degrees to search on each side of --angle.")
    ] = 45.0,
    fwhm: Annotated[float, typer.Option(min=1, max=20, help="The PSF's FWHM in pixels.")] = 3.0,
    min_snr: Annotated[float, typer.Option(min=3, help="The lowest S/N to report.")] = 6.0,
    reverse: Annotated[
        bool, typer.Option("--reverse", help="Search the opposite way, for sure negatives.")
    ] = False,
) -> None:
    """Find faint moving objects in a stack of images, for `skyglean import` to read."""
    if output is None and USUAL_OUTPUT.exists():
        raise InputError(f"{USUAL_OUTPUT} holds an earlier search. Name another with --output.")
    output = output or USUAL_OUTPUT
    if output.suffix not in HDF5_SUFFIXES or not output.parent.is_dir():
        raise InputError(f"{output}: --output must be an .hdf5 file in a folder that exists.")
    if reverse and spread >= 90:
        raise InputError("With --reverse, --spread must be under 90, or real objects turn up too.")

    from skyglean.ml.search.velocities import Motions
    from skyglean.sky.stacks.reading import read_stack
    from skyglean.workers.stack_search import search_stack

    motions = Motions(*rates, angle, spread)
    stack = read_stack(images, fwhm)
    with progress_bars() as bars:
        task = bars.add_task("Shifting and stacking")
        findings = search_stack(
            stack,
            motions,
            min_snr=min_snr,
            reverse=reverse,
            progress=lambda done, total: bars.update(task, completed=done, total=total),
        )
    findings.write_kbmod(output)
    typer.echo(f"Wrote {len(findings):,} candidates to {output}.")
