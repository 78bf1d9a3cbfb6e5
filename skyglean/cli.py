"""The `skyglean` command."""

import atexit
import gc
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from skyglean import __version__
from skyglean.commands import (
    accounts,
    backups,
    classifying,
    datasets,
    doctor,
    export,
    guiding,
    importing,
    inspect,
    predict,
    replay,
    rescue,
    search,
    serve,
)
from skyglean.sky.errors import InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

COMMANDS: dict[str, dict[str, Callable[..., None]]] = {
    "Vetting": {
        "demo": serve.demo,
        "serve": serve.serve,
        "list": datasets.list_datasets,
        "examples": guiding.examples,
        "features": guiding.features,
        "replay": replay.replay,
    },
    "Files": {
        "inspect": inspect.inspect,
        "import": importing.import_files,
        "labels": importing.import_labels,
        "export": export.export,
        "paper": export.paper,
    },
    "Real or bogus": {
        "implants": classifying.implants,
        "train": classifying.train,
        "cut": classifying.cut,
        "completeness": classifying.completeness,
    },
    "Moving objects": {
        "search": search.search,
        "rescue": rescue.rescue,
        "predict": predict.predict,
    },
    "Upkeep": {
        "backup": backups.backup,
        "restore": backups.restore,
        "doctor": doctor.doctor,
        "worker": serve.worker,
        "reset-password": accounts.reset_password,
    },
}
for _panel, _commands in COMMANDS.items():
    for _name, _command in _commands.items():
        app.command(_name, rich_help_panel=_panel)(_command)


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
    # Torch and its kin make a million objects as they load, and collecting those wastes seconds.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        app()
    except Exception as error:
        from skyglean.webapp.outages import explain

        if not (explain(error) or isinstance(error, InputError | OSError)):
            raise
        sys.exit(f"skyglean: {explain(error) or error}")
