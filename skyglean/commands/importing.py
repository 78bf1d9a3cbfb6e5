"""`skyglean import` and `skyglean labels`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from skyglean.commands.reading import with_read_options
from skyglean.commands.session import DatasetName, Question, find_hunt, open_data_folder, run_here
from skyglean.sky.formats import ReadOptions


@with_read_options
def import_files(
    paths: Annotated[list[Path], typer.Argument(help="Files, folders or archives.")],
    name: Annotated[str, typer.Option(help="A new dataset, or one to add a batch to.")],
    options: ReadOptions,
    features: Annotated[
        list[str] | None,
        typer.Option(help="Such as morphology, byol or table, in place of the usual. Repeat it."),
    ] = None,
    backbone: Annotated[str, typer.Option(help="A timm model's name, or its folder.")] = "",
    reject_if: Annotated[
        str, typer.Option(help='Rows to send straight to the archive, such as "drb < 0.5".')
    ] = "",
    id_prefix: Annotated[str, typer.Option(help="Text to put before every id in this batch.")] = "",
) -> None:
    """Import candidates, embed them and rank them, ready to be vetted."""
    user = open_data_folder()

    from skyglean.sky.store.batch import remarks_path
    from skyglean.webapp.datasets.models import Batch
    from skyglean.webapp.datasets.orders import ImportOrder
    from skyglean.webapp.jobs.models import Lane

    if backbone and Path(backbone).is_dir():  # A later batch may come from another folder.
        backbone = str(Path(backbone).resolve())
    order = ImportOrder(
        name=name,
        paths=[str(path) for path in paths],
        reading=asdict(options),
        features=features or [],
        backbone=backbone,
        id_prefix=id_prefix,
        reject_if=reject_if,
    )
    job = order.submit(user, Lane.TERMINAL)
    run_here(job)

    batch = Batch.objects.get(pk=job.pk)
    dataset = batch.dataset
    print(f"Imported {batch.manifest.rows:,} candidates into {name}, now {len(dataset.store):,}.")
    for line in batch.manifest.account:
        print(f"    {line}")
    if batch.manifest.has_remarks:
        print(f"    Each is listed in {remarks_path(batch.folder)}")
    for cut in dataset.cuts.filter(created_at__gte=batch.created_at):
        print(f"    {cut.count:,} sent to the archive: {cut.reason}")
    print(dataset.notice or f"Ranked on: {', '.join(dataset.feature_sets)}.")
    print("To vet them, run: skyglean serve")


def import_labels(
    name: DatasetName,
    path: Annotated[Path, typer.Argument(metavar="FILE", help="A table of ids and labels.")],
    answers: Annotated[
        str, typer.Option(help='What the file\'s answers mean, if unclear: "Yes=5,No=0".')
    ] = "",
    id_column: Annotated[str | None, typer.Option(help="The column of ids.")] = None,
    label_column: Annotated[str | None, typer.Option(help="The column or Zooniverse task.")] = None,
    workflow: Annotated[str | None, typer.Option(help="Zooniverse's ID or ID:VERSION.")] = None,
    question: Question = None,
) -> None:
    """Add labels made in Astronomaly, AnomalyMatch, Zooniverse or a spreadsheet."""
    user = open_data_folder()

    from skyglean.webapp.hunts import earlier_labels
    from skyglean.workers.ranking import rerank

    hunt = find_hunt(name, question)
    options = ReadOptions(id_column=id_column, label_column=label_column, workflow=workflow)
    print(earlier_labels.import_labels(hunt, user, path, options, answers))
    rerank(hunt.pk)
