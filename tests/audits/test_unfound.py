import numpy as np
import pytest

from skyglean.ml.audits.sampling import Draw, draw
from skyglean.ml.audits.unfound import MIN_AUDITS, Unfound, estimate


def simulated_hunt(seed, *, separation, hidden=0):
    """The true number unfound of 150 in 3,000, and its estimate after 200 views and 200 audits."""
    rng = np.random.default_rng(seed)
    is_find = np.arange(3000) < 150
    scores = rng.normal(size=3000)
    scores[hidden:150] += separation
    order = np.argsort(-scores)
    eligible, archived, draws = np.ones(3000, bool), np.zeros(3000, bool), []
    for _ in range(10):
        eligible[order[eligible[order]][:20]] = False
        draws += draw(scores, eligible, archived, 20, is_find[~eligible].sum(), rng)
        eligible[[each.row for each in draws]] = False
    hits = [is_find[each.row] for each in draws]
    return is_find[eligible].sum(), estimate(draws, hits, is_find[~eligible].sum(), eligible.sum())


def uniform_draws(count, *, rows, finds):
    return [Draw(row, 1 / rows, False, 0, rows, rows, finds) for row in range(count)]


@pytest.mark.parametrize(("separation", "hidden"), [(0, 0), (1, 0), (2, 0), (3, 30)])
def test_intervals_hold_the_true_number(separation, hidden):
    hunts = [simulated_hunt(seed, separation=separation, hidden=hidden) for seed in range(50)]
    assert np.mean([each.low <= unfound <= each.high for unfound, each in hunts]) >= 0.9
    assert np.median([each.value - unfound for unfound, each in hunts]) == pytest.approx(0, abs=25)


def test_a_better_ranker_gives_a_narrower_interval():
    poor, good = (simulated_hunt(0, separation=separation)[1] for separation in (0, 3))
    assert good.high - good.low < (poor.high - poor.low) / 2


def test_uniform_audits_give_the_textbook_answer():
    result = estimate(
        uniform_draws(1000, rows=10_000, finds=0), [True] * 20 + [False] * 980, 20, 9000
    )
    # The total, by Jeffreys' interval for 20 hits in a tenth of the rows.
    assert 20 + result.value == pytest.approx(202, rel=0.03)
    assert 20 + result.high == pytest.approx(303, rel=0.03)


def test_finds_made_since_the_draws_are_no_longer_unfound():
    draws, hits = uniform_draws(1000, rows=10_000, finds=0), [True] * 30 + [False] * 970
    before, after = (estimate(draws, hits, finds, 8000) for finds in (30, 130))
    assert before.value - after.value == pytest.approx(100, abs=10)


def test_without_audits_it_cannot_tell():
    assert estimate([], [], 100, 500) == Unfound(0, 0, 500, can_tell=False, more_needed=MIN_AUDITS)


@pytest.mark.parametrize("audits", [0, 5])
def test_with_no_rows_left_nothing_is_unfound(audits):
    result = estimate(uniform_draws(audits, rows=20, finds=0), [False] * audits, 3, 0)
    assert result == Unfound(0, 0, 0, can_tell=True, more_needed=0)


def test_it_neither_counts_nor_asks_for_more_rows_than_are_left():
    result = estimate(uniform_draws(10, rows=14, finds=0), [True] * 10, 10, 4)
    assert result.high == result.more_needed == 4


def test_it_can_tell_after_about_as_many_more_audits_as_it_asked_for():
    def after(audits):
        return estimate(uniform_draws(audits, rows=10**5, finds=20), [False] * audits, 20, 10**5)

    needed = 50 + after(50).more_needed
    assert not after(round(0.8 * needed)).can_tell
    assert after(round(1.2 * needed)).can_tell


def test_finds_undone_since_the_draws_leave_a_valid_interval():
    result = estimate(uniform_draws(50, rows=1000, finds=40), [True] + [False] * 49, 0, 990)
    assert 0 < result.low < 40 + 20 < result.high < 990
