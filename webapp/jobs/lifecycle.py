"""How a job passes from waiting to running to done, and back again after a crash."""

import socket
from functools import partial
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from skyglean.webapp.jobs import broker
from skyglean.webapp.jobs.models import SILENCE, Job, Lane, Worker

MAX_ATTEMPTS = 3
NO_BROKER = "The broker cannot be reached. The work will start once it is back."


@transaction.atomic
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
    if subject:
        alike = Job.objects.filter(kind=kind, subject=subject, user=user, state=Job.State.WAITING)
        # Locked, so that no worker starts the twin before it can see what the caller changed.
        for twin in alike.select_for_update():
            if twin.arguments == arguments:
                return twin
    job = Job.objects.create(
        kind=kind, arguments=arguments, title=title, lane=lane, user=user, subject=subject
    )
    if lane != Lane.TERMINAL:
        transaction.on_commit(partial(_send, job))
    return job


def last_trouble(kind: str, subject: str) -> str:
    """Why the latest such job failed or cannot start, if so."""
    last = Job.objects.filter(kind=kind, subject=subject).order_by("created_at").last()
    return last.trouble if last else ""


def worker_name(pid: int) -> str:
    return f"{socket.gethostname()}:{pid}"


def claim(job_id: str, worker: str) -> Job | None:
    # Claim by UPDATE, so that two workers cannot both win.
    won = Job.objects.filter(pk=job_id, state=Job.State.WAITING).update(
        state=Job.State.RUNNING,
        worker=worker,
        attempts=F("attempts") + 1,
        alive_at=timezone.now(),
        error="",
    )
    return Job.objects.filter(pk=job_id).first() if won else None


def report(job: Job, **fields: object) -> bool:
    """Record news of a claimed job. False if it was stopped, or its worker given up for dead."""
    same_run = Job.objects.filter(pk=job.pk, state=Job.State.RUNNING, worker=job.worker)
    return bool(same_run.update(alive_at=timezone.now(), **fields))


def stop(jobs: QuerySet[Job], reason: str) -> None:
    """A worker that is running one of them finds out at its next heartbeat."""
    active = jobs.filter(state__in=[Job.State.WAITING, Job.State.RUNNING])
    active.update(state=Job.State.FAILED, error=reason)


def retry(job: Job) -> None:
    _requeue(Job.objects.filter(pk=job.pk, state=Job.State.FAILED), attempts=0)


def forget(job: Job) -> None:
    Job.objects.filter(pk=job.pk).delete()


def hand_back(worker: str) -> None:
    """Return the jobs of a worker that was stopped on purpose, without counting the attempt."""
    Worker.objects.filter(name=worker).delete()
    _requeue(Job.objects.filter(state=Job.State.RUNNING, worker=worker), attempts=F("attempts") - 1)


def recover(worker: str) -> None:
    """Deal with the jobs of a worker that is known to have died."""
    Worker.objects.filter(name=worker).delete()
    _recover(Job.objects.filter(state=Job.State.RUNNING, worker=worker))


def sweep() -> None:
    """Recover jobs that have gone silent, and forget routine ones that are long done."""
    silent = Job.objects.filter(alive_at__lt=timezone.now() - SILENCE)
    _recover(silent.filter(state=Job.State.RUNNING))
    _requeue(silent.filter(state=Job.State.WAITING))
    _requeue(Job.objects.filter(state=Job.State.WAITING, error=NO_BROKER))
    silent.filter(state=Job.State.DONE, user=None).delete()
    Worker.objects.filter(alive_at__lt=timezone.now() - SILENCE).delete()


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
    fields |= {"state": Job.State.WAITING, "alive_at": timezone.now(), "error": ""}
    for job in jobs.exclude(lane=Lane.TERMINAL):
        if jobs.filter(pk=job.pk).update(**fields):
            _send(job)


def _send(job: Job) -> None:
    if not broker.send(job.pk, job.queue):
        Job.objects.filter(pk=job.pk, state=Job.State.WAITING).update(error=NO_BROKER)
