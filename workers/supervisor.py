"""Keep one worker running for each lane."""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import joblib
import psutil

from skyglean.webapp.jobs import broker, lifecycle
from skyglean.webapp.jobs.models import Job, Lane
from skyglean.workers.housekeeping import tidy

TIDY_SECONDS = 15

logger = logging.getLogger(__name__)

Workers = dict[Lane, subprocess.Popen[bytes]]


@contextmanager
def supervised_workers() -> Iterator[None]:
    broker.prepare()
    _recover_from_last_run()
    workers = {lane: _start(lane) for lane in (Lane.INTERACTIVE, Lane.BATCH)}
    stop = threading.Event()
    watcher = threading.Thread(target=_watch, args=(workers, stop), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stop.set()
        watcher.join()
        # Every job is safe to interrupt, so there is nothing to wait for.
        for worker in workers.values():
            worker.kill()
            worker.communicate()
            lifecycle.hand_back(lifecycle.worker_name(worker.pid))


def _start(lane: Lane) -> subprocess.Popen[bytes]:
    # Workers that each take every core slow one another down many times over.
    threads = str(max(1, joblib.cpu_count() // 2))
    worker = subprocess.Popen(
        [sys.executable, "-P", "-m", "skyglean.workers", lane],
        stdin=subprocess.PIPE,
        env={"OMP_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": threads, **os.environ},
        process_group=0,  # Out of reach of Ctrl-C, which is this process's to handle.
    )
    if lane == Lane.BATCH:
        process = psutil.Process(worker.pid)
        process.nice(max(process.nice(), 10))
    return worker


def _watch(workers: Workers, stop: threading.Event) -> None:
    next_tidy = 0.0
    while not stop.wait(1):
        try:
            for lane, worker in workers.items():
                if worker.poll() is not None:
                    logger.warning("The %s worker died, and is starting again.", lane)
                    workers[lane] = _start(lane)
                    lifecycle.recover(lifecycle.worker_name(worker.pid))
            if time.monotonic() > next_tidy:
                next_tidy = time.monotonic() + TIDY_SECONDS
                tidy()
        except Exception:
            logger.exception("Looking after the workers failed, and will be tried again.")


def _recover_from_last_run() -> None:
    """Jobs of this machine's dead processes need not wait for their silence to be noticed."""
    living = {lifecycle.worker_name(pid) for pid in psutil.pids()}
    here = lifecycle.worker_name(0).removesuffix("0")
    running = Job.objects.filter(state=Job.State.RUNNING, worker__startswith=here)
    for worker in set(running.values_list("worker", flat=True)) - living:
        lifecycle.recover(worker)
