"""A backup is a zip file: a data folder with a SQLite database, less what can be computed again."""

import os
import shutil
import sqlite3
import tempfile
import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.db import transaction

from skyglean.sky.errors import InputError, StorageError
from skyglean.sky.store.files import read_arrow, replacing, write_arrow
from skyglean.webapp.backups import copying
from skyglean.webapp.backups.lock import backup_lock
from skyglean.webapp.classifiers.models import Classifier
from skyglean.webapp.datasets.models import Dataset, batch_folder
from skyglean.webapp.explore.maps import layout_path
from skyglean.webapp.hunts.rankings import request_rankings
from skyglean.webapp.jobs import lifecycle
from skyglean.webapp.jobs.models import Job, Worker

DATABASE = "skyglean.sqlite3"
FOLDERS = ("batches", "cuts", "examples", "implants", "known", "maps", "models")

Report = Callable[[float], None]


def back_up(path: Path, report: Report) -> None:
    """The database is copied first. Every file that it names was on disk before it named it."""
    with (
        backup_lock(),
        replacing(path) as stream,
        tempfile.TemporaryDirectory(dir=path.parent, prefix=".skyglean-") as scratch,
        ZipFile(stream, "w", strict_timestamps=False) as archive,
    ):
        os.fchmod(stream.fileno(), 0o600)  # It holds every dataset, and password hashes.
        database = Path(scratch, DATABASE)
        copying.dump(database)
        _drop_sessions(database)
        archive.write(database, DATABASE)
        files = _files(database)
        for done, file in enumerate(files, 1):
            # An import discards its sample when it ends, which may be at any moment.
            if not file.name.endswith((".part", ".sample.npz")):
                archive.write(file, file.relative_to(settings.HOME))
            report(done / len(files))


def _drop_sessions(database: Path) -> None:
    """Their keys would sign whoever holds the backup in to the server."""
    with closing(sqlite3.connect(database)) as copy:
        copy.executescript("PRAGMA secure_delete = ON; DELETE FROM django_session")


def _files(database: Path) -> list[Path]:
    with closing(sqlite3.connect(database)) as copy:
        batches = [batch_folder(key) for (key,) in copy.execute("SELECT id FROM datasets_batch")]
    folders = [*batches, *(settings.HOME / name for name in FOLDERS if name != "batches")]
    return [path for folder in folders for path in sorted(folder.rglob("*")) if not path.is_dir()]


def restore(path: Path, report: Report) -> None:
    """Nothing shows until the last step, so a restore that was interrupted can be run again."""
    if Dataset.objects.exists():
        raise InputError(
            f"{settings.HOME} has datasets, which a restore would replace. "
            "Set SKYGLEAN_HOME to a new folder and, with PostgreSQL, use an empty database."
        )
    try:
        with ZipFile(path) as archive, tempfile.TemporaryDirectory(dir=settings.HOME) as scratch:
            if DATABASE not in archive.namelist():
                raise BadZipFile("it holds no database")
            with copying.opened(Path(archive.extract(DATABASE, scratch)), str(path)):
                _extract_files(archive, report)
                _take_over()
    except (BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path} is damaged, or is not a skyglean backup: {error}.") from error


def _extract_files(archive: ZipFile, report: Report) -> None:
    named = ((name, Path(name).parts) for name in archive.namelist() if not name.endswith("/"))
    names = [name for name, parts in named if parts[0] in FOLDERS and ".." not in parts]
    for done, name in enumerate(names, 1):
        (settings.HOME / name).parent.mkdir(parents=True, exist_ok=True)
        with archive.open(name) as source, replacing(settings.HOME / name) as target:
            shutil.copyfileobj(source, target)
        report(done / len(names))


@transaction.atomic
def _take_over() -> None:
    copying.copy_rows(copying.FILE, "default")
    Worker.objects.all().delete()
    Job.objects.filter(user=None).delete()
    lifecycle.stop(Job.objects.all(), "It had not finished when the backup was made.")
    for dataset in Dataset.objects.all():
        _drop_later_rows(dataset)
        request_rankings(dataset)


def _drop_later_rows(dataset: Dataset) -> None:
    """A map or scores may have been copied after a batch that the database's copy lacks."""
    models = Classifier.objects.filter(hunt__dataset=dataset)
    for path in (layout_path(dataset), *(model.scores_path for model in models)):
        with suppress(StorageError):
            if len(table := read_arrow(path)) > len(dataset.store):
                write_arrow(table[: len(dataset.store)], path)
