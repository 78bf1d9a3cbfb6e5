"""Import a batch: read it, embed it, and only then make it part of a dataset."""

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
from django.contrib.auth.models import User
from django.db import transaction

from skyglean.sky.candidates import Chunk
from skyglean.sky.conditions import Condition
from skyglean.sky.errors import InputError
from skyglean.sky.formats import ReadOptions, read
from skyglean.sky.store.batch import Manifest
from skyglean.sky.store.columns import is_number
from skyglean.sky.store.dataset import Store
from skyglean.sky.store.writer import write_batch
from skyglean.webapp.classifiers.implants import match_again
from skyglean.webapp.datasets.cuts import make_cut
from skyglean.webapp.datasets.models import Batch, Cut, Dataset, Role, batch_folder
from skyglean.webapp.datasets.orders import ImportOrder
from skyglean.webapp.hunts.rankings import request_ranking
from skyglean.webapp.hunts.schemes import usual_scheme
from skyglean.webapp.hunts.starting import start_hunt
from skyglean.webapp.jobs.models import Job
from skyglean.webapp.uploads.models import Upload
from skyglean.workers.embedding import dataset_lock, embed_further_batch, embed_new_dataset
from skyglean.workers.ranking import rerank
from skyglean.workers.runner import Progress


def import_files(job: Job, progress: Progress) -> str:
    order = ImportOrder(**job.arguments)
    paths = [Path(path) for path in order.paths]
    chunks = read(paths, ReadOptions(**order.reading), progress.stage("Reading"))
    names = ", ".join(path.name for path in paths[:3])
    source = f"{names} and {len(paths) - 3:,} more" if len(paths) > 3 else names
    batch = import_chunks(job, order, chunks, progress, source=source)

    for upload in Upload.objects.filter(pk=order.upload):
        upload.discard()
    # Show the account of the rows if there is anything to account for.
    first_hunt = batch.dataset.hunts.earliest("created_at")
    return (batch.dataset if batch.manifest.account else first_hunt).get_absolute_url()


def import_chunks(
    job: Job,
    order: ImportOrder,
    chunks: Iterable[Chunk],
    progress: Progress,
    *,
    source: str,
    question: str = "",
    **dataset_fields: object,
) -> Batch:
    """Add a batch named after the job. A job that is run again goes on from where it stopped."""
    # Two batches that were checked against the same earlier ones could repeat an id.
    with dataset_lock(order.name):
        if not Batch.objects.filter(pk=job.pk).exists():
            dataset = order.existing(job.asker) or Dataset(name=order.name, **dataset_fields)
            try:
                _prepare(dataset, order, chunks, batch_folder(job.pk), progress)
                _attach(dataset, order, job, source, question)
            except BaseException:
                if not Batch.objects.filter(pk=job.pk).exists():
                    shutil.rmtree(batch_folder(job.pk), ignore_errors=True)
                raise

    batch = Batch.objects.get(pk=job.pk)
    match_again(batch.dataset)
    done = progress.stage("Ranking")
    for hunt in batch.dataset.hunts.all():
        rerank(hunt.pk)
    done(1)
    return batch


def _prepare(
    dataset: Dataset, order: ImportOrder, chunks: Iterable[Chunk], folder: Path, progress: Progress
) -> None:
    """Write the batch's files, which nothing refers to yet."""
    earlier = None if dataset._state.adding else Store(dataset.batch_folders())
    # What an interrupted run wrote is good only if no other batch has landed since.
    basis = folder / f"after-{len(earlier.folders) if earlier else 0}"
    if not (basis.exists() and Manifest.path(folder).exists()):
        shutil.rmtree(folder, ignore_errors=True)
        write_batch(_prefixed(chunks, order.id_prefix), folder, earlier)
        basis.touch()

    manifest = Manifest.load(folder)
    if not manifest.rows and not manifest.already_present:
        raise InputError("; ".join(["There are no candidates to import", *manifest.account]) + ".")
    if not manifest.rows:
        return
    batch = Store([folder])
    if order.reject_if:
        Condition.parse(order.reject_if).holds(batch.catalogue)  # Fail before the slow part.
    if earlier:
        embed_further_batch(dataset, earlier, batch, progress)
    else:
        embed_new_dataset(dataset, batch, order, progress)


@transaction.atomic
def _attach(dataset: Dataset, order: ImportOrder, job: Job, source: str, question: str) -> None:
    is_new = dataset._state.adding
    first_row = 0 if is_new else len(Store(dataset.batch_folders()))
    dataset.save()
    batch = Store([dataset.batches.create(id=job.pk, first_row=first_row, source=source).folder])
    if order.reject_if and len(batch):
        _cut_upstream_rejects(
            dataset, job.asker, batch, first_row, Condition.parse(order.reject_if)
        )
    if is_new:
        dataset.memberships.create(user=job.asker, role=Role.OWNER)
        start_hunt(dataset, scheme=usual_scheme(batch), question=question)
    elif len(batch):
        for hunt in dataset.hunts.all():
            request_ranking(hunt)


def _cut_upstream_rejects(
    dataset: Dataset, user: User, batch: Store, first_row: int, test: Condition
) -> None:
    rows = np.flatnonzero(test.holds(batch.catalogue))
    values = test.column_in(batch.catalogue).take(rows)
    scores = values.to_numpy() if is_number(values.type) else np.full(len(rows), np.nan)
    if len(rows):
        make_cut(
            dataset, user, Cut.Kind.UPSTREAM, str(test), first_row + rows, scores.astype(float)
        )


def _prefixed(chunks: Iterable[Chunk], prefix: str) -> Iterator[Chunk]:
    for chunk in chunks:
        table = chunk.catalogue
        ids = pc.binary_join_element_wise(prefix, table["id"], "")
        yield replace(chunk, catalogue=table.set_column(table.column_names.index("id"), "id", ids))
