from datetime import timedelta

from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse
from django.utils import timezone

from skyglean.webapp.keys import new_key


class Lane(models.TextChoices):
    """The Celery queues. Somebody is waiting on interactive work, so it has its own."""

    INTERACTIVE = "interactive"
    BATCH = "batch"
    TERMINAL = "terminal"  # Run by a command in its own process, and by no worker.


class Job(models.Model):
    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    id = models.CharField(primary_key=True, max_length=12, default=new_key)
    kind = models.CharField(max_length=40)  # A key of the workers' table of tasks.
    arguments = models.JSONField()
    title = models.CharField(max_length=300)
    lane = models.CharField(max_length=20, choices=Lane)
    user = models.ForeignKey(
        User, models.CASCADE, null=True
    )  # Null for work that nobody asked for.
    subject = models.CharField(max_length=100, blank=True, db_index=True)

    state = models.CharField(max_length=10, choices=State, default=State.WAITING, db_index=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    worker = models.CharField(max_length=300, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    alive_at = models.DateTimeField(default=timezone.now)  # Last sent, or last heard from.

    stage = models.CharField(max_length=100, blank=True)
    stage_started_at = models.DateTimeField(default=timezone.now)
    fraction = models.FloatField(default=0)
    error = models.TextField(blank=True)
    result_url = models.CharField(max_length=300, blank=True)

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("job", args=[self.pk])

    @property
    def asker(self) -> User:
        assert self.user is not None, "Only routine work has nobody who asked for it."
        return self.user

    @property
    def is_active(self) -> bool:
        return self.state in (self.State.WAITING, self.State.RUNNING)

    @property
    def time_left(self) -> str:
        """For the present stage, once there is enough to go on."""
        spent = self.alive_at - self.stage_started_at
        if not 0 < self.fraction < 1 or spent < timedelta(seconds=2):
            return ""
        seconds = (spent / self.fraction - spent).total_seconds()
        return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"
