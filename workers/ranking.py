"""Re-rank a hunt."""

import functools

from skyglean.ml.rankers import make_ranker
from skyglean.ml.rankers.base import Pool, Ranker
from skyglean.webapp.classifiers.orders import retrain_if_due
from skyglean.webapp.hunts import rankings
from skyglean.webapp.jobs.models import Job
from skyglean.workers.runner import Progress


def rank_hunt(job: Job, progress: Progress) -> str:
    rerank(job.arguments["hunt"])
    retrain_if_due(job.arguments["hunt"])
    return ""


def rerank(hunt_key: str) -> None:
    hunt, basis = rankings.snapshot(hunt_key)
    latest = hunt.latest_ranking()
    if latest is None or latest.revision < basis.revision:
        ranker = _fitted(basis.ranker, hunt.seed, hunt.dataset.pool)
        rankings.publish(hunt, basis, ranker.rank(basis.labels, basis.available, rankings.LEADERS))


@functools.lru_cache(maxsize=2)
def _fitted(name: str, seed: int, pool: Pool) -> Ranker:
    return make_ranker(name, random_state=seed).fit(pool)
