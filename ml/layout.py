"""Lay a feature space out on a plane."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors

LANDMARKS = 4000  # t-SNE places this many, and the rest are placed by their neighbours among them.
NEIGHBOURS = 4
CHUNK_ROWS = 50_000


def landmark_rows(size: int) -> NDArray[np.int64]:
    return np.sort(np.random.default_rng(0).permutation(size)[:LANDMARKS])


def lay_out(landmarks: NDArray[np.float32]) -> NDArray[np.float32]:
    """Places of shape (row, 2), within −1 to 1."""
    if len(landmarks) < 10 or landmarks.shape[1] < 3:
        places = np.pad(landmarks, ((0, 0), (0, 1)))[:, :2]
    else:
        tsne = TSNE(perplexity=min(30, len(landmarks) / 4), max_iter=500, random_state=0)
        places = tsne.fit_transform(landmarks)
    places = places - (places.max(axis=0) + places.min(axis=0)) / 2
    return places / (np.abs(places).max() or 1)


def place_by_neighbours(
    features: NDArray[np.float32],
    landmarks: NDArray[np.float32],
    places: NDArray[np.float32],
    progress: Callable[[float], None],
) -> NDArray[np.float32]:
    """Put each row between its nearest landmark and those of its other neighbours that lie close by
    on the map. A plain mean would strand it between two islands."""
    finder = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(landmarks)), algorithm="brute")
    finder.fit(landmarks)
    spacing = 2 / np.sqrt(len(landmarks))
    parts = [np.empty((0, 2), np.float32)]
    for start in range(0, len(features), CHUNK_ROWS):
        distances, nearest = finder.kneighbors(features[start : start + CHUNK_ROWS])
        around = places[nearest]
        apart = np.linalg.norm(around - around[:, :1], axis=2) / (2 * spacing)
        weights = np.exp(-(apart**2)) / (distances**4 + 1e-12)
        parts.append(np.einsum("nk,nkd->nd", weights / weights.sum(1, keepdims=True), around))
        progress(min((start + CHUNK_ROWS) / len(features), 1))
    return np.concatenate(parts).astype(np.float32)
