"""Show the ranker what is wanted before any vetting: by candidates, or by stamps from elsewhere."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from django.contrib.auth.models import User

from skyglean.sky import formats
from skyglean.sky.errors import InputError
from skyglean.sky.store.writer import write_batch
from skyglean.webapp.backups.lock import backup_lock
from skyglean.webapp.hunts import labels
from skyglean.webapp.hunts.models import ExampleSet, Hunt
from skyglean.webapp.hunts.rankings import request_ranking
from skyglean.webapp.jobs.lifecycle import enqueue
from skyglean.webapp.jobs.models import Job, Lane

MAX_STAMPS = 200


def add_candidates(hunt: Hunt, user: User, ids: Sequence[str]) -> None:
    """Those without a label get the hunt's best answer, as one step that can be undone."""
    if sum(answer.is_find and answer.is_class for answer in hunt.answers) > 1:
        raise InputError("This hunt wants several classes. Label each example on its own page.")
    rows = sorted(set(hunt.dataset.store.require_rows(ids).tolist()))
    responses = [labels.Response(row, answer=hunt.answers[-1].name) for row in rows]
    if not labels.fill_in(hunt, user, responses, "examples"):
        raise InputError("Those candidates have labels already. Change one on its own page.")


def add_stamps(hunt: Hunt, user: User, paths: Sequence[Path], lane: Lane) -> Job:
    """Store the stamps, and ask for them to be embedded. They never become candidates."""
    if hunt.ranker != "auto":
        raise InputError("Only the auto ranker learns from stamps outside the dataset.")
    options = formats.ReadOptions(format="stamps")
    seen, channels = formats.inspect(paths, options), hunt.dataset.store.channels
    if not 0 < seen.rows <= MAX_STAMPS:
        raise InputError(f"Give from 1 to {MAX_STAMPS} example stamps, not {seen.rows:,}.")
    if not set(seen.channels) & set(channels):
        raise InputError(
            f"The examples have the channels {', '.join(seen.channels)}, and the dataset has "
            f"{', '.join(channels[:6]) or 'no stamps'}. Give stamps of the same kind."
        )
    examples = ExampleSet(hunt=hunt, source=", ".join(path.name for path in paths)[:300])
    examples.count = write_batch(formats.read(paths, options), examples.folder).rows
    examples.save()
    return enqueue("examples", {"hunt": hunt.pk}, title="Embedding examples", lane=lane, user=user)


@backup_lock()
def remove(hunt: Hunt, key: str) -> None:
    for examples in hunt.example_sets.filter(pk=key):
        folder = examples.folder
        examples.delete()
        request_ranking(hunt)
        shutil.rmtree(folder)
