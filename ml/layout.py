"""Lay a feature space out on a plane."""

import numpy as np
from numpy.typing import NDArray
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors

LANDMARKS = 4000  # t-SNE places this many, and the rest are placed by their neighbours among them.
NEIGHBOURS = 4


def lay_out(landmarks: NDArray[np.float32]) -> NDArray[np.float32]:
    """Places of shape (row, 2), within −1 to 1."""
    if len(landmarks) < 10 or landmarks.shape[1] < 3:
        places = np.pad(landmarks, ((0, 0), (0, 1)))[:, :2]
    else:
        tsne = TSNE(perplexity=min(30, len(landmarks) / 4), max_iter=500, random_state=0)
        places = tsne.fit_transform(landmarks)
    places = places - (places.max(axis=0) + places.min(axis=0)) / 2
    return places / (np.abs(places).max() or 1)


class Placer:
    """Puts each row between its nearest landmark and those other neighbours that lie close to that
    one on the map. A plain mean would strand it between two islands."""

    def __init__(self, landmarks: NDArray[np.float32], places: NDArray[np.float32]) -> None:
        count = min(NEIGHBOURS, len(landmarks))
        self._finder = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(landmarks)
        self._places = places
        self._reach = 4 / np.sqrt(len(landmarks))  # About twice their spacing.

    def __call__(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        distances, nearest = self._finder.kneighbors(features)
        around = self._places[nearest]
        apart = np.linalg.norm(around - around[:, :1], axis=2) / self._reach
        weights = np.exp(-(apart**2)) / (distances**4 + 1e-12)
        weights /= weights.sum(axis=1, keepdims=True)
        return np.einsum("nk,nkd->nd", weights, around).astype(np.float32)
