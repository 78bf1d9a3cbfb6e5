"""Completeness against magnitude, stage by stage, and the depth that each stage loses."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from skyglean.sky.orbits.sphere import Floats

Flags = NDArray[np.bool_]

PERCENTILES = (2.5, 97.5)
BINS = 12
CURVE_POINTS = 80
LEAST_SOURCES = 10


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. NaN where the data cannot give one."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Band:
    """Completeness at some magnitudes, with its 95% interval."""

    mag: Floats
    value: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Stage:
    name: str
    entered: int
    passed: int
    conditional: Band  # In bins, of the sources that passed the stage before.
    end_to_end: Band  # In bins, of all the sources.
    curve: Band  # Fitted to the end-to-end outcomes.
    half_mag: Estimate  # Where that curve falls through 50%, if it does among these sources.
    depth_loss_mag: Estimate  # From the first stage's `half_mag` to this one's.


def completeness(
    mag: Floats,
    passed: Mapping[str, Flags],
    *,
    judged: Mapping[str, Flags] | None = None,
    groups: NDArray[Any] | None = None,
    resamples: int = 200,
    seed: int = 0,
) -> list[Stage]:
    """Follow sources of known magnitude, missed ones included, through successive stages.

    `passed` gives each stage's outcomes in order, such as the search's, the model's and the
    people's. A stage that has seen only a random sample of what reached it names that sample in
    `judged`, and is taken to treat the rest alike. The report ends at a stage that has seen none.

    The curve is peak / (1 + exp((m − middle) / width)), fitted to the single outcomes. Its
    intervals come from resampling `groups` (one object in several epochs is one group), with the
    same resamples for every stage, so that the depth lost is a paired difference.
    """
    known = np.isfinite(mag)
    if known.sum() < LEAST_SOURCES or np.ptp(mag[known]) == 0:
        return []
    mag = mag[known]
    draws = _resample(np.arange(len(mag)) if groups is None else groups[known], resamples, seed)
    grid = np.linspace(mag.min(), mag.max(), CURVE_POINTS)

    stages, halves = [], []
    survived, weight = np.ones(len(mag), bool), np.ones(len(mag))
    for name, outcomes in passed.items():
        entered = survived & judged[name][known] if judged and name in judged else survived
        if not entered.any():
            break
        weight = np.where(survived, weight * entered * survived.sum() / entered.sum(), weight)
        survived = entered & outcomes[known]
        peak, middle, width = np.transpose(_fit_each(mag, survived, draws * weight))
        half = middle + width * np.log(np.where(peak > 0.5, 2 * peak - 1, np.nan))
        halves.append(np.where((half > grid[0]) & (half < grid[-1]), half, np.nan))
        fitted = _curve(grid[:, None], peak, middle, width)
        stages.append(
            Stage(
                name,
                int(entered.sum()),
                int(survived.sum()),
                conditional=_binned(mag, survived, entered.astype(float)),
                end_to_end=_binned(mag, survived, weight),
                curve=Band(grid, fitted[:, 0], *np.percentile(fitted, PERCENTILES, axis=1)),
                half_mag=_estimate(halves[-1]),
                depth_loss_mag=_estimate(halves[0] - halves[-1]),
            )
        )
    return stages


def _curve(mag: Floats, peak: Floats, middle: Floats, width: Floats) -> Floats:
    return peak * special.expit((middle - mag) / width)


def _resample(groups: NDArray[Any], resamples: int, seed: int) -> Floats:
    """How often each source is drawn, of shape (1 + resamples, source). Row 0 is the sample."""
    names, group = np.unique(groups, return_inverse=True)
    chances = np.full(len(names), 1 / len(names))
    draws = np.random.default_rng(seed).multinomial(len(names), chances, resamples)
    return np.vstack([np.ones(len(groups)), draws[:, group]])


def _fit_each(mag: Floats, found: Flags, weights: Floats) -> list[Floats]:
    """Peak, middle and width by maximum likelihood, for each row of weights."""

    def cost(parameters: Floats, weight: Floats) -> tuple[float, Floats]:
        peak, middle, width = parameters
        chance = _curve(mag, peak, middle, width).clip(1e-12, 1 - 1e-12)
        pull = weight * (chance - found) / (1 - chance)  # The slope of the cost in log(chance).
        edge = pull * (1 - chance / peak) / width
        gradient = [pull.sum() / peak, edge.sum(), edge @ (mag - middle) / width]
        return float(-weight @ np.log(np.where(found, chance, 1 - chance))), np.array(gradient)

    def fit(start: Floats, weight: Floats) -> Floats:
        bounds = [(1e-3, 1 - 1e-6), (mag.min() - 2, mag.max() + 2), (0.02, 3)]
        return optimize.minimize(cost, start, (weight,), "SLSQP", jac=True, bounds=bounds).x

    weights = weights / len(mag)
    best = fit(
        np.array([0.9, np.quantile(mag, np.average(found, weights=weights[0])), 0.3]), weights[0]
    )
    return [best, *(fit(best, weight) for weight in weights[1:])]


def _estimate(values: Floats) -> Estimate:
    """From the sample's value followed by the resamples', nearly all of which must have one."""
    if np.isnan(values).mean() > PERCENTILES[0] / 100:
        return Estimate(float(values[0]), np.nan, np.nan)
    return Estimate(float(values[0]), *np.nanpercentile(values, PERCENTILES).tolist())


def _binned(mag: Floats, found: Flags, weight: Floats) -> Band:
    """Weighted shares in the bins that hold any source, with Wilson's intervals."""
    edges = np.histogram_bin_edges(mag, BINS)
    sums = np.array(
        [np.histogram(mag, edges, weights=each)[0] for each in (weight, weight**2, weight * found)]
    )
    filled = sums[0] > 0
    total, squares, hits = sums[:, filled]
    share, slack = hits / total, special.ndtri(PERCENTILES[1] / 100) ** 2 * squares / total**2
    reach = np.sqrt(slack * share * (1 - share) + slack**2 / 4)
    low, high = ((share + slack / 2 + side * reach) / (1 + slack) for side in (-1, 1))
    return Band(((edges[:-1] + edges[1:]) / 2)[filled], share, low, high)
