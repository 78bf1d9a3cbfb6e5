"""What every ranker must do."""

import numpy as np
import pytest

from skyglean.ml.rankers import RANKERS, make_ranker
from skyglean.ml.rankers.base import Labels, Pool
from skyglean.ml.replay import replay
from skyglean.sky.stamps import GREY, Stamp

pytestmark = pytest.mark.parametrize("name", RANKERS)


def pool_of(features):
    """Its stamps are alike, so that only the features tell."""
    stamp = Stamp(np.zeros((1, 4, 4), np.uint8), GREY)
    return Pool({"table": features.astype(np.float32)}, lambda row: stamp)


@pytest.fixture
def clusters():
    """A common kind, a loud and dull rare kind, and the wanted rare kind in the last 20 rows."""
    random = np.random.default_rng(0)
    centres = np.repeat([[0, 0, 0], [0, 9, 0], [4, 0, 3]], [360, 20, 20], axis=0)
    features = (centres + random.normal(size=(400, 3)) * 0.6) / 2.7
    return pool_of(features), np.repeat([0.0, 5.0], [380, 20])


def labels_for(rows, truth):
    return Labels(np.array(rows, int), truth[rows])


@pytest.mark.parametrize("labelled", [0, 1, 30])
def test_leaders_are_available_distinct_and_explained(name, clusters, labelled):
    pool, truth = clusters
    available = np.arange(400) % 3 == 0
    ranking = (
        make_ranker(name)
        .fit(pool)
        .rank(labels_for(range(399, 399 - labelled, -1), truth), available, 50)
    )
    assert len(set(ranking.leaders)) == len(ranking.reasons) == 50
    assert available[ranking.leaders].all()
    assert np.isfinite(ranking.scores).all()


def test_ranking_depends_only_on_the_seed_and_labels(name, clusters):
    pool, truth = clusters
    labels, everything = labels_for(range(370, 390), truth), np.ones(400, bool)
    fresh, used = (make_ranker(name, random_state=3).fit(pool) for _ in range(2))
    used.rank(labels_for(range(15), truth), everything, 10)
    assert list(fresh.rank(labels, everything, 20).leaders) == list(
        used.rank(labels, everything, 20).leaders
    )


def test_identical_candidates_are_ranked_to_the_last(name):
    pool = pool_of(np.zeros((14, 1)))
    found = replay(make_ranker(name).fit(pool), np.repeat([0.0, 5.0], 7), views=99, batch=4)
    assert (len(found), found[-1]) == (14, 7)


def test_wild_outlier_does_not_spoil_the_other_scores(name, clusters):
    pool, truth = clusters
    pool.sets["table"][0] = 1e6
    labels = labels_for([0, *range(370, 390)], truth)
    assert np.isfinite(make_ranker(name).fit(pool).rank(labels, truth > 0, 5).scores).all()


def test_learning_finds_far_more_than_chance(name, clusters):
    pool, truth = clusters
    found = replay(make_ranker(name).fit(pool), truth, views=50, batch=10)[-1]
    assert found <= 7 if name == "random" else found >= 15


def test_shuffled_answers_yield_no_more_than_chance(name, clusters):
    pool, _ = clusters
    truth = np.random.default_rng(1).permutation(np.repeat([0.0, 5.0], [360, 40]))
    assert replay(make_ranker(name).fit(pool), truth, views=50, batch=10)[-1] <= 10
