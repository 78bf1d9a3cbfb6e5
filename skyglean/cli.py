"""The `skyglean` command."""

import sys
from typing import Annotated

import typer

from skyglean import __version__
from skyglean.commands import datasets, export, importing, inspect, replay, serve
from skyglean.sky.errors import InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

app.command("demo")(serve.demo)
app.command("serve")(serve.serve)
app.command("import")(importing.import_files)
app.command("inspect")(inspect.inspect)
app.command("labels")(importing.import_labels)
app.command("list")(datasets.list_datasets)
app.command("export")(export.export)
app.command("replay")(replay.replay)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Vet astronomical image stamps in a browser. Data lives in the folder SKYGLEAN_HOME."""


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"skyglean: {error}")
