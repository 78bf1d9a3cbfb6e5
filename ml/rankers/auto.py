"""The default ranker: cover the space until the first find, then follow the finds."""

from collections.abc import Iterator
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skyglean.ml.rankers.base import TOP_SCORE, Labels, Pool, Ranker, Ranking, Reason, best
from skyglean.ml.rankers.belief import NOISE, Belief, Points
from skyglean.ml.rankers.likeness import ODD, Likeness
from skyglean.ml.rankers.screening import Screen

CHUNK_ROWS = 1024
MAX_LABELS = 600
HEAD = 48  # Leaders that are chosen with regard to each other: two screens of the grid.
SHORTLIST = 200  # Rows of each sort that the head is chosen from.
OPTIMISM = 0.25  # Standard deviations added to the expected label.
JITTER = 0.003  # Breaks near ties, so that two seeds do not open alike.
TWINS = 0.98  # The nearness above which one answer will do for both.
ODDEST_EVERY = 10  # Turns, before the first find.
SCOUT_EVERY = 20  # Turns, after it.
SCOUT_CEILING = 0.25  # A scout gains nothing by being more promising than this,
SCOUT_OPTIMISM = 2.0  # and much by being unknown.


class Auto(Ranker):
    """An upper confidence bound on a `Belief`, with the head of the list kept varied."""

    def fit(self, pool: Pool) -> Self:
        random = np.random.default_rng(self.random_state)
        self._names = list(pool.sets)
        self._likenesses = [Likeness(features, random) for features in pool.sets.values()]
        self._sets = list(pool.sets.values())
        self._oddness = np.full((len(pool), len(self._sets)), np.nan, np.float32)
        self._jitter = JITTER * random.standard_normal(len(pool), np.float32)
        self._lottery = random.random(len(pool), np.float32)
        self._screen = Screen(self._sets, random)
        return self

    def rank(self, labels: Labels, available: NDArray[np.bool_], count: int) -> Ranking:
        belief = Belief(self._likenesses, *self._evidence(labels))
        scores, mean, variance, *oddness = self._screen(partial(self._assess, belief), available)

        # Counted from the first label, the turns come round however often the list is remade.
        turns = range(len(labels), len(labels) + min(count, HEAD))
        is_scout = belief.has_find & ((np.array(turns) + 1) % SCOUT_EVERY == 0)
        if belief.has_find:
            novelty = np.minimum(mean, SCOUT_CEILING) + SCOUT_OPTIMISM * np.sqrt(variance)
            picks = self._follow(belief, scores, novelty, available, is_scout)
        else:
            shortlist = _shortlist(available, scores, self._lottery, *oddness)
            picks = self._cover(belief, shortlist, turns)
        head = np.fromiter(picks, np.int64)
        others = available.copy()
        others[head] = False
        leaders = np.concatenate([head, best(scores, others, count - len(head))])

        reasons = self._reasons(leaders, mean[leaders], belief.has_find)
        for place in np.flatnonzero(is_scout[: len(head)]):
            reasons[place] = Reason.UNCERTAIN
        spread = np.sqrt(variance + NOISE)
        return Ranking(leaders, reasons, scores, TOP_SCORE * mean, TOP_SCORE * spread)

    def _assess(self, belief: Belief, rows: NDArray[np.int64]) -> NDArray[np.float32]:
        """The rows' scores, means, variances and oddness in each set, as (quantity, row)."""
        values = np.empty((3 + len(self._sets), len(rows)), np.float32)
        for start in range(0, len(rows), CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            points = self._at(rows[chunk])
            forecast = belief.forecast(points)
            scores = _promise(forecast.mean, forecast.variance) + self._jitter[rows[chunk]]
            values[:, chunk] = scores, forecast.mean, forecast.variance, *points.oddness.T
        return values

    def _at(self, rows: NDArray[np.int64]) -> Points:
        """Oddness is slow to measure, so a row's is measured when first needed, and kept."""
        new = rows[np.isnan(self._oddness[rows, 0])]
        self._oddness[new] = self._points([features[new] for features in self._sets]).oddness
        return Points(self._sets, self._oddness)[rows]

    def _points(self, sets: list[NDArray[np.float32]]) -> Points:
        pairs = zip(self._likenesses, sets, strict=True)
        return Points(sets, np.column_stack([likeness.oddness(each) for likeness, each in pairs]))

    def _evidence(self, labels: Labels) -> tuple[Points, NDArray[np.float64]]:
        kept = _most_telling(labels.scores, self._lottery[labels.rows])
        known, scores = self._at(labels.rows[kept]), labels.scores[kept]
        given = {n: labels.examples[n][:MAX_LABELS] for n in self._names if n in labels.examples}
        if not given:
            return known, scores
        count = max(map(len, given.values()))
        sets = [
            given.get(name, np.full((count, features.shape[1]), np.nan, np.float32))
            for name, features in zip(self._names, self._sets, strict=True)
        ]
        return known + self._points(sets), np.concatenate([scores, np.full(count, TOP_SCORE)])

    def _cover(self, belief: Belief, rows: NDArray[np.int64], turns: range) -> Iterator[int]:
        """Choose each row as if those before it had already turned out to be dull.

        What is wanted may stand out in only one set, so the sets take turns to show their oddest.
        """
        points, bonus = self._at(rows), self._jitter[rows]
        forecast = belief.forecast(points)
        mean, explained = forecast.mean, forecast.explained
        covariance = belief.prior_covariance(points, points) - explained.T @ explained
        for turn in turns[: len(rows)]:
            merit = _promise(mean, covariance.diagonal().clip(min=0))
            if turn % ODDEST_EVERY == 0:
                merit = merit + points.oddness[:, turn // ODDEST_EVERY % len(points.sets)]
            pick = np.argmax(merit + bonus)
            yield rows[pick]
            bonus[pick] = -np.inf
            gain = covariance[pick] / (max(covariance[pick, pick], 0) + NOISE)
            mean = mean - gain * max(mean[pick], 0)
            covariance -= np.outer(gain, covariance[pick])

    def _follow(
        self,
        belief: Belief,
        scores: NDArray[np.floating],
        novelty: NDArray[np.floating],
        available: NDArray[np.bool_],
        is_scout: NDArray[np.bool_],
    ) -> Iterator[int]:
        """Take the best rows but not their twins, and on a scout's turn the most novel."""
        rows = _shortlist(available, scores, novelty)
        are_twins = belief.nearness(self._at(rows)) > TWINS
        is_open = np.ones(len(rows), bool)
        for scouting in is_scout:
            if not is_open.any():
                return
            pick = np.argmax(np.where(is_open, (novelty if scouting else scores)[rows], -np.inf))
            yield rows[pick]
            is_open &= ~are_twins[pick]
            is_open[pick] = False

    def _reasons(
        self, leaders: NDArray[np.int64], mean: NDArray[np.float32], has_find: bool
    ) -> list[Reason]:
        points = self._at(leaders)
        is_liked = has_find & (mean > points.prior_mean + 0.1)
        is_odd = points.oddness.mean(axis=1) > ODD
        otherwise = Reason.BEST_GUESS if has_find else Reason.COVERAGE
        return [
            Reason.LIKE_FINDS if liked else Reason.OUTLIER if odd else otherwise
            for liked, odd in zip(is_liked, is_odd, strict=True)
        ]


def _promise(mean: NDArray[np.float32], variance: NDArray[np.float32]) -> NDArray[np.floating]:
    return mean + OPTIMISM * np.sqrt(variance)


def _shortlist(available: NDArray[np.bool_], *merits: NDArray[np.floating]) -> NDArray[np.int64]:
    return np.unique(np.concatenate([best(merit, available, SHORTLIST) for merit in merits]))


def _most_telling(scores: NDArray[np.float64], lottery: NDArray[np.float32]) -> NDArray[np.int64]:
    """The cost is cubic in the labels, so keep a third each of best, latest and any others.

    The latest are the ranker's own recent mistakes, which it would otherwise go on making.
    """
    priority = lottery.copy()
    priority[np.lexsort(np.stack([lottery, scores]))[-MAX_LABELS // 3 :]] = 1
    priority[-MAX_LABELS // 3 :] = 1
    return np.sort(np.argsort(-priority)[:MAX_LABELS])
