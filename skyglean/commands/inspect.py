"""`skyglean inspect`: show what some files are taken to be, and store nothing."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skyglean.commands.reading import with_read_options
from skyglean.sky import formats
from skyglean.sky.formats import ReadOptions

if TYPE_CHECKING:
    from skyglean.sky.formats import Preview

_SHOWN_COLUMNS = 12


@with_read_options
def inspect(
    paths: Annotated[list[Path], typer.Argument(help="Files, folders or archives.")],
    options: ReadOptions,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show what an import would make of some files, without storing anything."""
    preview = formats.inspect(paths, options)
    if as_json:
        facts = asdict(replace(preview, stamps={}))
        del facts["stamps"]
        typer.echo(json.dumps(facts, indent=2))
        return
    for heading, text in _lines(preview):
        typer.echo(f"{heading:<12}{text}")


def _lines(preview: "Preview") -> Iterator[tuple[str, str]]:
    yield "Format", preview.format
    if not preview.rows:
        yield "Rows", "no candidates"
        return
    yield "Rows", f"{'about ' * preview.is_estimate}{preview.rows:,}"
    first = {name: value for name, value in asdict(preview.first).items() if value is not None}
    yield "First", ", ".join(f"{name} {value}" for name, value in first.items())
    if preview.stamp_size:
        height, width = preview.stamp_size
        yield "Stamps", f"{width} × {height} pixels: {', '.join(preview.channels)}"
    if roles := [f"{each.name} from {each.source}" for each in preview.columns if each.source]:
        yield "Roles", ", ".join(roles)
    names = [f"{each.name} [{each.unit}]" if each.unit else each.name for each in preview.columns]
    more = f" and {len(names) - _SHOWN_COLUMNS} more" if len(names) > _SHOWN_COLUMNS else ""
    yield "Columns", ", ".join(names[:_SHOWN_COLUMNS]) + more
    for heading, tallies in (("Skipped", preview.skipped), ("Amended", preview.amended)):
        for tally in tallies:
            yield heading, f"{tally.count:,} × {tally.reason} (first at {tally.first_place})"
    if preview.rows_read < preview.rows:
        yield "Checked", f"the first {preview.rows_read:,} rows"
