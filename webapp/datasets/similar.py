"""Each dataset's similarity index, built once and behind the scenes."""

import functools
import threading
from concurrent.futures import Future, wait
from pathlib import Path

from skyglean.ml.similarity import SimilarityIndex
from skyglean.sky.store.dataset import Store
from skyglean.webapp.datasets.models import Dataset

PATIENCE_SECONDS = 2

_lock = threading.Lock()


def most_similar(dataset: Dataset, row: int, count: int) -> list[int] | None:
    """None while the index is still being built."""
    with _lock:
        building = _start(dataset.store, tuple(dataset.feature_sets), dataset.index_path)
    if not wait([building], PATIENCE_SECONDS).done:
        return None
    if building.exception():
        _start.cache_clear()  # So that the next request tries again.
    return building.result().nearest(row, count)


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
