import numpy as np
import pytest

from skyglean.ml.rankers import screening
from skyglean.ml.rankers.auto import Auto
from skyglean.ml.rankers.base import Labels, Pool, best
from skyglean.ml.rankers.belief import Belief

ROWS = 30_000


@pytest.fixture(scope="module")
def pool():
    random = np.random.default_rng(0)
    kinds = random.zipf(1.5, ROWS) % 60

    def clustered(width):
        features = random.normal(size=(60, width))[kinds] + random.normal(0, 0.6, (ROWS, width))
        features -= features.mean(0)
        return (features / features.var(0).sum() ** 0.5).astype(np.float32)

    return Pool({"a": clustered(24), "b": clustered(12)})


@pytest.fixture(scope="module")
def labels(pool):
    """The finds lie in a ball, which no linear score can describe."""
    distances = np.linalg.norm(pool.first[:150] - pool.first[3], axis=1)
    return Labels(np.arange(150), 5.0 * (distances <= np.sort(distances)[10]))


def test_screened_leaders_are_those_of_the_exact_model(pool, labels, monkeypatch):
    available = np.arange(ROWS) >= len(labels)
    screened = Auto().fit(pool).rank(labels, available, 100)
    monkeypatch.setattr(screening, "WHOLE_ROWS", ROWS)
    exact = Auto().fit(pool).rank(labels, available, 100)

    tops = [set(best(ranking.scores, available, 100)) for ranking in (screened, exact)]
    assert len(tops[0] & tops[1]) >= 90
    is_given = ~np.isnan(screened.predicted)
    assert is_given[screened.leaders].all()
    assert screened.predicted[is_given] == pytest.approx(exact.predicted[is_given], abs=1e-3)


def test_only_a_few_thousand_rows_are_scored_exactly(pool, labels, monkeypatch):
    counts, forecast = [], Belief.forecast

    def counting(self, points):
        counts.append(len(points))
        return forecast(self, points)

    monkeypatch.setattr(Belief, "forecast", counting)
    Auto().fit(pool).rank(labels, np.ones(ROWS, bool), 100)
    assert sum(counts) == screening.ANCHORS + sum(screening.ROUNDS)


@pytest.mark.parametrize("left", [0, 7, 4000])
def test_a_nearly_exhausted_pool_gives_what_is_left(pool, left):
    available = np.arange(ROWS) < left
    ranking = Auto().fit(pool).rank(Labels(np.empty(0, int), np.empty(0)), available, 100)
    assert len(set(ranking.leaders)) == min(left, 100)
    assert available[ranking.leaders].all()
    assert np.isfinite(ranking.scores).all()
