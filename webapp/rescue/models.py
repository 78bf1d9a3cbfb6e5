import re
from typing import Any

from django.db import models
from django.urls import reverse

from skyglean.sky.astrometry.tracks import NAME_PATTERN
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.hunts.models import Action, Hunt


class Track(models.Model):
    """One moving object: its detections, and what the last search along its orbits found."""

    hunt = models.ForeignKey(Hunt, models.CASCADE, related_name="tracks")
    number = models.PositiveIntegerField()
    name = models.CharField(max_length=100, blank=True)  # As a file of detections gave it.
    other_archives = models.ManyToManyField(Dataset, related_name="+")  # Searched beside its own.
    revision = models.PositiveIntegerField(default=1)  # Counts what would change the result.

    searched_revision = models.PositiveIntegerField(default=0)
    result = models.JSONField(null=True)  # A `Result`, as `results.describe` makes it.
    best_chance = models.FloatField(null=True)  # Of its best match, were it the only object.
    error = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint("hunt", "number", name="tracks_are_numbered")]

    def __str__(self) -> str:
        return self.name or self.designation

    def get_absolute_url(self) -> str:
        return reverse("track", args=[self.hunt_id, self.number])

    @property
    def designation(self) -> str:
        """A name that the Minor Planet Center's formats have room for."""
        fits = re.fullmatch(rf"(?!SG\d){NAME_PATTERN}", self.name)
        return self.name if fits else f"SG{self.number:05}"

    @property
    def matches(self) -> list[dict[str, Any]]:
        return self.result["matches"] if self.result else []

    @property
    def is_searched(self) -> bool:
        return self.searched_revision == self.revision


class Detection(models.Model):
    """A candidate, or a row of a file. One that has `evidence` was rescued from an archive."""

    track = models.ForeignKey(Track, models.CASCADE, related_name="detections")
    dataset = models.ForeignKey(Dataset, models.RESTRICT, null=True, related_name="+")
    row = models.PositiveBigIntegerField(null=True)
    values = models.JSONField()  # By catalogue column: its time, place, rate and so on.
    evidence = models.JSONField(null=True)  # The match, as it stood when it was confirmed.
    action = models.ForeignKey(Action, models.SET_NULL, null=True)  # That labelled it real.

    class Meta:
        indexes = [models.Index(fields=["dataset", "row"], name="detections_by_candidate")]

    def __str__(self) -> str:
        return self.values.get("id") or "from a file"
