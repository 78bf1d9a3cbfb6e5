import numpy as np
import pyarrow as pa
import pytest

from skyglean.ml import similarity
from skyglean.ml.similarity import SimilarityIndex, squared_distances
from skyglean.sky.candidates import Chunk
from skyglean.sky.store import writer
from skyglean.sky.store.dataset import Store

NAMES = ("left", "right")


@pytest.fixture
def features():
    random = np.random.default_rng(0)
    centres = random.normal(size=(40, 16))[random.integers(40, size=8000)]
    return (centres + random.normal(size=centres.shape) / 3).astype(np.float32)


@pytest.fixture
def store(features, tmp_path, monkeypatch):
    """Four shards, with the features split between two sets."""
    monkeypatch.setattr(writer, "SHARD_BYTES", 1)
    ids = np.arange(len(features)).astype(str).reshape(4, -1)
    writer.write_batch([Chunk(pa.table({"id": part})) for part in ids], tmp_path / "batch")
    store = Store([tmp_path / "batch"])
    for shard, part in zip(store.shards, np.split(features, 4), strict=True):
        for name, half in zip(NAMES, np.hsplit(part, 2), strict=True):
            shard.write_features(name, half)
    return store


def test_vectors_come_in_the_order_asked_for(store, features):
    rows = [7999, 0, 2000, 1, 0]
    np.testing.assert_array_equal(store.vectors(NAMES, rows), features[rows])


@pytest.mark.parametrize(("exact_rows", "least_shared"), [(10_000, 20), (0, 19)])
def test_index_recalls_the_nearest_others(
    store, features, tmp_path, monkeypatch, exact_rows, least_shared
):
    monkeypatch.setattr(similarity, "EXACT_ROWS", exact_rows)
    index = SimilarityIndex(store, NAMES, tmp_path / "index")
    shared = []
    for row in range(0, 8000, 200):
        nearest = np.linalg.norm(features - features[row], axis=1).argsort()[1:21]
        shared.append(len(set(nearest) & set(index.nearest(row, 20))))
    assert np.mean(shared) >= least_shared


def test_distance_is_to_the_nearest_example(store, features):
    expected = np.minimum(*(np.sum((features - features[row]) ** 2, axis=1) for row in (3, 6000)))
    rows = np.array([7999, 3, 0, 2000, 1999])
    found = squared_distances(store, NAMES, np.array([3, 6000]), rows)
    np.testing.assert_allclose(found, expected[rows], atol=1e-4)


def test_damaged_index_is_built_again(store, tmp_path, monkeypatch):
    monkeypatch.setattr(similarity, "EXACT_ROWS", 0)
    before = SimilarityIndex(store, NAMES, tmp_path / "index").nearest(5, 8)
    (tmp_path / "index").write_bytes(b"damaged")
    assert SimilarityIndex(store, NAMES, tmp_path / "index").nearest(5, 8) == before
