"""What is drawn for a candidate besides its stamp, or in place of one."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skyglean.ml.features.table import feature_columns
from skyglean.sky.candidates import unit_of
from skyglean.sky.store.dataset import Store
from skyglean.webapp.charts import Axis

BAND_COLOURS = {"g": "#5fd0a0", "r": "#ff8a7a", "i": "#f2c14e", "u": "#8fa8ff", "z": "#d29bff"}
OTHER_COLOURS = ("#6cc4ff", "#f2c14e", "#5fd0a0", "#ff8a7a", "#d29bff")
MAX_POINTS = 2000
MAX_COLUMNS = 60
SAMPLE_ROWS = 10_000


@dataclass(frozen=True)
class Series:
    band: str
    colour: str
    points: list[tuple[float, float, float, float]]  # x, y and the two ends of the error bar.


@dataclass(frozen=True)
class LightCurvePlot:
    x: Axis
    y: Axis
    series: list[Series]


def light_curve_plot(store: Store, row: int) -> LightCurvePlot | None:
    if "light_curve" not in store.catalogue.column_names:
        return None
    points: list[dict[str, Any]] = store.catalogue["light_curve"][row].as_py() or []
    times, values, errors = (
        np.array([point[name] for point in points], float) for name in ("mjd_utc", "value", "error")
    )
    timed = np.isfinite(times).any()
    times = times if timed else np.arange(1.0, len(points) + 1)
    shown = np.flatnonzero(np.isfinite(times) & np.isfinite(values))
    if not len(shown):
        return None
    shown = shown[:: -(-len(shown) // MAX_POINTS)]

    unit = unit_of(store.catalogue.schema.field("light_curve"))
    x = Axis.around("MJD" if timed else "epoch", times[shown], 56, 390)
    errors = np.nan_to_num(errors, posinf=0)
    reach = np.median(errors[shown])
    span = [values[shown].min() - reach, values[shown].max() + reach]
    if unit == "mag":
        y = Axis.around("magnitude", span, 26, 204)
    else:
        y = Axis.around(f"flux ({unit})" if unit else "flux", [0, *span], 204, 26)

    places = np.column_stack([x(times), y(values), y(values - errors), y(values + errors)])
    bands = np.array([point["band"] or "" for point in points])
    series = [
        Series(
            band,
            BAND_COLOURS.get(band, OTHER_COLOURS[number % len(OTHER_COLOURS)]),
            places[shown[bands[shown] == band]].tolist(),
        )
        for number, band in enumerate(dict.fromkeys(bands[shown].tolist()))
    ]
    return LightCurvePlot(x, y, series)


@dataclass(frozen=True)
class Bar:
    """Where one of a candidate's values lies among the dataset's, drawn out from the median."""

    name: str
    value: float | None
    percentile: float

    @property
    def start(self) -> float:
        return min(self.percentile, 50)

    @property
    def length(self) -> float:
        return round(abs(self.percentile - 50), 1)

    @property
    def is_extreme(self) -> bool:
        return self.length >= 48


def profile(store: Store, row: int) -> list[Bar]:
    bars = []
    for name, sample in _sorted_samples(store).items():
        value = store.catalogue[name][row].as_py()
        if value is None or np.isnan(value) or not len(sample):
            bars.append(Bar(name, None, 50))
        else:
            ends = sample.searchsorted(value, "left") + sample.searchsorted(value, "right")
            bars.append(Bar(name, value, round(50 * float(ends) / len(sample), 1)))
    return bars


@functools.lru_cache(maxsize=8)
def _sorted_samples(store: Store) -> dict[str, NDArray[np.float64]]:
    step = -(-len(store) // SAMPLE_ROWS)
    names = feature_columns(store.catalogue.schema)[:MAX_COLUMNS]
    samples = {name: store.numbers(name)[::step] for name in names}
    return {name: np.sort(values[~np.isnan(values)]) for name, values in samples.items()}
