import numpy as np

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
