"""How alike two candidates are in one feature set, and how odd each is."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

KERNEL_SHARES = (0.25, 0.25, 0.5)  # Of a set's weight, before any labels.
LENGTH_SCALE = 0.5  # A set has a total variance of 1.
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

        The first says "near my finds". The others use only the direction from the centre of the
        data, and say "odd in the same way as my finds": one sharply, and the cosine broadly.
        """
        cosines = self._directions(some) @ self._directions(others).T
        squared_chords = (2 - 2 * cosines).clip(min=0)
        nearness = _matern(_squared_distances(some, others))
        kernels = np.stack([nearness, _matern(squared_chords), cosines])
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
        nearest = np.sqrt(np.sort(distances[:, : count + 1], axis=1))
        is_in_reference = nearest[:, :1] < 1e-5  # A row is not its own neighbour.
        return np.where(is_in_reference, nearest[:, 1:], nearest[:, :-1]).sum(axis=1)

    def _directions(self, features: Vectors) -> Vectors:
        scaled = features * self._gains
        return scaled / (np.linalg.norm(scaled, axis=1, keepdims=True) + 1e-9)


def _matern(squared_distances: NDArray[np.float32]) -> NDArray[np.float32]:
    apart = np.sqrt(3 / LENGTH_SCALE**2 * squared_distances)
    return (1 + apart) * np.exp(-apart)


def _squared_distances(some: Vectors, others: Vectors) -> NDArray[np.float32]:
    # In single precision, the rounding for a wild outlier would swamp the length scale.
    wide, others_wide = some.astype(np.float64), others.astype(np.float64)
    distances = -2 * wide @ others_wide.T
    distances += np.square(wide).sum(axis=1)[:, None]
    distances += np.square(others_wide).sum(axis=1)
    return distances.astype(np.float32).clip(min=0)
