import numpy as np
import pytest

from skyglean.ml.rankers import make_ranker, neighbour, screening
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


def test_screened_recommender_keeps_the_exact_ones_leaders(pool, labels, monkeypatch):
    available = np.arange(ROWS) >= len(labels)
    screened = make_ranker("gp").fit(pool).rank(labels, available, 100).leaders
    monkeypatch.setattr(screening, "WHOLE_ROWS", ROWS)
    exact = make_ranker("gp").fit(pool).rank(labels, available, 100).leaders
    assert len(set(screened) & set(exact)) >= 90


def test_neighbour_score_stops_early_with_the_leaders_of_a_whole_pass(pool, labels, monkeypatch):
    monkeypatch.setattr(screening, "WHOLE_ROWS", 3000)
    monkeypatch.setattr(neighbour, "BLOCK_ROWS", 64)
    available, ranker = np.arange(ROWS) % 3 > 0, make_ranker("neighbour").fit(pool)
    early, whole = (ranker.rank(labels, available, count) for count in (50, ROWS))
    assert early.leaders.tolist() == whole.leaders[:50].tolist()
    assert np.isfinite(early.predicted).sum() < ROWS / 4


def test_rough_forest_loses_none_of_the_oddest(pool, monkeypatch):
    monkeypatch.setattr(screening, "WHOLE_ROWS", 3000)
    nothing, available = Labels(np.empty(0, int), np.empty(0)), np.ones(ROWS, bool)
    quick = make_ranker("neighbour").fit(pool).rank(nothing, available, 100).leaders
    monkeypatch.setattr(neighbour, "ODDEST_SHARE", 1)
    thorough = make_ranker("neighbour").fit(pool).rank(nothing, available, 100).leaders
    assert len(set(quick) & set(thorough)) >= 95
