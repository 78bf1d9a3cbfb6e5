import tracemalloc

import numpy as np
import pytest
from sklearn.gaussian_process.kernels import Matern

from skyglean.ml.rankers import auto, belief
from skyglean.ml.rankers.auto import Auto
from skyglean.ml.rankers.base import Labels, Pool, Reason
from skyglean.ml.rankers.likeness import Likeness
from skyglean.ml.replay import replay

NO_LABELS = Labels(np.empty(0, int), np.empty(0))


def blobs(*sizes, seed=0):
    """Well-parted kinds, in the order of their sizes, and the kind of each row."""
    kinds = np.repeat(np.arange(len(sizes)), sizes)
    features = 8 * np.eye(8)[kinds] + np.random.default_rng(seed).normal(size=(len(kinds), 8))
    features -= features.mean(0)
    return (features / features.var(0).sum() ** 0.5).astype(np.float32), kinds


def rank(sets, labels, count):
    available = ~np.isin(np.arange(len(Pool(sets))), labels.rows)
    return Auto().fit(Pool(sets)).rank(labels, available, count)


def test_first_leaders_cover_every_kind():
    features, kinds = blobs(500, 200, 40, 20, 10, 10)
    ranking = rank({"a": features}, NO_LABELS, 10)
    assert set(kinds[ranking.leaders]) == set(range(6))
    assert set(ranking.reasons) <= {Reason.COVERAGE, Reason.OUTLIER}


def test_one_labelled_example_is_followed_at_once():
    features, kinds = blobs(500, 30, 30)
    ranking = rank({"a": features}, Labels(np.array([559]), np.array([5.0])), 8)
    assert list(kinds[ranking.leaders]) == [2] * 8
    assert ranking.reasons == [Reason.LIKE_FINDS] * 8


def test_example_from_outside_the_pool_is_followed_though_it_lacks_a_set():
    features, kinds = blobs(500, 30, 31)
    sets = {"stamp": features[:-1], "table": blobs(560)[0]}
    labels = Labels(NO_LABELS.rows, NO_LABELS.scores, {"stamp": features[-1:]})
    assert list(kinds[rank(sets, labels, 8).leaders]) == [2] * 8


def test_weight_moves_to_the_set_that_explains_the_labels():
    telling, kinds = blobs(60, 20)
    sets = [blobs(40, 40, seed=1)[0][np.random.default_rng(0).permutation(80)], telling]
    likenesses = [Likeness(features, np.random.default_rng(0)) for features in sets]
    points = belief.Points(sets, np.zeros((80, 2), np.float32))
    idle, useful = belief.Belief(likenesses, points, 5.0 * kinds).weights.reshape(2, -1).sum(1)
    assert useful > 3 * idle


def test_nearness_is_scikit_learns_matern_kernel():
    features, _ = blobs(20, 20)
    nearness, *_ = Likeness(features, np.random.default_rng(0)).kernels(features[:5], features)
    np.testing.assert_allclose(nearness, Matern(0.5, nu=1.5)(features[:5], features), atol=1e-5)


def test_batch_is_not_filled_with_twins():
    features, kinds = blobs(500, 40)
    features[501:521] = features[500] + 1e-3
    leaders = rank({"a": features}, Labels(np.array([500]), np.array([5.0])), 4).leaders
    assert np.isin(leaders, range(501, 521)).sum() == 1
    assert (kinds[leaders] == 1).all()


@pytest.mark.parametrize("count", [1, 10])
def test_second_kind_is_found_long_before_the_first_runs_out(count):
    features, kinds = blobs(600, 200, 15)
    ranker, viewed = Auto().fit(Pool({"a": features})), np.arange(600, 610)
    while len(viewed) < 60:
        labels, available = Labels(viewed, 5.0 * (kinds[viewed] > 0)), ~np.isin(range(815), viewed)
        viewed = np.append(viewed, ranker.rank(labels, available, count).leaders)
    assert 2 in kinds[viewed]


def test_useless_set_does_little_harm():
    features, kinds = blobs(500, 100, 25)
    noise = blobs(625, seed=1)[0]
    ranker = Auto().fit(Pool({"noise": noise, "a": features}))
    assert replay(ranker, 5.0 * (kinds == 2), views=50, batch=10)[-1] >= 22


def test_early_finds_outlast_thousands_of_rejections():
    features, kinds = blobs(3000, 30, 30)
    rows = np.array([3058, 3059, *range(2900)])
    assert len(rows) > auto.MAX_LABELS
    leaders = rank({"a": features}, Labels(rows, 5.0 * (kinds[rows] == 2)), 7).leaders
    assert (kinds[leaders] == 2).all()


def test_memory_for_a_ranking_grows_by_only_a_few_numbers_a_row():
    def peak_bytes(rows):
        ranker = Auto().fit(Pool({"a": blobs(rows)[0]}))
        tracemalloc.start()
        ranker.rank(Labels(np.arange(100), np.arange(100) % 6.0), np.arange(rows) >= 100, 50)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak

    assert peak_bytes(13_000) - peak_bytes(3000) < 10_000 * 100
