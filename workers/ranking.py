"""Re-rank a hunt."""

from typing import NamedTuple

import psutil

from skyglean.ml.rankers import make_ranker
from skyglean.ml.rankers.base import Pool, Ranker
from skyglean.webapp.classifiers.orders import retrain_if_due
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.hunts import rankings
from skyglean.webapp.jobs.models import Job
from skyglean.workers.runner import Progress

# Of the datasets that were ranked last: a third of the memory, at about a kilobyte a row.
KEPT_ROWS = psutil.virtual_memory().total // 3000


class Loaded(NamedTuple):
    pool: Pool
    rankers: dict[tuple[str, int], Ranker]  # Fitted, by name and seed.


_loaded: dict[str, Loaded] = {}  # By dataset, the one that was used longest ago first.


def rank_hunt(job: Job, progress: Progress) -> str:
    rerank(job.arguments["hunt"])
    retrain_if_due(job.arguments["hunt"])
    return ""


def rerank(hunt_key: str) -> None:
    hunt, basis = rankings.snapshot(hunt_key)
    latest = hunt.latest_ranking()
    if latest is None or latest.revision < basis.revision:
        ranker = _fitted(hunt.dataset, basis.ranker, hunt.seed)
        rankings.publish(hunt, basis, ranker.rank(basis.labels, basis.available, rankings.LEADERS))


def rerank_dataset(dataset: Dataset) -> None:
    """For a process that will not rank again soon, and so should not keep the features."""
    for hunt in dataset.hunts.all():
        rerank(hunt.pk)
    _loaded.pop(dataset.pk, None)


def _fitted(dataset: Dataset, name: str, seed: int) -> Ranker:
    pool, rankers = _load(dataset)
    if (name, seed) not in rankers:
        rankers[name, seed] = make_ranker(name, random_state=seed).fit(pool)
    return rankers[name, seed]


def _load(dataset: Dataset) -> Loaded:
    """Whatever must make way for a dataset's features is dropped before they are read."""
    loaded = _loaded.pop(dataset.pk, None)
    rows = len(dataset.store)
    if loaded and (len(loaded.pool), list(loaded.pool.sets)) != (rows, dataset.feature_sets):
        loaded = None
    while _loaded and rows + sum(len(each.pool) for each in _loaded.values()) > KEPT_ROWS:
        del _loaded[next(iter(_loaded))]
    _loaded[dataset.pk] = loaded or Loaded(dataset.load_pool(), {})
    return _loaded[dataset.pk]
