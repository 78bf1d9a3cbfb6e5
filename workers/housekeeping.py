"""Clear away what crashes and abandoned work leave behind, and make again what they damaged."""

import shutil
import time
from contextlib import suppress
from datetime import timedelta
from itertools import chain

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.utils import timezone
from filelock import Timeout

from skyglean.sky.errors import InputError, StorageError
from skyglean.sky.store.files import read_arrow
from skyglean.webapp import outages
from skyglean.webapp.backups.lock import backup_lock
from skyglean.webapp.datasets.locks import dataset_lock
from skyglean.webapp.datasets.models import Batch, ImplantList, batch_folder
from skyglean.webapp.explore.models import KnownCatalogue
from skyglean.webapp.fixtures import fixture
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.hunts.rankings import request_ranking
from skyglean.webapp.jobs import broker, lifecycle
from skyglean.webapp.jobs.models import Job
from skyglean.webapp.uploads.models import Upload

ABANDONED_AFTER = timedelta(days=7)


def tidy() -> None:
    lifecycle.sweep()
    broker.prune()
    _remove_failed_imports()
    _replace_damaged_rankings()
    _resume_rankings()


def clear_abandoned() -> None:
    """Slower than `tidy`, as it walks the whole data folder."""
    # One that is still being imported is needed if the job has to start again.
    importing = Job.objects.filter(kind="import", state__in=[Job.State.WAITING, Job.State.RUNNING])
    needed = [job.arguments.get("upload") for job in importing]
    for upload in Upload.objects.filter(created_at__lt=timezone.now() - ABANDONED_AFTER):
        if upload.pk not in needed:
            upload.discard()
    long_ago, home = time.time() - ABANDONED_AFTER.total_seconds(), settings.HOME
    for path in chain(home.glob("*/**/.*.part"), home.glob("scoring/*/*")):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < long_ago:
                path.unlink()
    SessionStore.clear_expired()
    with suppress(InputError), backup_lock():
        _remove_superseded_lists(long_ago)


def _remove_superseded_lists(written_before: float) -> None:
    used = {each.path for each in KnownCatalogue.objects.all()}
    used |= {path for each in ImplantList.objects.all() for path in each.paths}
    for path in chain(settings.HOME.glob("implants/*.arrow"), settings.HOME.glob("known/*.arrow")):
        if path not in used and path.stat().st_mtime < written_before:
            path.unlink()


def _remove_failed_imports() -> None:
    """Only on a failed job's word: a folder that this database has never heard of stays."""
    failed = Job.objects.filter(state=Job.State.FAILED, kind__in=["demo", "import"])
    for job in failed.exclude(pk__in=Batch.objects.values("pk")):
        # Held by a run that is being tried again, or that has yet to learn that it was stopped.
        with suppress(Timeout), dataset_lock(_dataset_name(job)).acquire(blocking=False):
            if not Batch.objects.filter(pk=job.pk).exists():
                shutil.rmtree(batch_folder(job.pk), ignore_errors=True)


def _dataset_name(job: Job) -> str:
    return job.arguments.get("name") or fixture("demo")[job.arguments["demo"]]["name"]


def _replace_damaged_rankings() -> None:
    for hunt in Hunt.objects.all():
        ranking = hunt.latest_ranking()
        if ranking is None or ranking.revision < hunt.revision:
            continue
        try:
            for part in ("leaders", "scores"):
                read_arrow(ranking.path(part))
        except StorageError:
            request_ranking(hunt)


def _resume_rankings() -> None:
    """Nobody asked for them, so nobody has a button with which to try again."""
    passing = [outages.DISK_FULL, outages.NO_DATABASE]
    for job in Job.objects.filter(kind="rank", state=Job.State.FAILED, error__in=passing):
        lifecycle.retry(job)
