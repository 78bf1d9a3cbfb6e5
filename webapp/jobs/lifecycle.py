"""How a job passes from waiting to running to done, and back again after a crash."""

import socket
from datetime import timedelta
from functools import partial
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from skyglean.webapp.jobs import broker
from skyglean.webapp.jobs.models import Job, Lane

MAX_ATTEMPTS = 3
SILENCE = timedelta(seconds=45)  # A job unheard of for this long has lost its worker or message.


def enqueue(
    kind: str,
    arguments: dict[str, Any],
    *,
    title: str,
    lane: Lane,
    user: User | None = None,
    subject: str = "",
) -> Job:
    """Add a job, unless it has a `subject` and the very same job is already waiting."""
    waiting = Job.objects.filter(kind=kind, subject=subject, user=user, state=Job.State.WAITING)
    if subject and (twin := next((job for job in waiting if job.arguments == arguments), None)):
        return twin
    job = Job.objects.create(
        kind=kind, arguments=arguments, title=title, lane=lane, user=user, subject=subject
    )
    if lane != Lane.TERMINAL:
        transaction.on_commit(partial(broker.send, job.pk, lane))
    return job


def last_error(kind: str, subject: str) -> str:
    """Why the latest such job failed, if it did."""
    last = Job.objects.filter(kind=kind, subject=subject).order_by("created_at").last()
    return last.error if last else ""


def worker_name(pid: int) -> str:
    return f"{socket.gethostname()}:{pid}"


def claim(job_id: str, worker: str) -> Job | None:
    # Claim by UPDATE, so that two workers cannot both win.
    won = Job.objects.filter(pk=job_id, state=Job.State.WAITING).update(
        state=Job.State.RUNNING, worker=worker, attempts=F("attempts") + 1, alive_at=timezone.now()
    )
    return Job.objects.get(pk=job_id) if won else None


def report(job: Job, **fields: object) -> None:
    """Record news of a claimed job. A worker that was given up for dead changes nothing."""
    same_run = Job.objects.filter(pk=job.pk, state=Job.State.RUNNING, worker=job.worker)
    same_run.update(alive_at=timezone.now(), **fields)


def retry(job: Job) -> None:
    _requeue(Job.objects.filter(pk=job.pk, state=Job.State.FAILED), attempts=0, error="")


def forget(job: Job) -> None:
    Job.objects.filter(pk=job.pk).delete()


def hand_back(worker: str) -> None:
    """Return the jobs of a worker that was stopped on purpose, without counting the attempt."""
    _requeue(Job.objects.filter(state=Job.State.RUNNING, worker=worker), attempts=F("attempts") - 1)


def recover(worker: str) -> None:
    """Deal with the jobs of a worker that is known to have died."""
    _recover(Job.objects.filter(state=Job.State.RUNNING, worker=worker))


def sweep() -> None:
    """Recover jobs that have gone silent, and forget routine ones that are long done."""
    silent = Job.objects.filter(alive_at__lt=timezone.now() - SILENCE)
    _recover(silent.filter(state=Job.State.RUNNING))
    _requeue(silent.filter(state=Job.State.WAITING))
    silent.filter(state=Job.State.DONE, user=None).delete()


def _recover(jobs: QuerySet[Job]) -> None:
    jobs.filter(lane=Lane.TERMINAL).update(
        state=Job.State.FAILED, error="The command was stopped before it finished."
    )
    jobs.filter(attempts__gte=MAX_ATTEMPTS).update(
        state=Job.State.FAILED,
        error=f"Its worker died {MAX_ATTEMPTS} times. The machine may be short of memory.",
    )
    _requeue(jobs)


def _requeue(jobs: QuerySet[Job], **fields: object) -> None:
    for job in jobs.exclude(lane=Lane.TERMINAL):
        if jobs.filter(pk=job.pk).update(
            state=Job.State.WAITING, alive_at=timezone.now(), **fields
        ):
            broker.send(job.pk, job.lane)
