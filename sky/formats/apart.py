"""Read a stranger's file in a process of its own, where it cannot take the server down."""

import multiprocessing
import os
import resource
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from typing import Any, TypeVar

import psutil

from skyglean.sky.errors import InputError
from skyglean.sky.formats.offline import forbid_downloads

MOST_BYTES = psutil.virtual_memory().total // 2

T = TypeVar("T")


def apart(read: Callable[..., T], *arguments: Any) -> T:
    """For what no header gives away: compressed data can hold more than it declares."""
    os.environ["PYTHONSAFEPATH"] = "1"  # Or it would import from the working folder.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["skyglean.sky.formats.preview"])
    try:
        with ProcessPoolExecutor(1, context) as process:
            return process.submit(_capped, MOST_BYTES, read, *arguments).result()
    except (BrokenProcessPool, MemoryError) as error:
        raise InputError("The file is damaged, or too large for the server's memory.") from error


def _capped(most_bytes: int, read: Callable[..., T], *arguments: Any) -> T:
    with suppress(ValueError):  # There is a lower cap already, or this is macOS.
        resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))
    forbid_downloads()
    try:
        return read(*arguments)
    except InputError as error:
        raise InputError(str(error)) from None  # Its subclasses cannot be sent back.
