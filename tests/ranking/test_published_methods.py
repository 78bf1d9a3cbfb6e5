"""The published rankers against references that share no code with them."""

import numpy as np
import pytest
from scipy import integrate, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel

from skyglean.ml.rankers.base import Labels, Pool
from skyglean.ml.rankers.gaussian_process import Recommender, log_expected_improvement
from skyglean.ml.rankers.neighbour import NeighbourScore, neighbour_score

NO_LABELS = Labels(np.empty(0, int), np.empty(0))


@pytest.fixture
def task():
    random = np.random.default_rng(0)
    features = random.normal(size=(300, 4)).astype(np.float32) / 2
    scores = (2 + 2 * features[:60, 0] + random.normal(size=60) / 2).round().clip(0, 5)
    return Pool({"table": features}), Labels(np.arange(60), scores), np.arange(300) >= 60


def test_neighbour_score_matches_values_worked_by_hand():
    # At distance 0, S′ = S·u: 4 × 0.95 for û = 5, and 4 × 0.117 for û = 0, which is clipped to 0.1.
    # At the mean distance with û = 2.5: 2 × tanh(e − 1 + artanh 0.525) = 2 × tanh(2.30150).
    scores = neighbour_score(
        np.array([4.0, 4.0, 2.0, 3.0]), np.array([5, 0, 2.5, 0]), np.array([0.0, 0.0, 1.0, 3.0])
    )
    assert scores == pytest.approx([3.8, 0.468, 1.96031, 3.0], abs=1e-4)


def test_labels_only_ever_lower_an_outlier_score(task):
    pool, labels, available = task
    ranker = NeighbourScore().fit(pool)
    before, after = (ranker.rank(given, available, 5).scores for given in (NO_LABELS, labels))
    assert (before.min(), before.max()) == pytest.approx((0, 5))
    assert (after <= before).all()
    assert (after < before).any()


def test_recommender_agrees_with_scikit_learn(task):
    pool, labels, available = task
    ranking = Recommender().fit(pool).rank(labels, available, 10)

    reference = GaussianProcessRegressor(Matern(nu=1.5) + WhiteKernel())
    reference.fit(pool.first[labels.rows].astype(float), labels.scores)
    mean, spread = reference.predict(pool.first.astype(float), return_std=True)
    np.testing.assert_allclose(ranking.predicted, mean, atol=0.01)
    np.testing.assert_allclose(ranking.spread, spread, atol=0.01)

    gain = mean - labels.scores.max() - 0.5
    improvement = gain * stats.norm.cdf(gain / spread) + spread * stats.norm.pdf(gain / spread)
    assert list(ranking.leaders) == list(60 + np.argsort(-improvement[60:])[:10])


def test_recommender_starts_with_a_tenth_of_the_first_component_each(task):
    pool, _, _ = task
    start = Recommender().fit(pool).rank(NO_LABELS, np.ones(300, bool), 10).leaders
    assert sorted(pool.first[:, 0].argsort().argsort()[start] // 30) == list(range(10))


def test_past_the_limit_on_labels_the_finds_are_kept(task):
    pool, _, _ = task
    labels = Labels(np.arange(200), 5.0 * (np.arange(200) < 3))
    kept, scores = Recommender().fit(pool)._training_set(labels, 20)
    assert (len(kept), scores.sum()) == (20, 15)


@pytest.mark.parametrize("mean", [7.0, 5.0, 1.0])
def test_log_expected_improvement_matches_its_integral(mean):
    expected, _ = integrate.quad(
        lambda y: (y - 5.5) * stats.norm.pdf(y, mean, 0.8), 5.5, 20, epsabs=0
    )
    (got,) = log_expected_improvement(np.array([mean]), np.array([0.8]), 5.5)
    assert got == pytest.approx(np.log(expected))


def test_log_expected_improvement_keeps_the_order_where_the_plain_one_underflows():
    scores = log_expected_improvement(np.array([0.0, 0.1, 0.2]), np.full(3, 0.03), 5.5)
    assert np.isfinite(scores).all()
    assert (np.diff(scores) > 0).all()
