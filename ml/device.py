"""Choose where torch runs, and keep within what that device can do."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import torch

from skyglean.sky.errors import InputError

MOST_THREADS = 8  # More would only wait for the interpreter.


def best_device() -> torch.device:
    """That named by SKYGLEAN_DEVICE, else CUDA, else Apple's MPS, else the CPU."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    usable = [*(name for name in present if present[name]), "cpu"]
    chosen = os.environ.get("SKYGLEAN_DEVICE") or usable[0]
    if chosen not in usable:
        raise InputError(f"SKYGLEAN_DEVICE is {chosen}, but torch can use {', '.join(usable)}.")
    return torch.device(chosen)


def mixed_precision(device: torch.device, dtype: torch.dtype = torch.bfloat16) -> torch.autocast:
    """bfloat16 cannot overflow, so it needs no loss scaling. float16 is eight times finer."""
    return torch.autocast(device.type, dtype, enabled=_gains_by_half_precision(device))


def _gains_by_half_precision(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def halving(compute: Callable[..., torch.Tensor], *batch: torch.Tensor) -> torch.Tensor:
    """Apply `compute`, which treats each row on its own, to as many as fit in the GPU at once."""
    try:
        return compute(*batch)
    except torch.OutOfMemoryError:
        if len(batch[0]) == 1:
            raise
    # Out here, the traceback no longer holds the memory.
    halves = zip(*(each.chunk(2) for each in batch), strict=True)
    return torch.cat([halving(compute, *half) for half in halves])


@contextmanager
def side_by_side() -> Iterator[Callable[..., Iterable[Any]]]:
    """A `map` that shares torch's threads out among several steps.

    Small images keep cores busier that way. On a GPU, one step loads while another computes.
    """
    budget = torch.get_num_threads()
    threads = min(max(budget, 1 + (best_device().type != "cpu")), MOST_THREADS)
    pool = ThreadPoolExecutor(threads, "", torch.set_num_threads, (max(budget // threads, 1),))
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(budget)
