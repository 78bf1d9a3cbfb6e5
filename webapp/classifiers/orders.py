"""Ask for a model to be trained, or to score a later batch."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from django.contrib.auth.models import User

from skyglean.ml.realbogus.recipe import Recipe
from skyglean.sky.errors import InputError
from skyglean.webapp.classifiers.models import Classifier
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.jobs.lifecycle import enqueue
from skyglean.webapp.jobs.models import Job, Lane

LEAST_NEW_LABELS = 50
LEAST_NEW_SHARE = 0.25  # Training takes minutes, and a few more labels would change little.


@dataclass(frozen=True)
class TrainingOrder:
    use_labels: bool = True  # And then retrain as more arrive.
    use_implants: bool = True
    features: list[str] = field(default_factory=list)  # Catalogue columns.
    group_by: str = ""  # A column that names each candidate's object or field.
    negatives: str = ""  # The key of a dataset that is all bogus, as from reversed velocities.
    recipe: dict[str, Any] = field(default_factory=dict)  # The fields of `Recipe`.
    is_routine: bool = False  # Nobody asked for it: it follows the labels.

    def submit(self, hunt: Hunt, user: User, lane: Lane) -> Job:
        self.check(hunt, user)
        return self.enqueue(hunt, user, lane)

    def enqueue(self, hunt: Hunt, user: User, lane: Lane) -> Job:
        arguments = {"hunt": hunt.pk, "order": asdict(self)}
        subject = "" if lane == Lane.TERMINAL else hunt.pk
        title = f"Training a model for {hunt.dataset}"
        return enqueue("train", arguments, title=title, lane=lane, user=user, subject=subject)

    def check(self, hunt: Hunt, user: User) -> None:
        store = hunt.dataset.store
        if not hunt.is_real_bogus:
            raise InputError(f"“{hunt}” has other answers. Start a real-or-bogus hunt to train on.")
        if not store.channels:
            raise InputError("A model needs stamps, and this dataset has none.")
        store.check_numeric(self.features)
        if self.group_by and self.group_by not in store.catalogue.column_names:
            raise InputError(f"There is no column called {self.group_by} to group by.")
        others = Dataset.objects.visible_to(user).exclude(pk=hunt.dataset_id)
        if self.negatives and not others.filter(pk=self.negatives).exists():
            raise InputError("The sure negatives must be another of your datasets.")
        Recipe(**self.recipe)


def request_scores(classifier: Classifier, user: User, lane: Lane) -> Job:
    arguments, title = {"classifier": classifier.pk}, f"Scoring with {classifier}"
    return enqueue("score", arguments, title=title, lane=lane, user=user)


def retrain_if_due(hunt_key: str) -> None:
    """Train the newest model's successor once people have labelled enough more."""
    newest = Classifier.objects.filter(hunt=hunt_key).last()
    if newest is None or not newest.order["use_labels"]:
        return
    fresh = newest.hunt.verdicts.answered().filter(label__action__gt=newest.last_action_id or 0)
    enough = max(LEAST_NEW_LABELS, LEAST_NEW_SHARE * (newest.real_labels + newest.bogus_labels))
    unfinished = Job.objects.filter(kind="train", subject=hunt_key).exclude(state=Job.State.DONE)
    if fresh.count() >= enough and not unfinished.exists():
        # Unchecked, so that an order which no longer holds fails where its owner will see it.
        order = replace(TrainingOrder(**newest.order), is_routine=True)
        order.enqueue(newest.hunt, newest.user, Lane.BATCH)
