"""Train a hunt's real-or-bogus model, and score a dataset with it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from django.db import transaction
from django.urls import reverse
from numpy.typing import NDArray

from skyglean.ml.rankers.base import FIND_SCORE
from skyglean.ml.realbogus.model import Model
from skyglean.ml.realbogus.recipe import Recipe, Truth
from skyglean.ml.realbogus.scoring import score
from skyglean.ml.realbogus.thresholds import Scores
from skyglean.ml.realbogus.training import train
from skyglean.sky.stamps import Stamp
from skyglean.sky.store.dataset import Store
from skyglean.sky.store.files import write_arrow
from skyglean.webapp.classifiers.models import Classifier
from skyglean.webapp.classifiers.orders import TrainingOrder
from skyglean.webapp.datasets.implants import WITHHELD, draws
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.explore.repeats import OBJECT_COLUMNS, numbered
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.jobs.models import Job
from skyglean.workers.runner import Progress

SAME_SOURCE_DEG = 20 / 3600  # With no column to say, candidates this near count as one object.


class StampsOf(Sequence[Stamp | None]):
    """Some rows' stamps, read only as they are asked for."""

    def __init__(self, store: Store, rows: NDArray[np.int64]) -> None:
        self._store, self._rows = store, rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        return self._store.stamp(self._rows[index])


def train_classifier(job: Job, progress: Progress) -> str:
    hunt = Hunt.objects.get(pk=job.arguments["hunt"])
    classifier = Classifier.objects.filter(pk=job.pk).first()
    if classifier is None:
        order = job.arguments["order"]
        classifier = Classifier(id=job.pk, hunt=hunt, user=job.user, order=order)
        model = _train(classifier, TrainingOrder(**order), progress)
        classifier.path.parent.mkdir(exist_ok=True)
        model.save(classifier.path)
        _score_the_rest(classifier, Scores(np.empty(0), np.empty(0)), progress)
        with transaction.atomic():
            hunt.lock()
            classifier.number = hunt.classifiers.count() + 1
            classifier.save()
    return reverse("classifier", args=[hunt.pk, classifier.number])


def score_dataset(job: Job, progress: Progress) -> str:
    classifier = Classifier.objects.get(pk=job.arguments["classifier"])
    _score_the_rest(classifier, classifier.scores, progress)
    return reverse("classifier", args=[classifier.hunt_id, classifier.number])


def _train(classifier: Classifier, order: TrainingOrder, progress: Progress) -> Model:
    """Also notes on the classifier what it learned from."""
    hunt = classifier.hunt
    classifier.last_action = hunt.actions.order_by("pk").last()
    truth, implant_draws = _labelled_truth(hunt, order), draws(hunt.dataset)
    is_implant = np.isfinite(implant_draws)
    classifier.real_labels = int(np.sum((truth == Truth.REAL) & ~is_implant))
    classifier.bogus_labels = int(np.sum((truth == Truth.BOGUS) & ~is_implant))
    truth[is_implant] = Truth.REAL
    usable = ~is_implant | ((implant_draws >= WITHHELD) & order.use_implants)
    classifier.implants = int(np.sum(usable & is_implant))

    folders = hunt.dataset.store.folders
    if order.negatives:
        folders += Dataset.objects.get(pk=order.negatives).store.folders
    store = Store(folders)
    added = (0, len(store) - len(truth))
    truth = np.pad(truth, added, constant_values=Truth.BOGUS)
    rows = np.flatnonzero(np.pad(usable, added, constant_values=True))
    return train(
        StampsOf(store, rows),
        truth[rows],
        groups=_groups(store, order.group_by, np.pad(implant_draws, added, constant_values=np.nan))[
            rows
        ],
        features={name: store.numbers(name)[rows] for name in order.features},
        recipe=Recipe(**order.recipe),
        progress=_counting(progress.stage("Training")),
    )


def _labelled_truth(hunt: Hunt, order: TrainingOrder) -> NDArray[np.int8]:
    truth = np.full(len(hunt.dataset.store), Truth.UNKNOWN, np.int8)
    if order.use_labels:
        truth[hunt.verdicts.filter(score__gte=FIND_SCORE).rows()] = Truth.REAL
        truth[hunt.verdicts.rejected().rows()] = Truth.BOGUS
    return truth


def _groups(store: Store, column: str, implant_draws: NDArray[np.float64]) -> NDArray[np.int64]:
    """A number for each candidate's object or field. One that has neither is on its own."""
    named = [
        name
        for name in (column, *OBJECT_COLUMNS, "object", "field")
        if name in store.catalogue.column_names
    ]
    if named:
        return numbered(store, named[0])
    ra, dec = (store.numbers(name) // SAME_SOURCE_DEG for name in ("ra_deg", "dec_deg"))
    keys = np.where(np.isfinite(implant_draws), implant_draws, ra * 1e6 + dec)
    return np.unique(keys, return_inverse=True, equal_nan=False)[1]


def _score_the_rest(classifier: Classifier, known: Scores, progress: Progress) -> None:
    store = classifier.hunt.dataset.store
    rows = np.arange(len(known), len(store))
    features = {f.name: store.numbers(f.name)[rows] for f in classifier.model.encoder.features}
    report = _counting(progress.stage("Scoring"))
    fresh = score(classifier.model, StampsOf(store, rows), features, progress=report)
    table = {
        "probability": np.concatenate([known.probability, fresh.probability]),
        "disagreement": np.concatenate([known.disagreement, fresh.disagreement]),
    }
    write_arrow(pa.table(table), classifier.scores_path)


def _counting(report: Callable[[float], None]) -> Callable[[int, int], None]:
    return lambda done, total: report(done / total)
