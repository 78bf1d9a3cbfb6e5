"""Score a dataset with a real-or-bogus model."""

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from django.conf import settings
from django.urls import reverse
from numpy.typing import NDArray

from skyglean.ml.realbogus.scoring import score
from skyglean.sky.stamps import Stamp
from skyglean.sky.store import columns
from skyglean.sky.store.dataset import Store
from skyglean.sky.store.files import read_arrow, write_arrow
from skyglean.webapp.classifiers.models import Classifier
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.jobs.models import Job
from skyglean.workers.runner import Progress
from skyglean.workers.sharing import Report, Shared


class StampsOf(Sequence[Stamp | None]):
    """Some rows' stamps, read only as they are asked for."""

    def __init__(self, store: Store, rows: NDArray[np.int64]) -> None:
        self._store, self._rows = store, rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        return self._store.stamp(self._rows[index])


@dataclass(frozen=True)
class Scoring(Shared):
    kind = "score-shard"
    classifier: str
    dataset: str
    first_shard: int
    shard_count: int

    @property
    def sizes(self) -> Sequence[int]:
        return self._store.sizes[self.first_shard : self.shard_count]

    @property
    def folder(self) -> Path:
        return settings.HOME / "scoring" / self.name

    def path(self, number: int) -> Path:
        return self.folder / f"{self.first_shard + number}.arrow"

    def is_done(self, number: int) -> bool:
        return self.path(number).exists()

    def do(self, number: int, report: Report) -> None:
        model, store = Classifier(pk=self.classifier).model, self._store
        rows = store.rows_in(self.first_shard + number)
        table = store.catalogue.slice(rows[0], len(rows))
        features = {each.name: columns.numbers(table, each.name) for each in model.encoder.features}
        scores = score(
            model, StampsOf(store, rows), features, progress=lambda n, of: report(n / of)
        )
        write_arrow(pa.table(vars(scores)), self.path(number))

    @cached_property
    def _store(self) -> Store:
        return Dataset.objects.get(pk=self.dataset).store


def score_dataset(job: Job, progress: Progress) -> str:
    classifier = Classifier.objects.get(pk=job.arguments["classifier"])
    score_the_rest(job, classifier, [read_arrow(classifier.scores_path)], progress)
    return reverse("classifier", args=[classifier.hunt_id, classifier.number])


def score_one_shard(job: Job, progress: Progress) -> str:
    Scoring(**job.arguments).help()
    return ""


def score_the_rest(
    job: Job, classifier: Classifier, known: list[pa.Table], progress: Progress
) -> None:
    """Store the `known` scores, followed by those of the shards that they lack."""
    dataset = classifier.hunt.dataset
    # A job that is run again may train another model, which must not inherit these scores.
    name = f"{job.pk}-{hashlib.sha256(classifier.path.read_bytes()).hexdigest()[:12]}"
    first = int(dataset.store.starts.searchsorted(sum(map(len, known))))
    work = Scoring(name, classifier.pk, dataset.pk, first, len(dataset.store.shards))
    work.lead(job, progress.stage("Scoring"))
    fresh = [read_arrow(work.path(number)) for number in range(len(work.sizes))]
    write_arrow(pa.concat_tables(known + fresh), classifier.scores_path)
    shutil.rmtree(work.folder, ignore_errors=True)
