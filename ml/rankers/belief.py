"""A Gaussian process over several feature sets, which learns from the labels how much each counts.

For a label y, scaled to lie between 0 and 1:

    y = a + Σ bₛ · oddnessₛ + f + noise,    f ~ GP(0, Σ wₖ · kernelₖ)

The priors of the bₛ are positive, so odd candidates lead until the finds say otherwise.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from skyglean.ml.rankers.base import FIND_SCORE, TOP_SCORE
from skyglean.ml.rankers.likeness import KERNEL_SHARES, Likeness, Vectors

BASE_RATE, BASE_RATE_VARIANCE = 0.02, 0.02  # The prior of a,
ODDNESS_GAIN, ODDNESS_GAIN_VARIANCE = 0.04, 0.01  # and of Σ bₛ.
AMPLITUDE = 0.1  # Σ wₖ
NOISE = 0.05
WEIGHT_STEPS = 10
WEIGHT_PRIOR = 0.7  # The pull towards the first weights, in labels.
MAX_WEIGHING_LABELS = 250


@dataclass(frozen=True)
class Points:
    """Candidates or examples, as the process sees them."""

    sets: Sequence[Vectors]
    oddness: NDArray[np.float32]  # (point, set)

    def __len__(self) -> int:
        return len(self.oddness)

    def __getitem__(self, rows: slice | NDArray[np.int64]) -> "Points":
        return Points([features[rows] for features in self.sets], self.oddness[rows])

    def __add__(self, others: "Points") -> "Points":
        sets = [np.vstack(pair) for pair in zip(self.sets, others.sets, strict=True)]
        return Points(sets, np.vstack([self.oddness, others.oddness]))

    @property
    def prior_mean(self) -> NDArray[np.float32]:
        return BASE_RATE + ODDNESS_GAIN * self.oddness.mean(axis=1)


@dataclass(frozen=True)
class Forecast:
    mean: NDArray[np.float32]
    variance: NDArray[np.float32]  # Without the noise.
    explained: NDArray[np.float32]  # (label, point); its inner products come off the covariance.


class Belief:
    """The posterior, given the `scores` of the `known` points."""

    def __init__(
        self, likenesses: Sequence[Likeness], known: Points, scores: NDArray[np.floating]
    ) -> None:
        self._likenesses, self._known = likenesses, known
        self.has_find = bool((scores >= FIND_SCORE).any())
        kernels = self._kernels(known, known).astype(np.float64)
        kernels[:, range(len(known)), range(len(known))] = 1
        trend = self._trend(known)
        rest = trend @ trend.T + NOISE * np.eye(len(known))
        surprises = scores / TOP_SCORE - known.prior_mean

        some = slice(None, None, len(known) // MAX_WEIGHING_LABELS + 1)
        weights = _weigh(kernels[:, some, some], rest[some, some], surprises[some])
        self.weights = weights.astype(np.float32)

        root = linalg.cholesky(np.tensordot(weights, kernels, 1) + rest, lower=True)
        whiten = linalg.solve_triangular(root, np.eye(len(known)), lower=True)
        self._whiten = whiten.astype(np.float32)
        self._whitened_surprises = (whiten @ surprises).astype(np.float32)

    def forecast(self, points: Points) -> Forecast:
        explained = self._whiten @ self.prior_covariance(self._known, points)
        mean = points.prior_mean + self._whitened_surprises @ explained
        prior_variance = AMPLITUDE + np.square(self._trend(points)).sum(axis=1)
        variance = (prior_variance - np.square(explained).sum(axis=0)).clip(min=0)
        return Forecast(mean, variance, explained)

    def prior_covariance(self, some: Points, others: Points) -> NDArray[np.float32]:
        covariance = np.tensordot(self.weights, self._kernels(some, others), 1)
        return covariance + self._trend(some) @ self._trend(others).T

    def nearness(self, points: Points) -> NDArray[np.float32]:
        """For each pair, their nearness in the set that best tells them apart."""
        return self._kernels(points, points)[:: len(KERNEL_SHARES)].min(axis=0)

    def _trend(self, points: Points) -> NDArray[np.float32]:
        """The terms in a and bₛ, as features whose inner products are their prior covariance."""
        constant = np.full((len(points), 1), BASE_RATE_VARIANCE**0.5, np.float32)
        # Misses alone would turn bₛ negative, and send the search into the crowded middle.
        variance = ODDNESS_GAIN_VARIANCE / len(points.sets) if self.has_find else 0
        return np.hstack([constant, variance**0.5 * points.oddness])

    def _kernels(self, some: Points, others: Points) -> NDArray[np.float32]:
        triples = zip(self._likenesses, some.sets, others.sets, strict=True)
        return np.concatenate([likeness.kernels(a, b) for likeness, a, b in triples])


def _weigh(
    kernels: NDArray[np.float64], rest: NDArray[np.floating], surprises: NDArray[np.floating]
) -> NDArray[np.float64]:
    """Fixed-point steps up the marginal likelihood, keeping the sum of the weights.

    Each weight becomes the variance that its part of f shows, per degree of freedom that it uses.
    """
    shares = np.resize(KERNEL_SHARES, len(kernels))
    weights = first = AMPLITUDE * shares / shares.sum()
    for _ in range(WEIGHT_STEPS):
        precision = np.linalg.inv(np.tensordot(weights, kernels, 1) + rest)
        pulls = precision @ surprises
        shown = weights**2 * (kernels @ pulls @ pulls)
        used = weights * np.tensordot(kernels, precision)
        weights = (shown + WEIGHT_PRIOR * first) / (used + WEIGHT_PRIOR)
        weights *= AMPLITUDE / weights.sum()
    return weights
