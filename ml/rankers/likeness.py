"""How alike two candidates are in one feature set, and how odd each is."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

KERNELS = 2  # For each set: nearness and direction.
LENGTH_SCALE = 1.0  # A set has a total variance of 1.
REFERENCE_ROWS = 2048
NEIGHBOURS = 8
ODD = 1.0  # In sigmas. Beyond it lie ever more artefacts,
BEYOND_ODD = 0.25  # so further sigmas count for only this much.

Vectors = NDArray[np.float32]


class Likeness:
    """Measures taken against a fixed sample of the set, so that they cost the same for each row.

    A vector of NaNs is like nothing, and of middling oddness.
    """

    def __init__(self, features: Vectors, random: np.random.Generator) -> None:
        sample = random.choice(len(features), min(len(features), REFERENCE_ROWS), replace=False)
        self._reference = features[sample]
        # Half way to whitening: a rare kind shows in the minor components, but so does noise.
        self._gains = (self._reference.var(axis=0) + 1e-3 / features.shape[1]) ** -0.25
        self._usual_gaps = np.sort(self._gaps(self._reference))

    def kernels(self, some: Vectors, others: Vectors) -> NDArray[np.float32]:
        """Of shape (kernel, some, other), and 1 between a vector and itself.

        The first is Matérn 3/2 in the distance, and says "near my finds". The second is the
        cosine of the angle at the centre of the data, and says "odd in the same way as my finds".
        """
        apart = np.sqrt(3 / LENGTH_SCALE**2 * _squared_distances(some, others))
        nearness = (1 + apart) * np.exp(-apart)
        direction = self._directions(some) @ self._directions(others).T
        kernels = np.stack([nearness, direction])
        kernels[:, np.isnan(some[:, 0])] = kernels[:, :, np.isnan(others[:, 0])] = 0
        return kernels

    def oddness(self, features: Vectors) -> NDArray[np.float32]:
        """The distance to the nearest neighbours, as a normal score that flattens past `ODD`."""
        gaps = self._gaps(features)
        quantiles = (self._usual_gaps.searchsorted(gaps) + 0.5) / (len(self._usual_gaps) + 1)
        sigmas = special.ndtri(quantiles)
        sigmas -= (1 - BEYOND_ODD) * (sigmas - ODD).clip(min=0)
        return np.where(np.isnan(gaps), 0, sigmas).astype(np.float32)

    def _gaps(self, features: Vectors) -> NDArray[np.float32]:
        distances = _squared_distances(features, self._reference)
        count = min(NEIGHBOURS, len(self._reference) - 1)
        distances.partition(count, axis=1)
        # The nearest of all may be the row itself, so it is left out.
        nearest = np.sort(distances[:, : count + 1], axis=1)[:, 1:]
        return np.sqrt(nearest).sum(axis=1)

    def _directions(self, features: Vectors) -> Vectors:
        scaled = features * self._gains
        return scaled / (np.linalg.norm(scaled, axis=1, keepdims=True) + 1e-9)


def _squared_distances(some: Vectors, others: Vectors) -> NDArray[np.float32]:
    # In single precision, the rounding for a wild outlier would swamp the length scale.
    wide, others_wide = some.astype(np.float64), others.astype(np.float64)
    distances = -2 * wide @ others_wide.T
    distances += np.square(wide).sum(axis=1)[:, None]
    distances += np.square(others_wide).sum(axis=1)
    return distances.astype(np.float32).clip(min=0)
