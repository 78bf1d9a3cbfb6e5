from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import timm
import torch
from sklearn.decomposition import PCA
from timm.models._hub import save_for_hf

from skyglean.ml.features import backbone, embedding, make_extractor
from skyglean.ml.features.projection import Projection
from skyglean.sky.candidates import Chunk
from skyglean.sky.errors import InputError
from skyglean.sky.stamps import GREY, TRIPLET, Stamp
from skyglean.sky.store import writer
from skyglean.sky.store.dataset import Store
from tests.samples import simulated_stamps


def saved_network(folder, name):
    torch.manual_seed(0)
    save_for_hf(timm.create_model(name), folder, safe_serialization=True)
    return {"model": str(folder)}


@pytest.fixture(scope="module", params=["morphology", "isophotes", "backbone", "close_up"])
def extractor(request, tmp_path_factory):
    """The backbone has random weights and comes from a local folder, so no download is needed."""
    if request.param in ("morphology", "isophotes"):
        return make_extractor(request.param, {})
    return make_extractor(request.param, saved_network(tmp_path_factory.mktemp("net"), "resnet10t"))


@pytest.fixture(scope="module")
def stamps():
    return simulated_stamps(merger=3, lens=3)[1]


@pytest.mark.parametrize(
    "change",
    [lambda p: p[:, ::-1], lambda p: np.rot90(p, axes=(1, 2)), lambda p: (p + 30) * 1e-12],
    ids=["flip", "quarter turn", "sky level and unit"],
)
def test_features_are_indifferent_to(extractor, stamps, change):
    original = extractor(None, stamps)
    changed = extractor(None, [replace(stamp, pixels=change(stamp.pixels)) for stamp in stamps])
    assert np.abs(changed - original).max() < 0.02 * np.abs(original[0] - original[1]).max()


@pytest.mark.parametrize("extractor", ["morphology", "backbone"], indirect=True)
def test_features_keep_colour(extractor, stamps):
    first, second = stamps[:2]
    original, swapped, other = extractor(
        None, [first, replace(first, pixels=first.pixels[::-1]), second]
    )
    assert np.linalg.norm(swapped - original) > 0.2 * np.linalg.norm(other - original)


def test_any_stamp_gets_finite_features(extractor):
    noise = np.random.default_rng(0).normal(size=(5, 9, 9)).astype(np.float32)
    odd = [
        None,
        Stamp(np.full((1, 8, 8), np.nan, "f4"), ("r",)),
        Stamp(np.zeros((1, 1, 1), "u1"), GREY),
        Stamp(np.where(noise > 1, np.inf, noise * 1e30).astype("f4"), tuple("ugriz")),
        Stamp(noise[:3, :4], TRIPLET),
        Stamp(np.where(noise[:3] > 1, np.finfo("f4").min, noise[:3]), TRIPLET),
        Stamp(noise[:3], ("coadd_mean", "epoch_1", "epoch_2")),
    ]
    assert np.isfinite(extractor(None, odd)).all()


def test_isophotes_set_a_bent_source_apart_from_straight_ones_of_any_direction():
    y, x = np.indices((96, 96)) - 47.5

    def source(angle, bend):
        along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        light = np.exp(-((along / 20) ** 2) - ((across - bend * along**2) / 4) ** 2)
        return Stamp(light[None].astype("f4"), ("r",))

    sources = [source(0.2, 0), source(1.0, 0), source(0.2, 0.02)]
    straight, turned, bent = make_extractor("isophotes", {})(None, sources)
    assert np.linalg.norm(bent - straight) > 4 * np.linalg.norm(turned - straight)


@pytest.mark.parametrize("name", ["test_vit", "test_efficientnet"])
def test_other_kinds_of_network_work(tmp_path, stamps, name):
    features = make_extractor("backbone", saved_network(tmp_path, name))(None, stamps[:2])
    assert not np.allclose(*features)


def test_unknown_backbone_is_named():
    with pytest.raises(InputError, match="no_such_net"):
        make_extractor("backbone", {"model": "no_such_net"})


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_backbone_on_the_gpu_agrees_with_the_cpu(tmp_path, stamps, monkeypatch):
    settings = saved_network(tmp_path, "resnet10t")
    on_gpu = make_extractor("backbone", settings)(None, stamps)
    monkeypatch.setattr(backbone, "best_device", lambda: torch.device("cpu"))
    np.testing.assert_allclose(
        on_gpu, make_extractor("backbone", settings)(None, stamps), atol=1e-2
    )


def test_projection_is_scikit_learns_pca_with_unit_total_variance():
    sample = np.random.default_rng(0).normal(size=(200, 6)) * [9, 5, 3, 2, 0.1, 0.1]
    ours = Projection.fit(sample, standardise=False, variance_kept=0.95)(sample)
    reference = PCA(0.95).fit_transform(sample)
    np.testing.assert_allclose(
        abs(ours), abs(reference) / np.sqrt(reference.var(0).sum()), atol=1e-5
    )


def test_missing_values_count_as_typical():
    sample = np.array([[1, np.nan, 5], [3, np.nan, 5], [np.inf, np.nan, 5]])
    projected = Projection.fit(sample, standardise=True, variance_kept=1)(sample)
    assert np.abs(projected).ravel() == pytest.approx([1.5**0.5, 1.5**0.5, 0])


def test_interrupted_embedding_goes_on_to_the_same_result(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "SHARD_BYTES", 1)
    monkeypatch.setattr(embedding, "SAMPLE_ROWS", 4)
    chunks = [Chunk(pa.table({"id": [f"{n}a", f"{n}b"], "x": [n, n**2]})) for n in range(5)]

    def embed(name, progress=lambda done: None):
        embedding.embed_first(Store([tmp_path / name]), "table", {"columns": ["x"]}, progress)
        return Store([tmp_path / name]).features("table")

    def crash_late(done):
        if done > 0.7:
            raise KeyboardInterrupt

    for name in ("calm", "crashed"):
        writer.write_batch(chunks, tmp_path / name)
    with pytest.raises(KeyboardInterrupt):
        embed("crashed", crash_late)
    assert 0 < len(list((tmp_path / "crashed").glob("table-*.npy"))) < 5
    np.testing.assert_array_equal(embed("crashed"), embed("calm"))
