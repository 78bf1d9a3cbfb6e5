"""Import a batch: read and check all of it, then embed it and make it part of a dataset.

A large batch of stamps joins in instalments, each at least as large as all before it, so that
vetting can start long before the last stamp is embedded.
"""

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from django.db import transaction

from skyglean.ml.features import STAMP_SETS
from skyglean.ml.features.embedding import SAMPLE_ROWS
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
from skyglean.webapp.datasets.locks import dataset_lock
from skyglean.webapp.datasets.models import Batch, Cut, Dataset, Role, batch_folder
from skyglean.webapp.datasets.orders import ImportOrder
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.hunts.rankings import request_rankings
from skyglean.webapp.hunts.schemes import usual_scheme
from skyglean.webapp.hunts.starting import start_hunt
from skyglean.webapp.jobs.models import Job
from skyglean.webapp.uploads.models import Upload
from skyglean.workers.embedding import choose_spaces, embed
from skyglean.workers.ranking import rerank_dataset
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
        if not Batch.objects.filter(pk=job.pk, shards=None).exists():
            dataset = order.existing(job.asker) or Dataset(name=order.name, **dataset_fields)
            try:
                Arrival(job, order, dataset, source, question).run(chunks, progress)
            except BaseException:
                if not Batch.objects.filter(pk=job.pk).exists():
                    shutil.rmtree(batch_folder(job.pk), ignore_errors=True)
                raise
    batch = Batch.objects.get(pk=job.pk)
    match_again(batch.dataset)
    done = progress.stage("Ranking")
    rerank_dataset(batch.dataset)
    done(1)
    return batch


@dataclass(frozen=True)
class Arrival:
    """One batch on its way into a dataset, which may not have been saved yet."""

    job: Job
    order: ImportOrder
    dataset: Dataset
    source: str
    question: str

    def run(self, chunks: Iterable[Chunk], progress: Progress) -> None:
        dataset, folder = self.dataset, batch_folder(self.job.pk)
        if not Batch.objects.filter(pk=self.job.pk).exists():
            self._write(chunks, folder)
        elif dataset.open_store().folders[-1] != folder:
            raise InputError(
                "Another batch was added while this one was stopped. "
                "Import its files again to add the rest."
            )
        batch = Store([folder])
        if dataset._state.adding:
            choose_spaces(dataset, batch, self.order, progress)
        is_slow = len(batch) > SAMPLE_ROWS and bool(set(dataset.feature_sets) & set(STAMP_SETS))

        def offer(shards: int) -> None:
            if is_slow and batch.starts[shards] >= max(2 * self._rows_joined(), 1):
                self._join(batch, shards)
                match_again(Dataset.objects.get(pk=dataset.pk))
                progress.fields["result_url"] = self._first_hunt().get_absolute_url()

        first_folder = folder if dataset._state.adding else dataset.open_store().folders[0]
        embed(self.job, batch, first_folder, dataset.feature_sets, progress, offer)
        self._join(batch, None)

    def _write(self, chunks: Iterable[Chunk], folder: Path) -> None:
        """Write and check the batch's files, which nothing refers to yet."""
        earlier = None if self.dataset._state.adding else self.dataset.open_store()
        # What an interrupted run wrote is good only if no other batch has landed since.
        basis = folder / f"after-{len(earlier) if earlier else 0}"
        if not (basis.exists() and Manifest.path(folder).exists()):
            shutil.rmtree(folder, ignore_errors=True)
            write_batch(_prefixed(chunks, self.order.id_prefix), folder, earlier)
            basis.touch()
        manifest = Manifest.load(folder)
        if not manifest.rows and not manifest.already_present:
            account = ["There are no candidates to import", *manifest.account]
            raise InputError("; ".join(account) + ".")
        if not manifest.rows:
            return
        batch = Store([folder])
        if self.order.reject_if:
            Condition.parse(self.order.reject_if).holds(batch.catalogue)
        if earlier and earlier.channels and not set(earlier.channels) & set(batch.channels):
            raise InputError(
                f"The stamps of {self.dataset} have the channels "
                f"{', '.join(earlier.channels[:6])}, and this batch has "
                f"{', '.join(batch.channels[:6]) or 'no stamps'}. Import it under another name."
            )

    def _rows_joined(self) -> int:
        return sum(batch.rows for batch in Batch.objects.filter(pk=self.job.pk))

    def _first_hunt(self) -> Hunt:
        return self.dataset.hunts.earliest("created_at")

    def _join(self, batch: Store, shards: int | None) -> None:
        """Make so many of the batch's shards, or all, part of the dataset."""
        dataset, start = self.dataset, self._rows_joined()
        stop = sum(batch.sizes[:shards])
        with transaction.atomic():
            if is_new := dataset._state.adding:
                dataset.save()
                dataset.memberships.create(user=self.job.asker, role=Role.OWNER)
            dataset.lock()
            first_row = len(dataset.open_store()) - start
            fields = {"first_row": first_row, "source": self.source, "shards": shards}
            dataset.batches.update_or_create(id=self.job.pk, defaults=fields)
            if self.order.reject_if and stop > start:
                self._cut_upstream_rejects(batch.catalogue[start:stop], first_row + start)
            if is_new:
                start_hunt(dataset, scheme=usual_scheme(batch), question=self.question)
            elif stop > start:
                request_rankings(dataset)

    def _cut_upstream_rejects(self, catalogue: pa.Table, first_row: int) -> None:
        test = Condition.parse(self.order.reject_if)
        rows = np.flatnonzero(test.holds(catalogue))
        values = test.column_in(catalogue).take(rows)
        scores = values.to_numpy() if is_number(values.type) else np.full(len(rows), np.nan)
        if len(rows):
            rows, scores = first_row + rows, scores.astype(float)
            make_cut(self.dataset, self.job.asker, Cut.Kind.UPSTREAM, str(test), rows, scores)


def _prefixed(chunks: Iterable[Chunk], prefix: str) -> Iterator[Chunk]:
    for chunk in chunks:
        table = chunk.catalogue
        ids = pc.binary_join_element_wise(prefix, table["id"], "")
        yield replace(chunk, catalogue=table.set_column(table.column_names.index("id"), "id", ids))
