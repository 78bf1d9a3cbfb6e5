"""The shape of a light curve, from the `light-curve` library."""

from typing import Any

import light_curve
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from skyglean.ml.features import Extractor, Inputs
from skyglean.sky.errors import InputError

_FEATURES = light_curve.Extractor(
    light_curve.Amplitude(transform="arcsinh"),
    light_curve.AndersonDarlingNormal(transform="arcsinh"),
    light_curve.BeyondNStd(1),
    light_curve.BeyondNStd(2),
    light_curve.Cusum(),
    light_curve.Eta(),
    light_curve.InterPercentileRange(0.1, transform="arcsinh"),
    light_curve.Kurtosis(transform="arcsinh"),
    light_curve.LinearTrend(transform="arcsinh"),
    light_curve.MagnitudePercentageRatio(0.4, 0.05),
    light_curve.MaximumSlope(transform="arcsinh"),
    light_curve.Median(transform="arcsinh"),
    light_curve.MedianAbsoluteDeviation(transform="arcsinh"),
    light_curve.ReducedChi2(transform="arcsinh"),
    light_curve.Skew(transform="arcsinh"),
    light_curve.StetsonK(),
)


class LightCurveShape(Extractor):
    """Amplitude, skew, smoothness and the like, in each candidate's best-sampled band."""

    standardise = True
    variance_kept = 0.99

    def __call__(self, inputs: Inputs) -> NDArray[np.floating]:
        if "light_curve" not in inputs.catalogue.column_names:
            raise InputError("The dataset is ranked on light curves, which this batch lacks.")
        return np.array([_describe(curve.values) for curve in inputs.catalogue["light_curve"]])


def _describe(points: pa.StructArray | None) -> NDArray[Any]:
    if not points:
        return np.full(len(_FEATURES.names), np.nan)
    times, values, errors, bands = (
        part.to_numpy(zero_copy_only=False) for part in points.flatten()
    )
    if np.isnan(times).all():
        times = np.arange(float(len(times)))
    names, counts = np.unique(bands.astype(str), return_counts=True)
    usable = np.isfinite(times + values) & (bands.astype(str) == names[counts.argmax()])
    errors = np.where(np.isfinite(errors) & (errors > 0), errors, 1.0)
    times, first = np.unique(times[usable], return_index=True)
    curve = times, values[usable][first], errors[usable][first]
    return _FEATURES(*curve, sorted=True, fill_value=np.nan)
