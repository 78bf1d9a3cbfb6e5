import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

from skyglean.ml.features import Inputs, make_extractor
from skyglean.ml.features.table import column_quantiles


def reshape(name, first_batch, values):
    settings = {
        "columns": ["x"],
        "quantiles": column_quantiles(pa.table({"x": first_batch}), ["x"]),
    }
    return make_extractor(name, settings)(Inputs(catalogue=pa.table({"x": values})))[:, 0]


def test_ranks_turn_a_heavy_tail_into_normal_scores():
    values = np.random.default_rng(0).lognormal(sigma=3, size=5000)
    exact = stats.norm.ppf(stats.rankdata(values) / 5001)
    assert np.abs(reshape("table_ranks", values, values) - exact).mean() < 0.02


def test_later_values_are_measured_against_the_first_batch():
    compressed = reshape("table_asinh", np.arange(101.0), [50.0, 100.0, 5050.0])
    assert compressed == pytest.approx(np.arcsinh([0, 1, 100]), abs=0.01)


@pytest.mark.parametrize("name", ["table_ranks", "table_asinh"])
def test_rare_flag_is_kept_and_a_missing_value_stays_missing(name):
    usual, flagged, missing = reshape(name, [0.0] * 97 + [1.0, 1.0, None], [0.0, 1.0, None])
    assert flagged > usual + 1
    assert np.isnan(missing)
