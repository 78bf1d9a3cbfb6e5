"""Examine an installation, and say how to put right what is wrong with it."""

import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import metadata
from typing import Any

from django.conf import settings
from django.db import connection
from kombu.exceptions import OperationalError

from skyglean.sky.errors import InputError
from skyglean.webapp import outages
from skyglean.webapp.datasets.integrity import damaged_files
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.home import journal_mode
from skyglean.webapp.jobs import broker
from skyglean.webapp.jobs.models import Job, Lane, Worker
from skyglean.webapp.startup import open_database

LEAST_FREE_GB = 2
_REINSTALL_FAISS = "Run pip uninstall faiss-cpu faiss-gpu, and then install one of them."
_TORCH_PROBE = """
import json, torch
from skyglean.ml.device import best_device
device = best_device()
name = torch.cuda.get_device_name(device) if device.type == "cuda" else ""
print(json.dumps({"type": device.type, "name": name, "torch": torch.__version__}))
"""
_FAISS_PROBE = "import faiss, json; print(json.dumps({'gpus': faiss.get_num_gpus()}))"


@dataclass(frozen=True)
class Finding:
    state: str
    fix: str = ""  # Empty if nothing is wrong.


def examine() -> Iterator[tuple[str, Finding]]:
    yield "Device", _caught(_device, "Correct SKYGLEAN_DEVICE, or install torch again.")
    yield "faiss", _caught(_faiss, _REINSTALL_FAISS)
    yield "Disk", _disk()
    database = _caught(_database, "The checks of workers and files wait for this.")
    yield "Database", database
    yield "Broker", _broker()
    if not database.fix:
        yield "Workers", _workers()
        yield "Files", _files()


def probe_device() -> dict[str, Any]:
    """The `type` and `name` of the device that a worker would use, and the version of `torch`."""
    return _probe(_TORCH_PROBE)


def _probe(script: str) -> dict[str, Any]:
    """In a process of its own, since torch and faiss together crash on macOS."""
    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True)
    if done.returncode:
        raise InputError((done.stderr.splitlines() or ["It crashed."])[-1])
    return json.loads(done.stdout)


def _caught(check: Callable[[], Finding], fix: str) -> Finding:
    try:
        return check()
    except Exception as error:
        return Finding(outages.explain(error) or str(error), fix)


def _device() -> Finding:
    found = probe_device()
    state = f"{found['name'] or found['type']}, with torch {found['torch']}"
    if (
        found["type"] == "cpu"
        and shutil.which("nvidia-smi")
        and "SKYGLEAN_DEVICE" not in os.environ
    ):
        return Finding(
            f"{state}, though the NVIDIA driver is installed",
            "Install the torch build for your driver's CUDA: https://pytorch.org/get-started/",
        )
    return Finding(state)


def _faiss() -> Finding:
    builds = sorted(set(metadata.packages_distributions().get("faiss", [])))
    state = " and ".join(f"{name} {metadata.version(name)}" for name in builds)
    if len(builds) > 1:
        return Finding(f"{state} have overwritten each other", _REINSTALL_FAISS)
    return Finding(
        f"{state or 'built from source'}, which sees {_probe(_FAISS_PROBE)['gpus']} GPUs"
    )


def _disk() -> Finding:
    free_gb = shutil.disk_usage(settings.HOME).free / 1e9
    fix = "Free some space, or back up and restore to a larger disk."
    return Finding(f"{free_gb:,.1f} GB free in {settings.HOME}", fix * (free_gb < LEAST_FREE_GB))


def _database() -> Finding:
    open_database()
    version = ".".join(map(str, connection.get_database_version()))
    if connection.vendor == "postgresql":
        return Finding(f"PostgreSQL {version}, database {connection.settings_dict['NAME']}")
    (verdict,) = connection.cursor().execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        return Finding(f"SQLite is damaged: {verdict}", "Restore a backup into a new folder.")
    return Finding(f"SQLite {version}, journal mode {journal_mode(settings.HOME)}")


def _broker() -> Finding:
    if not settings.BROKER_URL:
        return Finding("embedded, for workers on this machine")
    with broker.celery_app().connection_for_write() as link:
        try:
            link.ensure_connection(max_retries=0)
        except OperationalError as error:
            return Finding(str(error), "Start Redis, or correct SKYGLEAN_BROKER_URL.")
        return Finding(link.as_uri())  # Which hides the password.


def _workers() -> Finding:
    counts = Counter(Worker.objects.living().values_list("queue", flat=True))
    state = ", ".join(f"{count} {queue}" for queue, count in sorted(counts.items()))
    if not counts:
        return Finding("none running; skyglean serve starts its own")
    waiting = Job.objects.filter(state=Job.State.WAITING).exclude(lane=Lane.TERMINAL)
    needed = {Lane.INTERACTIVE.value, *(job.queue for job in waiting)}
    if unserved := sorted(needed - set(counts)):
        options = " ".join(f"--queue {queue}" for queue in unserved)
        return Finding(state, f"Some work has no worker. Run: skyglean worker {options}")
    return Finding(state)


def _files() -> Finding:
    damaged = [path for dataset in Dataset.objects.all() for path in damaged_files(dataset)]
    if not damaged:
        return Finding(f"those of {Dataset.objects.count()} datasets open")
    names = "\n".join(str(path.relative_to(settings.HOME)) for path in damaged)
    return Finding(
        f"{len(damaged):,} damaged or missing",
        f"{names}\nPut each back with: unzip -o BACKUP FILE -d {settings.HOME}",
    )
