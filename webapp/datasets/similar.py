"""Candidates that are like others, from an index that is built once and behind the scenes."""

import functools
import threading
from collections.abc import Sequence
from concurrent.futures import Future, wait
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from skyglean.ml.rankers.base import best
from skyglean.ml.similarity import EXACT_ROWS, SimilarityIndex, squared_distances
from skyglean.sky.errors import InputError
from skyglean.sky.store.dataset import Store
from skyglean.webapp.datasets.models import Dataset

PATIENCE_SECONDS = 2
MAX_EXAMPLES = 50
SHORTLIST = 2000

_lock = threading.Lock()


def most_similar(dataset: Dataset, row: int, count: int) -> list[int] | None:
    """None while the index is still being built."""
    index = _index(dataset, PATIENCE_SECONDS)
    return index.nearest(row, count) if index else None


def by_likeness(
    dataset: Dataset, rows: NDArray[np.int64], example_ids: Sequence[str], limit: int | None = None
) -> NDArray[np.int64]:
    """The places in `rows` of the first `limit` of them, the nearest to any example first.

    Among many rows, the index's shortlist comes first, so that the first pages need no scan.
    """
    store, names = dataset.store, dataset.feature_sets
    examples = store.require_rows(example_ids)
    if len(examples) > MAX_EXAMPLES:
        raise InputError(f"Choose {MAX_EXAMPLES} examples at most.")
    if len(rows) <= EXACT_ROWS:
        return np.argsort(squared_distances(store, names, examples, rows), kind="stable")[:limit]
    is_listed = np.zeros(len(store), bool)
    if index := _index(dataset, 0):
        is_listed[index.around(examples, SHORTLIST)] = True
    order: list[NDArray[np.int64]] = []
    for places in map(np.flatnonzero, (is_listed[rows], ~is_listed[rows])):
        if limit is None or sum(map(len, order)) < limit:
            distances = squared_distances(store, names, examples, rows[places])
            order.append(places[best(-distances, np.ones(len(places), bool), limit or len(rows))])
    return np.concatenate(order)[:limit]


def _index(dataset: Dataset, patience_seconds: float) -> SimilarityIndex | None:
    with _lock:
        building = _start(dataset.store, tuple(dataset.feature_sets), dataset.index_path)
    if not wait([building], patience_seconds).done:
        return None
    if building.exception():
        _start.cache_clear()  # So that the next request tries again.
    return building.result()


@functools.lru_cache(maxsize=4)
def _start(store: Store, names: tuple[str, ...], path: Path) -> Future[SimilarityIndex]:
    """faiss stays out of the workers, since on macOS it crashes beside torch."""
    building: Future[SimilarityIndex] = Future()

    def build() -> None:
        try:
            for outdated in set(path.parent.glob("*.faiss")) - {path}:
                outdated.unlink()
            building.set_result(SimilarityIndex(store, names, path))
        except Exception as error:
            building.set_exception(error)

    # A daemon, unlike an executor's thread, does not hold up Ctrl-C.
    threading.Thread(target=build, daemon=True).start()
    return building
