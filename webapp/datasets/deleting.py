"""Delete a dataset or a hunt, with its labels and its files."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.db.models import Q, RestrictedError

from skyglean.sky.errors import InputError
from skyglean.webapp.backups.lock import backup_lock
from skyglean.webapp.datasets.models import Cut, Dataset
from skyglean.webapp.explore.maps import layout_path
from skyglean.webapp.hunts.models import Hunt, Label
from skyglean.webapp.jobs import lifecycle
from skyglean.webapp.jobs.models import Job


def labels_in(hunts: Iterable[Hunt]) -> int:
    return Label.objects.filter(action__hunt__in=hunts, kind=Label.Kind.ANSWER).count()


def delete_hunt(hunt: Hunt) -> None:
    if hunt.dataset.hunts.count() == 1:
        raise InputError("This is the dataset's only hunt. Start another, or delete the dataset.")
    if hunt.dataset.cuts.filter(undone_at=None, application__classifier__hunt=hunt).exists():
        raise InputError("A cut by this hunt's model still holds for the others. Undo it first.")
    _delete(hunt, hunt.dataset, _files_of(hunt))


def delete_dataset(dataset: Dataset) -> None:
    paths = [
        *(batch.folder for batch in dataset.batches.all()),
        layout_path(dataset),
        dataset.index_path.parent,
        *(cut.path for cut in Cut.objects.filter(dataset=dataset)),
        *(path for each in dataset.implant_lists.all() for path in each.paths),
        *(known.path for known in dataset.known_catalogues.all()),
        *(path for hunt in dataset.hunts.all() for path in _files_of(hunt)),
    ]
    _delete(dataset, dataset, paths)


def _files_of(hunt: Hunt) -> list[Path]:
    return [
        settings.HOME / "rankings" / hunt.pk,
        *(acceptance.path for acceptance in hunt.acceptances.all()),
        *(examples.folder for examples in hunt.example_sets.all()),
        *(path for model in hunt.classifiers.all() for path in (model.path, model.scores_path)),
    ]


@backup_lock()
def _delete(thing: Dataset | Hunt, dataset: Dataset, paths: list[Path]) -> None:
    """The rows go first, so that a crash leaves stray files and never a pointer to none."""
    try:
        with transaction.atomic():
            dataset.lock()
            _end_jobs(thing)
            thing.delete()
    except RestrictedError as error:
        raise InputError(f"Another dataset's tracks hold detections from {thing}.") from error
    for path in paths:
        if path.is_dir():
            # A worker may be writing there yet, and NFS keeps a file for as long as it is open.
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


def _end_jobs(thing: Dataset | Hunt) -> None:
    hunts = [thing] if isinstance(thing, Hunt) else thing.hunts.all()
    Job.objects.filter(arguments__hunt__in=[hunt.pk for hunt in hunts]).delete()
    if isinstance(thing, Dataset):
        adding = Q(kind="import", arguments__name=thing.name) | Q(arguments__dataset=thing.pk)
        lifecycle.stop(Job.objects.filter(adding), f"{thing} was deleted.")
