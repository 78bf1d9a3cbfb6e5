"""Time a call or a command."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

COMMAND = [sys.executable, "-P", "-m", "skyglean"]


def seconds(work, *arguments):
    return timed(work, *arguments)[0]


def timed(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


@dataclass
class Cost:
    seconds: float
    peak_gb: float


def command(*arguments, watch=lambda: None):
    """Start-up is included. `watch` is called now and then while it runs."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as log:
        process = psutil.Popen([*COMMAND, *map(str, arguments)], stdout=log, stderr=log)
        while process.poll() is None:
            peak = max(peak, own_gb(process))
            watch()
            with suppress(psutil.TimeoutExpired):
                process.wait(0.05)
        log.seek(0)
        if process.wait():
            raise subprocess.SubprocessError(log.read().decode())
    return Cost(time.perf_counter() - start, peak)


def own_gb(process):
    """Without mapped files, whose pages the system takes back whenever it needs them."""
    with suppress(psutil.Error):
        memory = process.memory_info()
        return (memory.rss - getattr(memory, "shared", 0)) / 1e9
    return 0
