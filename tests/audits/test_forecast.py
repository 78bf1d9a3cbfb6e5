import numpy as np
import pytest

from skyglean.ml.audits.forecast import next_hundred


@pytest.mark.parametrize("outcomes", [[], [False] * 99, [True] * 9])
def test_there_is_no_forecast_while_the_ranker_is_learning(outcomes):
    assert next_hundred(outcomes) is None


def test_recent_views_count_most():
    drying_up = [True] * 50 + [False] * 100
    assert next_hundred(drying_up).high < next_hundred(drying_up[::-1]).value


def test_a_long_drought_forecasts_little():
    forecast = next_hundred([True] * 50 + [False] * 500)
    assert forecast.low == 0
    assert forecast.value <= 1


@pytest.mark.parametrize("half_life_views", [50, 200, np.inf])
def test_intervals_hold_whether_the_yield_falls_or_lasts(half_life_views):
    chances = 0.4 * 0.5 ** (np.arange(200) / half_life_views)
    hunts = np.random.default_rng(0).random((30, 200)) < chances
    pairs = [(next_hundred(hunt[:100]), hunt[100:].sum()) for hunt in hunts]
    assert np.mean([forecast.low <= finds <= forecast.high for forecast, finds in pairs]) >= 0.9
