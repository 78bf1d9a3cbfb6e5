"""Keep one worker running for each of some queues, and tidy up after whatever dies."""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import joblib
import psutil
from django.db import close_old_connections

from skyglean.webapp import outages
from skyglean.webapp.jobs import broker, lifecycle
from skyglean.webapp.jobs.models import Job, Worker
from skyglean.webapp.jobs.queues import Queue
from skyglean.workers.housekeeping import clear_abandoned, tidy

TIDY_SECONDS = 10
CLEARING_SECONDS = 24 * 3600
logger = logging.getLogger(__name__)


@contextmanager
def supervised_workers(queues: Sequence[Queue]) -> Iterator[None]:
    broker.prepare()
    crew, stop = Crew(queues), threading.Event()
    crew.answer_roll()
    watcher = threading.Thread(target=_watch, args=(crew, stop), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stop.set()
        watcher.join()
        crew.dismiss()


class Crew:
    def __init__(self, queues: Sequence[Queue]) -> None:
        self._queues = queues
        self._processes = [self._start(queue) for queue in queues]

    def answer_roll(self) -> None:
        for queue, process in zip(self._queues, self._processes, strict=True):
            Worker(lifecycle.worker_name(process.pid), queue).save()

    def replace_the_dead(self) -> None:
        for place, process in enumerate(self._processes):
            if process.poll() is not None:
                logger.warning("The %s worker died, and is starting again.", self._queues[place])
                self._processes[place] = self._start(self._queues[place])
                self.answer_roll()
                lifecycle.recover(lifecycle.worker_name(process.pid))

    def dismiss(self) -> None:
        """Every job is safe to interrupt, so there is nothing to wait for."""
        for process in self._processes:
            process.kill()
            process.communicate()
            lifecycle.hand_back(lifecycle.worker_name(process.pid))

    def _start(self, queue: Queue) -> subprocess.Popen[bytes]:
        # Workers that each take every core slow one another down many times over.
        threads = str(max(1, joblib.cpu_count() // len(self._queues)))
        worker = subprocess.Popen(
            [sys.executable, "-P", "-m", "skyglean.workers", queue],
            stdin=subprocess.PIPE,
            env={"OMP_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": threads, **os.environ},
            process_group=0,  # Out of reach of Ctrl-C, which is this process's to handle.
        )
        if queue != Queue.INTERACTIVE:
            process = psutil.Process(worker.pid)
            process.nice(max(process.nice(), 10))
        return worker


def _watch(crew: Crew, stop: threading.Event) -> None:
    next_tidy = next_clearing = 0.0
    while not stop.wait(1):
        try:
            crew.replace_the_dead()
            if time.monotonic() > next_tidy:
                next_tidy = time.monotonic() + TIDY_SECONDS
                crew.answer_roll()
                _recover_dead_neighbours()
                tidy()
            if time.monotonic() > next_clearing:
                next_clearing = time.monotonic() + CLEARING_SECONDS
                clear_abandoned()
        except Exception as error:
            outage = outages.explain(error)
            logger.error(outage or "Looking after the workers failed.", exc_info=not outage)
            close_old_connections()


def _recover_dead_neighbours() -> None:
    """This machine's dead processes need not wait for their silence to be noticed."""
    here = lifecycle.worker_name(0).removesuffix("0")
    busy = Job.objects.filter(state=Job.State.RUNNING).values_list("worker", flat=True)
    for name in {*busy, *Worker.objects.values_list("name", flat=True)}:
        if name.startswith(here) and not _is_running(int(name.removeprefix(here))):
            lifecycle.recover(name)


def _is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        # A system may hide other users' processes from the list, but not from a signal.
        return psutil.pid_exists(pid)
