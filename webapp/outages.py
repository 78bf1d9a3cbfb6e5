"""Put into words the failures that are the machine's, and that pass once it is put right."""

from django.db import InterfaceError, OperationalError

from skyglean.sky.errors import StorageError, is_disk_full

DISK_FULL = "The disk is full. Nothing that was saved is lost. Free some space, and try again."
NO_DATABASE = "The database is not answering. Nothing that was saved is lost. Run skyglean doctor."


def explain(error: BaseException | None) -> str | None:
    """None for any other kind of error."""
    if isinstance(error, StorageError):
        return str(error)
    if is_disk_full(error):
        return DISK_FULL
    if isinstance(error, OperationalError | InterfaceError):
        cause = error.__cause__
        code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None)
        # SQLite reports a full disk as the second if it strikes while the log's index grows.
        return (
            DISK_FULL if code in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "53100") else NO_DATABASE
        )
    return None
