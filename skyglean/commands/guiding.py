"""`skyglean examples` and `skyglean features`."""

from pathlib import Path
from typing import Annotated

import typer

from skyglean.commands.session import (
    DatasetName,
    Question,
    find_dataset,
    find_hunt,
    open_data_folder,
    run_here,
)
from skyglean.sky.errors import InputError


def examples(
    name: DatasetName,
    paths: Annotated[list[Path] | None, typer.Argument(help="Stamps from elsewhere.")] = None,
    ids: Annotated[list[str] | None, typer.Option("--id", help="A candidate. Repeat it.")] = None,
    question: Question = None,
) -> None:
    """Start a hunt from a few examples of what you want."""
    if not (paths or ids):
        raise InputError("Give example stamps, or candidates with --id.")
    user = open_data_folder()

    from skyglean.webapp.hunts.examples import add_candidates, add_stamps
    from skyglean.webapp.jobs.models import Lane
    from skyglean.workers.ranking import rerank

    hunt = find_hunt(name, question)
    if ids:
        add_candidates(hunt, user, ids)
    if paths:
        run_here(add_stamps(hunt, user, paths, Lane.TERMINAL))
    rerank(hunt.pk)
    print(f"“{hunt}” now ranks by these examples too.")


def features(
    name: DatasetName,
    feature_set: Annotated[str, typer.Argument(metavar="SET", help="Such as byol or table.")],
) -> None:
    """Add a feature set to a dataset. If it is interrupted, run it again to go on."""
    user = open_data_folder()

    from skyglean.webapp.datasets.orders import request_features
    from skyglean.webapp.jobs.models import Lane

    run_here(request_features(find_dataset(name), feature_set, user, Lane.TERMINAL))
    print(f"Ranked on: {', '.join(find_dataset(name).feature_sets)}.")
