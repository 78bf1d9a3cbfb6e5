"""PCA, kept as plain arrays so that a later batch lands in the same space."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

MAX_COMPONENTS = 128


@dataclass(frozen=True)
class Projection:
    """y = (x − centre) · matrix, scaled so that the total variance of y is 1.

    A value that is missing or infinite counts as the centre.
    """

    centre: NDArray[np.float64]  # (feature,)
    matrix: NDArray[np.float64]  # (feature, component)

    @classmethod
    def fit(cls, sample: NDArray[np.floating], *, standardise: bool, variance_kept: float) -> Self:
        sample = np.where(np.isfinite(sample), sample, np.nan).astype(np.float64)
        sample[:, np.isnan(sample).all(axis=0)] = 0
        scaler = StandardScaler().fit(sample)
        scale = scaler.scale_ if standardise else np.ones(sample.shape[1])
        scaled = np.nan_to_num((sample - scaler.mean_) / scale)

        variances, directions = np.linalg.eigh(scaled.T @ scaled / len(scaled))
        variances, directions = variances[::-1].clip(min=0), directions[:, ::-1]
        enough = variances.cumsum().searchsorted(variance_kept * variances.sum() * (1 - 1e-9)) + 1
        count = min(int(enough), MAX_COMPONENTS)
        spread = np.sqrt(variances[:count].sum()) or 1.0
        return cls(scaler.mean_, directions[:, :count] / scale[:, None] / spread)

    def __call__(self, features: NDArray[np.floating]) -> NDArray[np.float32]:
        offsets = np.nan_to_num(features - self.centre, posinf=0, neginf=0)
        # An absurd outlier stays the furthest point, but its squared distance stays finite.
        return (offsets @ self.matrix).clip(-1e6, 1e6).astype(np.float32)
