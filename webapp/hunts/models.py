import uuid
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import pyarrow as pa
from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.db.models import Count, Q
from django.urls import reverse

from skyglean.ml.rankers.base import FIND_SCORE
from skyglean.sky.errors import InputError
from skyglean.sky.store.files import read_arrow
from skyglean.webapp.datasets.models import Cut, Dataset
from skyglean.webapp.hunts.schemes import Answer
from skyglean.webapp.keys import new_key


@dataclass(frozen=True)
class Tally:
    seen: int
    finds: int
    skipped: int


class Hunt(models.Model):
    class Repeats(models.TextChoices):
        BY_NAME = "name", "are vetted once, where alerts name the source"
        BY_POSITION = "position", "are vetted once, if at the same position"
        APART = "apart", "are each vetted"

    id = models.CharField(primary_key=True, max_length=12, default=new_key)
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="hunts")
    question = models.CharField(max_length=100)
    scheme = models.JSONField()  # The fields of each `Answer`.
    ranker = models.CharField(max_length=40)
    taste = models.ForeignKey(User, models.PROTECT, null=True)  # Null to learn from everybody.
    tags = models.JSONField(default=list)
    restriction = models.TextField(blank=True)  # A query string that candidates must match.
    repeats = models.CharField(max_length=10, choices=Repeats, default=Repeats.BY_NAME)
    repeat_arcsec = models.FloatField(default=1)
    # The shares of the queue that are blind checks.
    audit_share = models.FloatField(default=0)
    implant_share = models.FloatField(default=0)
    overlap_share = models.FloatField(default=0)
    label_count = models.PositiveBigIntegerField(default=0)
    seed = models.PositiveIntegerField(default=0)
    revision = models.PositiveBigIntegerField(default=0)  # Counts what would change a ranking.
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["created_at"]
        constraints = [models.UniqueConstraint("dataset", "question", name="one_hunt_per_question")]

    def __str__(self) -> str:
        return self.question

    def get_absolute_url(self) -> str:
        return reverse("vet", args=[self.pk])

    @cached_property
    def answers(self) -> list[Answer]:
        return [Answer(**fields) for fields in self.scheme]

    @property
    def is_real_bogus(self) -> bool:
        return {"real", "bogus"} <= {answer.name for answer in self.answers if not answer.is_class}

    def answer_named(self, name: str) -> Answer:
        for answer in self.answers:
            if answer.name == name:
                return answer
        names = ", ".join(answer.name for answer in self.answers)
        raise InputError(f"“{name}” is not one of the answers: {names}.")

    def lock(self) -> None:
        """Wait for other writers to this hunt, and hold them off until the transaction ends."""
        self.refresh_from_db(
            fields=["revision", "label_count"], from_queryset=Hunt.objects.select_for_update()
        )

    def standing_labels(self) -> "models.QuerySet[Label]":
        return Label.objects.filter(action__hunt=self, action__undone_by=None)

    def latest_ranking(self) -> "Ranking | None":
        return self.rankings.order_by("number").last()

    def tally(self) -> Tally:
        counts = self.verdicts.aggregate(
            seen=Count("pk", filter=Q(kind=Label.Kind.ANSWER)),
            finds=Count("pk", filter=Q(score__gte=FIND_SCORE, is_implant=False)),
            skipped=Count("pk", filter=Q(kind=Label.Kind.SKIP)),
        )
        return Tally(**counts)


class Action(models.Model):
    """One key press or one imported file: a step that undo takes back whole. Never changed."""

    key = models.UUIDField(unique=True, default=uuid.uuid4)  # The sender's, so resending is safe.
    hunt = models.ForeignKey(Hunt, models.CASCADE, related_name="actions")
    user = models.ForeignKey(User, models.PROTECT)
    undoes = models.OneToOneField("self", models.CASCADE, null=True, related_name="undone_by")
    source = models.CharField(max_length=300, blank=True)  # Empty if vetted on screen.
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return str(self.key)


class Label(models.Model):
    """What one person said of one candidate. Never changed or deleted."""

    class Kind(models.TextChoices):
        ANSWER = "answer"
        SKIP = "skip"
        RESTORE = "restore"  # Back to the queue, from the archive or after a skip.

    # Reasons that no ranker gives.
    AUDIT = "AUDIT"
    IMPLANT = "IMPLANT"
    OVERLAP = "OVERLAP"
    RESCUE = "RESCUE"
    SECOND_LOOK = "SECOND_LOOK"
    SETTLEMENT = "SETTLEMENT"
    UNRANKED_REASONS = (AUDIT, IMPLANT, OVERLAP, RESCUE, SECOND_LOOK, SETTLEMENT)

    action = models.ForeignKey(Action, models.CASCADE, related_name="labels")
    row = models.PositiveBigIntegerField(db_index=True)
    kind = models.CharField(max_length=10, choices=Kind)
    answer = models.CharField(max_length=100, blank=True)
    score = models.FloatField(null=True)
    ranking_number = models.PositiveIntegerField(null=True)  # Of the ranking that showed it,
    reason = models.CharField(max_length=20, blank=True)  # and the name of the `Reason` why.
    was_rejected = models.BooleanField(default=False)  # The candidate, before this label.

    def __str__(self) -> str:
        return self.answer or self.kind


class VerdictQuerySet(models.QuerySet["Verdict"]):
    def answered(self) -> Self:
        return self.filter(kind=Label.Kind.ANSWER)

    def finds(self) -> Self:
        return self.filter(score__gte=FIND_SCORE, is_implant=False)

    def rejected(self) -> Self:
        return self.filter(score=0)

    def restored(self) -> Self:
        return self.filter(kind=Label.Kind.RESTORE)

    def decided(self) -> Self:
        """Those that overrule a cut. A skip is no opinion."""
        return self.exclude(kind=Label.Kind.SKIP)

    def rows(self) -> list[int]:
        return list(self.values_list("row", flat=True))


class Verdict(models.Model):
    """The label that stands for a candidate: an index that the labels can rebuild."""

    hunt = models.ForeignKey(Hunt, models.CASCADE, related_name="verdicts", db_index=False)
    row = models.PositiveBigIntegerField()
    label = models.OneToOneField(Label, models.CASCADE)
    kind = models.CharField(max_length=10, choices=Label.Kind)
    score = models.FloatField(null=True)
    is_implant = models.BooleanField(default=False)
    is_disputed = models.BooleanField(default=False)
    # While it has one opinion, it wants a second if this is below the hunt's share of overlap.
    overlap_luck = models.FloatField(null=True)

    objects = VerdictQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint("hunt", "row", name="one_verdict_per_candidate")]
        indexes = [
            models.Index(fields=["hunt", "kind", "score", "is_implant"], name="verdict_outcomes"),
            models.Index(fields=["hunt", "overlap_luck"], name="verdict_overlaps"),
        ]

    def __str__(self) -> str:
        return f"Row {self.row}: {self.kind}"


class Ranking(models.Model):
    """An ordering, and what it takes to make it again. Only the newest few keep their files."""

    hunt = models.ForeignKey(Hunt, models.CASCADE, related_name="rankings", db_index=False)
    number = models.PositiveIntegerField()
    revision = models.PositiveBigIntegerField()
    ranker = models.CharField(max_length=40)
    restriction = models.TextField(blank=True)
    pool_size = models.PositiveBigIntegerField()
    last_action = models.ForeignKey(Action, models.CASCADE, null=True)
    file_key = models.CharField(max_length=12, default=new_key)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint("hunt", "number", name="rankings_are_numbered")]

    def __str__(self) -> str:
        return f"Ranking {self.number}"

    def path(self, part: str) -> Path:
        return settings.HOME / "rankings" / self.hunt_id / f"{self.file_key}.{part}.arrow"

    @cached_property
    def leaders(self) -> pa.Table:
        """`row` and `reason`, best first."""
        return read_arrow(self.path("leaders"))

    @cached_property
    def scores(self) -> pa.Table:
        """For every row: `score` and, if the ranker gives them, `predicted` and `spread`."""
        return read_arrow(self.path("scores"))


class ExampleSet(models.Model):
    """Stamps from outside the dataset that show the ranker what is wanted."""

    id = models.CharField(primary_key=True, max_length=12, default=new_key)
    hunt = models.ForeignKey(Hunt, models.CASCADE, related_name="example_sets")
    source = models.CharField(max_length=300)
    count = models.PositiveIntegerField()
    feature_sets = models.JSONField(default=list)  # Those that its stamps are embedded in so far.

    def __str__(self) -> str:
        return self.source

    @property
    def folder(self) -> Path:
        """A batch of its own."""
        return settings.HOME / "examples" / self.pk


class Audit(models.Model):
    """A candidate drawn at random, with the probability that it had of being drawn."""

    hunt = models.ForeignKey(Hunt, models.CASCADE, related_name="audits")
    row = models.PositiveBigIntegerField()
    population = models.TextField()  # What it was drawn from.
    draw = models.JSONField()  # The fields of a `Draw`.

    def __str__(self) -> str:
        return f"Audit of row {self.row}"


class Acceptance(models.Model):
    """Candidates that a model was sure are real. They leave this hunt's queue and no other."""

    cut = models.OneToOneField(Cut, models.CASCADE, primary_key=True)  # The two are undone as one.
    hunt = models.ForeignKey(Hunt, models.CASCADE, related_name="acceptances")

    def __str__(self) -> str:
        return f"Accepted beside {self.cut}"

    @property
    def path(self) -> Path:
        return self.cut.path.with_suffix(".accepted.arrow")


class Hold(models.Model):
    """A candidate that one browser tab has on screen or ready, and so no other is given."""

    hunt = models.ForeignKey(Hunt, models.CASCADE, related_name="holds", db_index=False)
    row = models.PositiveBigIntegerField()
    tab = models.CharField(max_length=100)
    reason = models.CharField(max_length=20, blank=True)  # Set only for the latest offers.
    renewed_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint("hunt", "row", name="one_hold_per_candidate")]

    def __str__(self) -> str:
        return f"Row {self.row} in {self.tab}"
