from functools import cached_property
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models

from skyglean.ml.realbogus.model import Model
from skyglean.ml.realbogus.thresholds import Scores
from skyglean.sky.store.files import read_arrow
from skyglean.webapp.datasets.models import Cut
from skyglean.webapp.hunts.models import Action, Hunt


class Classifier(models.Model):
    """One version of a hunt's real-or-bogus model. Retraining makes another."""

    id = models.CharField(primary_key=True, max_length=12)  # That of the job that trained it.
    hunt = models.ForeignKey(Hunt, models.CASCADE, related_name="classifiers")
    number = models.PositiveIntegerField()
    user = models.ForeignKey(User, models.PROTECT)
    order = models.JSONField()  # The fields of its `TrainingOrder`.
    last_action = models.ForeignKey(Action, models.CASCADE, null=True)
    real_labels = models.PositiveIntegerField()
    bogus_labels = models.PositiveIntegerField()
    implants = models.PositiveIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint("hunt", "number", name="models_are_numbered")]

    def __str__(self) -> str:
        return f"model {self.number}"

    @property
    def path(self) -> Path:
        return settings.HOME / "models" / f"{self.pk}.safetensors"

    @property
    def scores_path(self) -> Path:
        return self.path.with_suffix(".scores.arrow")

    @cached_property
    def model(self) -> Model:
        return Model.load(self.path)

    @cached_property
    def scores(self) -> Scores:
        """Of the dataset's first rows: a batch that came later is missing until it is scored."""
        table = read_arrow(self.scores_path)
        return Scores(table["probability"].to_numpy(), table["disagreement"].to_numpy())

    @property
    def unscored(self) -> int:
        return len(self.hunt.dataset.store) - len(self.scores)

    def standing_application(self) -> "Application | None":
        return self.applications.filter(cut__undone_at=None).first()


class Application(models.Model):
    """The model and thresholds behind a cut."""

    cut = models.OneToOneField(Cut, models.CASCADE, primary_key=True)
    classifier = models.ForeignKey(Classifier, models.CASCADE, related_name="applications")
    reject_below = models.FloatField()
    accept_from = models.FloatField()

    def __str__(self) -> str:
        return str(self.cut)
