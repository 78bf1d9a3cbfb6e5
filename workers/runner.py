"""Run one job: claim it, keep its heartbeat going, and record how it ended."""

import logging
import os
import pkgutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import Error, connection
from django.utils import timezone

from skyglean.sky.errors import InputError
from skyglean.webapp import outages
from skyglean.webapp.jobs import lifecycle
from skyglean.webapp.jobs.models import Job

# A task is called as task(job, progress). It may be run again after a crash at any point, and it
# returns the address of its result.
TASKS = {
    "demo": "skyglean.workers.demo:build",
    "embed-shard": "skyglean.workers.embedding:embed_one_shard",
    "examples": "skyglean.workers.guiding:embed_example_stamps",
    "features": "skyglean.workers.guiding:add_features",
    "import": "skyglean.workers.importing:import_files",
    "link": "skyglean.workers.rescuing:rescue_everything",
    "map": "skyglean.workers.mapping:lay_out_map",
    "rank": "skyglean.workers.ranking:rank_hunt",
    "rescue": "skyglean.workers.rescuing:search_tracks",
    "score": "skyglean.workers.scoring:score_dataset",
    "score-shard": "skyglean.workers.scoring:score_one_shard",
    "train": "skyglean.workers.classifying:train_classifier",
}
HEARTBEAT_SECONDS = 1.0

logger = logging.getLogger(__name__)


class Progress:
    """Where a task has got to. `watcher`, if any, is told the stage and fraction at each step."""

    def __init__(self, watcher: Callable[[str, float], None] | None = None) -> None:
        self.fields: dict[str, object] = {}
        self.is_wanted = True
        self._watcher = watcher

    def stage(self, name: str) -> Callable[[float], None]:
        """Begin a stage, and return the function that reports the fraction of it that is done."""
        started_at = timezone.now()

        def advance(fraction: float) -> None:
            if not self.is_wanted:
                raise InputError("The job was stopped.")
            self.fields.update(stage=name, stage_started_at=started_at, fraction=fraction)
            if self._watcher:
                self._watcher(name, fraction)

        advance(0)
        return advance


def run_job(job_id: str, progress: Progress) -> None:
    job = lifecycle.claim(job_id, lifecycle.worker_name(os.getpid()))
    if job is None:
        return
    try:
        with _heartbeat(job, progress):
            result_url = pkgutil.resolve_name(TASKS[job.kind])(job, progress)
    except InputError as error:
        _fail(job, str(error))
    except Exception as error:
        if not (reason := outages.explain(error)):
            logger.exception("%s failed", job)
            reason = f"{type(error).__name__}: {error}"
        _fail(job, reason)
    else:
        lifecycle.report(job, state=Job.State.DONE, result_url=result_url)


def _fail(job: Job, reason: str) -> None:
    """A reason may quote bytes of a damaged file that the database cannot hold."""
    storable = reason.encode(errors="replace").decode().replace("\0", "?")
    lifecycle.report(job, state=Job.State.FAILED, error=storable)


@contextmanager
def _heartbeat(job: Job, progress: Progress) -> Iterator[None]:
    stop = threading.Event()

    def beat() -> None:
        while not stop.wait(HEARTBEAT_SECONDS):
            try:
                progress.is_wanted = lifecycle.report(job, **progress.fields)
            except Error as error:
                logger.warning("%s missed a heartbeat: %s", job, error)
                connection.close()
        connection.close()

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
