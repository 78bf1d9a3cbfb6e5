"""BYOL, FixMatch, and feature sets that are added to a dataset later."""

import numpy as np
import pytest
import torch

from skyglean.ml.features import byol, embedding, encoder
from skyglean.ml.rankers import fixmatch, make_ranker
from skyglean.ml.rankers.base import Labels, Pool
from skyglean.sky.errors import InputError
from skyglean.sky.simulation import galaxies
from skyglean.sky.store.dataset import Store
from skyglean.sky.store.writer import write_batch
from tests.samples import simulated_stamps


def ignore(done):
    pass


def stored_galaxies(folder):
    kinds = galaxies.shuffle_kinds({"spiral": 8, "ring": 4}, 0)
    write_batch(galaxies.simulate(kinds, 0), folder)
    return Store([folder])


def test_interrupted_byol_goes_on_to_the_same_weights(tmp_path):
    calm, crashed = stored_galaxies(tmp_path / "calm"), stored_galaxies(tmp_path / "crashed")
    byol.train_byol(calm, ignore)

    def crash_late(done):
        if done > 0.8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        byol.train_byol(crashed, crash_late)
    reports = []
    byol.train_byol(crashed, reports.append)
    assert reports == [5 / 6, 1]
    assert len({(path / byol.BYOL_CHECKPOINT).read_bytes() for path in tmp_path.iterdir()}) == 1


def test_byol_learns_to_match_two_views_of_a_stamp(monkeypatch):
    monkeypatch.setattr(byol, "STEPS", 60)
    images = encoder.portraits(simulated_stamps(spiral=12, merger=12)[1])
    learner = byol.Learner().cpu()

    def matched():
        random = torch.Generator().manual_seed(0)
        views = [learner.online(encoder.augment(images, 1, random)) for _ in range(8)]
        ranks = torch.cdist(views[0], torch.stack(views[1:])).argsort().argsort()
        return ranks.diagonal(dim1=1, dim2=2).float().mean()

    before = matched()
    for step in range(byol.STEPS):
        learner.learn(images, step)
    assert matched() < 0.7 * before


def test_later_batch_and_examples_land_in_the_first_batchs_byol_space(tmp_path):
    first, later = stored_galaxies(tmp_path / "first"), stored_galaxies(tmp_path / "later")
    byol.train_byol(first, ignore)
    embedding.fit_spaces(first, {"byol": {}}, ignore)
    for batch in (first, later):
        embedding.embed_shard(batch, 0, [embedding.Space.load(first.folders[0], "byol")], ignore)
    examples = embedding.embed_examples(first, ["table", "byol"], [first.stamp(3)])

    assert first.features("byol").var(0).sum() == pytest.approx(1, abs=1e-3)
    np.testing.assert_allclose(later.features("byol"), first.features("byol"), atol=1e-4)
    assert list(examples) == ["byol"]
    np.testing.assert_allclose(examples["byol"], first.features("byol")[3:4], atol=1e-3)


def test_examples_need_a_set_made_from_stamps(tmp_path):
    store = stored_galaxies(tmp_path)
    with pytest.raises(InputError, match="not ranked on stamps"):
        embedding.embed_examples(store, ["table"], [store.stamp(0)])


def test_fixmatch_learns_from_the_pixels_alone(monkeypatch):
    monkeypatch.setattr(fixmatch, "STEPS", 60)
    kinds, stamps = simulated_stamps(elliptical=60, ring=15)
    is_ring = np.array(list(kinds.values())) == "ring"
    rows = np.concatenate([np.flatnonzero(is_ring)[:5], np.flatnonzero(~is_ring)[:10]])
    pool = Pool({"blank": np.zeros((75, 1), np.float32)}, stamps.__getitem__)
    labels, available = Labels(rows, 5.0 * is_ring[rows]), ~np.isin(range(75), rows)
    assert is_ring[make_ranker("fixmatch").fit(pool).rank(labels, available, 10).leaders].sum() >= 8


def test_fixmatch_says_that_it_needs_stamps():
    with pytest.raises(InputError, match="needs stamps"):
        make_ranker("fixmatch").fit(Pool({"table": np.zeros((5, 1), np.float32)}))
