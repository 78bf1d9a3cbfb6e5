from django.contrib.auth.models import User
from django.db import models

from skyglean.webapp.datasets.models import Dataset, Role
from skyglean.webapp.hunts.models import Hunt

NOTE_LENGTH = 2000
TAG_LENGTH = 40


class Invitation(models.Model):
    """A link that lets one person join a dataset. Only its digest is kept."""

    digest = models.CharField(max_length=64, unique=True)
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="invitations")
    role = models.PositiveSmallIntegerField(choices=Role)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Invitation to {self.dataset}"


class Comment(models.Model):
    """A note on a candidate, or a tag put on or taken off it. Never changed or deleted."""

    class Kind(models.TextChoices):
        NOTE = "note", "wrote"
        TAG = "tag", "tagged it"
        UNTAG = "untag", "took off the tag"

    hunt = models.ForeignKey(Hunt, models.CASCADE, related_name="comments", db_index=False)
    row = models.PositiveBigIntegerField()
    user = models.ForeignKey(User, models.PROTECT)
    kind = models.CharField(max_length=10, choices=Kind)
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]
        indexes = [models.Index(fields=["hunt", "row"], name="comments_by_candidate")]

    def __str__(self) -> str:
        return self.text
