from datetime import timedelta
from typing import Self

from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse
from django.utils import timezone

from skyglean.webapp.jobs.queues import Queue
from skyglean.webapp.keys import new_key

SILENCE = timedelta(seconds=45)  # What is unheard of for this long is taken for dead or lost.
_PROCESSOR_KINDS = ("link", "map", "rescue")  # Batch work that a GPU would not speed up.


class Lane(models.TextChoices):
    """Who runs a job. Somebody is waiting on interactive work, so it has workers of its own."""

    INTERACTIVE = "interactive"
    BATCH = "batch"
    TERMINAL = "terminal"  # Run by a command in its own process, and by no worker.


class WorkerQuerySet(models.QuerySet["Worker"]):
    def living(self) -> Self:
        return self.filter(alive_at__gte=timezone.now() - SILENCE)


class Worker(models.Model):
    name = models.CharField(primary_key=True, max_length=300)  # Its host and process id.
    queue = models.CharField(max_length=20)
    alive_at = models.DateTimeField(auto_now=True)

    objects = WorkerQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name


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
    user = models.ForeignKey(User, models.CASCADE, null=True)  # Null if nobody asked for it.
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
    def queue(self) -> Queue:
        """Where it would be sent now."""
        suits_gpu = self.lane == Lane.BATCH and self.kind not in _PROCESSOR_KINDS
        if suits_gpu and Worker.objects.living().filter(queue=Queue.GPU).exists():
            return Queue.GPU
        return Queue(self.lane)

    @property
    def trouble(self) -> str:
        """Why it failed, or why it cannot start."""
        if self.error or self.state != self.State.WAITING or self.lane == Lane.TERMINAL:
            return self.error
        if Worker.objects.living().filter(queue=self.queue).exists():
            return ""
        return f"No worker takes such jobs. Start one: skyglean worker --queue {self.queue}"

    @property
    def time_left(self) -> str:
        """For the present stage, once there is enough to go on."""
        spent = self.alive_at - self.stage_started_at
        if not 0 < self.fraction < 1 or spent < timedelta(seconds=2):
            return ""
        seconds = (spent / self.fraction - spent).total_seconds()
        return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"
