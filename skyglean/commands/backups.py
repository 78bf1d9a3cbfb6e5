"""`skyglean backup` and `skyglean restore`."""

from pathlib import Path
from typing import Annotated

import typer

from skyglean.commands.session import open_data_folder, progress_bar
from skyglean.sky.errors import InputError


def backup(
    path: Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False, help="A new zip file.")],
) -> None:
    """Copy every dataset, label and account into one file. People can go on vetting."""
    open_data_folder()
    from django.conf import settings

    from skyglean.webapp.backups.archives import back_up
    from skyglean.webapp.datasets.integrity import damaged_files
    from skyglean.webapp.datasets.models import Dataset

    # A mistyped SKYGLEAN_HOME must not pass for a backup, nor a bad one take a good one's place.
    if not Dataset.objects.exists():
        raise InputError(f"{settings.HOME} has no datasets to back up. Is SKYGLEAN_HOME right?")
    if path.exists():
        raise InputError(f"{path} exists. Give each backup a name of its own.")
    with progress_bar("Backing up") as report:
        back_up(path, report)
    print(f"Backed {settings.HOME} up to {path}.")
    if damaged := [file for each in Dataset.objects.all() for file in damaged_files(each)]:
        raise InputError(
            f"The backup has every label, but {damaged[0]} was damaged or missing. "
            "Keep your older backups, and run skyglean doctor."
        )


def restore(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="As skyglean backup wrote it.")],
) -> None:
    """Bring a backup back, into a data folder that has no datasets."""
    open_data_folder()
    from django.conf import settings

    from skyglean.webapp.backups import archives
    from skyglean.webapp.datasets.deleting import labels_in
    from skyglean.webapp.datasets.models import Dataset
    from skyglean.workers.ranking import rerank_dataset

    with progress_bar("Restoring") as report:
        archives.restore(path, report)
    for dataset in Dataset.objects.all():
        rerank_dataset(dataset)
        labels = labels_in(dataset.hunts.all())
        print(f"{dataset}: {len(dataset.store):,} candidates, {labels:,} labels")
    print(f"Restored to {settings.HOME}.")
