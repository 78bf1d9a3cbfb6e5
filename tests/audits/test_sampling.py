import json
from collections import Counter
from dataclasses import asdict

import numpy as np
import pytest

from skyglean.ml.audits.sampling import Draw, draw


def draw_from(scores, count, *, eligible=None, archived=None, seed=0):
    eligible = np.ones(len(scores), bool) if eligible is None else eligible
    archived = np.zeros(len(scores), bool) if archived is None else archived
    return draw(scores, eligible, archived, count, 7, np.random.default_rng(seed))


@pytest.mark.parametrize("rows", [0, 1, 15, 16, 100])
def test_asking_for_too_many_draws_each_eligible_row_once(rows):
    eligible = np.arange(200) % 2 == 0
    eligible[2 * rows :] = False
    draws = draw_from(np.arange(200.0), 150, eligible=eligible)
    assert sorted(each.row for each in draws) == np.flatnonzero(eligible).tolist()


@pytest.mark.parametrize("scores", [np.arange(40.0), np.zeros(40)], ids=["distinct", "tied"])
def test_rows_are_drawn_as_often_as_their_probabilities_say(scores):
    draws = [draw_from(scores, 1, seed=seed)[0] for seed in range(4000)]
    stated = {each.row: each.probability for each in draws}
    counts = Counter(each.row for each in draws)
    assert sum(stated.values()) == pytest.approx(1)
    for row, probability in stated.items():
        assert counts[row] == pytest.approx(4000 * probability, abs=4 * counts[row] ** 0.5)


def test_a_probability_allows_for_the_draws_before_it():
    probabilities = [each.probability for each in draw_from(np.arange(4.0), 4)]
    assert probabilities == pytest.approx([1 / 4, 1 / 3, 1 / 2, 1])


def test_a_draw_lies_in_the_stratum_that_it_records():
    ranks = np.random.default_rng(0).permutation(5000)
    for each in draw_from(-ranks.astype(np.float32), 300):
        assert each.rows_above <= ranks[each.row] < each.rows_above + each.stratum_size
        assert (each.eligible, each.finds) == (5000, 7)


def test_draws_favour_high_scores_and_still_reach_the_lowest():
    rows = np.array([each.row for each in draw_from(np.arange(100_000.0), 500)])
    assert np.mean(rows >= 90_000) > 0.3
    assert np.mean(rows < 50_000) > 0.15


def test_the_archive_is_drawn_from_even_where_it_has_no_scores():
    archived = np.arange(1000) < 500
    draws = draw_from(np.where(archived, np.nan, np.arange(1000.0)), 50, archived=archived)
    assert {each.archived for each in draws} == {True, False}
    assert all(each.archived == (each.row < 500) == (each.rows_above == 500) for each in draws)


def test_a_draw_survives_json():
    (drawn,) = draw_from(np.arange(100, dtype=np.float32), 1)
    assert Draw(**json.loads(json.dumps(asdict(drawn)))) == drawn
