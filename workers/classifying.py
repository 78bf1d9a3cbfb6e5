"""Train a hunt's real-or-bogus model."""

import numpy as np
from django.db import transaction
from django.urls import reverse
from numpy.typing import NDArray

from skyglean.ml.rankers.base import FIND_SCORE
from skyglean.ml.realbogus.model import Model
from skyglean.ml.realbogus.recipe import Recipe, Truth
from skyglean.ml.realbogus.training import train
from skyglean.sky.store.dataset import Store
from skyglean.webapp.classifiers.models import Classifier
from skyglean.webapp.classifiers.orders import TrainingOrder
from skyglean.webapp.datasets.implants import WITHHELD, draws
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.explore.repeats import OBJECT_COLUMNS, numbered
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.jobs.models import Job
from skyglean.workers.runner import Progress
from skyglean.workers.scoring import StampsOf, score_the_rest

SAME_SOURCE_DEG = 20 / 3600  # With no column to say, a cell of this size counts as one object.


def train_classifier(job: Job, progress: Progress) -> str:
    hunt = Hunt.objects.get(pk=job.arguments["hunt"])
    classifier = Classifier.objects.filter(pk=job.pk).first()
    if classifier is None:
        order = job.arguments["order"]
        TrainingOrder(**order).check(hunt, job.asker)
        classifier = Classifier(id=job.pk, hunt=hunt, user=job.user, order=order)
        model = _train(classifier, TrainingOrder(**order), progress)
        classifier.path.parent.mkdir(exist_ok=True)
        model.save(classifier.path)
        score_the_rest(job, classifier, [], progress)
        with transaction.atomic():
            hunt.lock()
            classifier.number = hunt.classifiers.count() + 1
            classifier.save()
    return reverse("classifier", args=[hunt.pk, classifier.number])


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

    store = hunt.dataset.store
    if order.negatives:
        store += Dataset.objects.get(pk=order.negatives).store
    added = (0, len(store) - len(truth))
    truth = np.pad(truth, added, constant_values=Truth.BOGUS)
    rows = np.flatnonzero(np.pad(usable, added, constant_values=True))
    groups = _groups(store, order.group_by, np.pad(implant_draws, added, constant_values=np.nan))
    report = progress.stage("Training")
    return train(
        StampsOf(store, rows),
        truth[rows],
        groups=groups[rows],
        features={name: store.numbers(name)[rows] for name in order.features},
        recipe=Recipe(**order.recipe),
        progress=lambda done, total: report(done / total),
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
