import numpy as np

from skyglean.ml import similarity
from skyglean.ml.rankers.base import Pool
from skyglean.ml.rankers.chance import Chance
from skyglean.ml.replay import replay


class InOrder(Chance):
    """Shows rows in their order, and notes the labels that it is given."""

    def fit(self, pool):
        self._scores, self.given = -np.arange(len(pool)), []
        return self

    def rank(self, labels, available, count):
        self.given.append(list(labels.rows))
        return super().rank(labels, available, count)


def test_ranker_learns_only_the_answers_that_it_asked_for():
    ranker = InOrder().fit(Pool({"table": np.zeros((7, 1))}))
    truth = np.array([4, np.nan, 3.9, 5, 0, 4, 5])
    assert replay(ranker, truth, views=5, batch=2) == [1, 1, 2, 2, 3]
    assert ranker.given == [[], [0, 2], [0, 2, 3, 4]]


def test_similar_candidates_are_the_nearest_others():
    features = np.array([[0], [10], [1], [3]], np.float32)
    assert similarity.SimilarityIndex(features).nearest(0, 9) == [2, 3, 1]


def test_index_for_large_pools_recalls_the_exact_neighbours(monkeypatch):
    random = np.random.default_rng(0)
    centres = random.normal(size=(40, 16))[random.integers(40, size=8000)]
    features = (centres + random.normal(size=centres.shape) / 3).astype(np.float32)
    exact = similarity.SimilarityIndex(features)
    monkeypatch.setattr(similarity, "EXACT_ROWS", 0)
    quick = similarity.SimilarityIndex(features)
    shared = [len(set(exact.nearest(row, 20)) & set(quick.nearest(row, 20))) for row in range(50)]
    assert np.mean(shared) >= 19
