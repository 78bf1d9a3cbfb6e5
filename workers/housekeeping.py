"""Clear away what crashes and abandoned work leave behind."""

import shutil
from datetime import timedelta

from django.utils import timezone

from skyglean.webapp.datasets.models import Batch, batch_folder
from skyglean.webapp.jobs import broker, lifecycle
from skyglean.webapp.jobs.models import Job
from skyglean.webapp.uploads.models import Upload

ABANDONED_AFTER = timedelta(days=7)


def tidy() -> None:
    lifecycle.sweep()
    broker.prune()
    for upload in Upload.objects.filter(created_at__lt=timezone.now() - ABANDONED_AFTER):
        upload.discard()
    _remove_failed_imports()


def _remove_failed_imports() -> None:
    """Only on a failed job's word: a folder that this database has never heard of stays."""
    failed = Job.objects.filter(state=Job.State.FAILED).exclude(pk__in=Batch.objects.values("pk"))
    for key in failed.values_list("pk", flat=True):
        shutil.rmtree(batch_folder(key), ignore_errors=True)
