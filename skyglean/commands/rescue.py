"""`skyglean rescue`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from skyglean.commands.session import (
    DatasetName,
    Question,
    check_output,
    find_dataset,
    find_hunt,
    open_data_folder,
    run_here,
)
from skyglean.sky.errors import InputError


def rescue(
    name: DatasetName,
    known: Annotated[
        Path | None, typer.Option(help="Detections to search from: ADES, 80-column or a table.")
    ] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", help="A candidate of one object. Repeat it.")
    ] = None,
    also: Annotated[list[str] | None, typer.Option(help="Another dataset to search in.")] = None,
    confirm_below: Annotated[
        float, typer.Option(min=0, max=1, help="Confirm matches with a lower chance than this.")
    ] = 0,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the tracks: .psv or .obs80.")
    ] = None,
    submitter: Annotated[str, typer.Option(help="A name, for the headers of an ADES file.")] = "",
    aperture: Annotated[float, typer.Option(min=0, help="The telescope's, in metres.")] = 0,
    star_catalogue: Annotated[str, typer.Option(help="That of the WCS, such as Gaia3.")] = "UNK",
    as_json: Annotated[bool, typer.Option("--json", help="Print only JSON.")] = False,
    question: Question = None,
) -> None:
    """Search the archive along orbits. By default, link all accepted detections first."""
    if output and output.suffix not in (".psv", ".obs80"):
        raise InputError(f"{output}: give a file that ends .psv for ADES, or .obs80.")
    if bool(submitter) != bool(aperture):
        raise InputError("A submission's headers need both --submitter and --aperture.")
    check_output(output, known)
    user = open_data_folder()

    from skyglean.sky.astrometry.ades import Submitter
    from skyglean.webapp.jobs.models import Lane
    from skyglean.webapp.rescue import tracks
    from skyglean.webapp.rescue.confirming import confirm_likely
    from skyglean.webapp.rescue.reports import summaries, write_tracks

    hunt = find_hunt(name, question)
    others = [find_dataset(other) for other in dict.fromkeys(also or []) if other != name]
    chosen = hunt.tracks.order_by("number")
    if known or ids:
        made = tracks.from_file(hunt, known) if known else []
        made += [tracks.from_candidates(hunt, ids)] if ids else []
        chosen = chosen.filter(pk__in=[track.pk for track in made])
        tracks.outdate(chosen, others)
        run_here(tracks.request_search(hunt, user, Lane.TERMINAL))
    else:
        run_here(tracks.request_everything(hunt, user, others, Lane.TERMINAL))
    while confirm_likely(hunt, chosen.all(), confirm_below, user):
        run_here(tracks.request_search(hunt, user, Lane.TERMINAL))

    found = summaries(hunt, chosen.all())
    print(json.dumps({"tracks": found}) if as_json else "\n".join(map(_line, found)))
    if output:
        header = Submitter(submitter, aperture) if submitter else None
        text = write_tracks(
            hunt, chosen.filter(error=""), output.suffix[1:], header, star_catalogue
        )
        output.write_text(text, "utf-8")


def _line(summary: dict[str, Any]) -> str:
    start = f"{summary['track']}: {summary['detections']} detections"
    if summary["error"]:
        return f"{start}. {summary['error']}"
    parts = [f"{start} at {summary['distance_au'][1]:.1f} au"]
    parts += [f"rescued {name}" for name in summary["rescued"]]
    parts += [f"best match {m['id']}, chance {m['chance']:.2g}" for m in summary["matches"][:1]]
    return "; ".join(parts if len(parts) > 1 else [*parts, "no match"])
