"""Keep files from being deleted while a backup that needs them is being written."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from filelock import FileLock, Timeout

from skyglean.sky.errors import InputError

PATIENCE_SECONDS = 2


@contextmanager
def backup_lock() -> Iterator[None]:
    try:
        lock = FileLock(settings.HOME / "locks" / "backup.lock").acquire(PATIENCE_SECONDS)
    except Timeout as error:
        raise InputError("A backup is being written. Try again when it is done.") from error
    with lock:
        yield
