from dataclasses import replace

import numpy as np
import pytest
from sklearn.decomposition import PCA

from skyglean.ml.features import Inputs, make_extractor
from skyglean.ml.features.projection import Projection
from skyglean.sky.errors import InputError
from skyglean.sky.stamps import GREY, TRIPLET, Stamp
from tests.ranking.networks import saved_network
from tests.samples import simulated_stamps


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
    original = extractor(Inputs(stamps))
    changed = extractor(Inputs([replace(s, pixels=change(s.pixels)) for s in stamps]))
    assert np.abs(changed - original).max() < 0.02 * np.abs(original[0] - original[1]).max()


@pytest.mark.parametrize("extractor", ["morphology", "backbone"], indirect=True)
def test_features_keep_colour(extractor, stamps):
    first, second = stamps[:2]
    original, swapped, other = extractor(
        Inputs([first, replace(first, pixels=first.pixels[::-1]), second])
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
    assert np.isfinite(extractor(Inputs(odd))).all()


def test_isophotes_set_a_bent_source_apart_from_straight_ones_of_any_direction():
    y, x = np.indices((96, 96)) - 47.5

    def source(angle, bend):
        along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        light = np.exp(-((along / 20) ** 2) - ((across - bend * along**2) / 4) ** 2)
        return Stamp(light[None].astype("f4"), ("r",))

    sources = [source(0.2, 0), source(1.0, 0), source(0.2, 0.02)]
    straight, turned, bent = make_extractor("isophotes", {})(Inputs(sources))
    assert np.linalg.norm(bent - straight) > 4 * np.linalg.norm(turned - straight)


@pytest.mark.parametrize("name", ["test_vit", "test_efficientnet"])
def test_other_kinds_of_network_work(tmp_path, stamps, name):
    features = make_extractor("backbone", saved_network(tmp_path, name))(Inputs(stamps[:2]))
    assert not np.allclose(*features)


@pytest.mark.parametrize("name", ["morphology", "isophotes"])
def test_no_feature_of_one_band_is_only_rounding_error(name, stamps):
    one_band = [Stamp(stamp.pixels[:1], ("r",)) for stamp in stamps]
    spreads = make_extractor(name, {})(Inputs(one_band)).std(axis=0)
    assert not ((spreads > 0) & (spreads < 1e-5)).any()


def test_sets_that_share_their_work_give_what_each_gives_alone(tmp_path, stamps):
    settings, shared = saved_network(tmp_path, "resnet10t"), Inputs(stamps[:3])
    for name in ("backbone", "close_up", "isophotes"):
        extractor = make_extractor(name, {} if name == "isophotes" else settings)
        assert np.array_equal(extractor(shared), extractor(Inputs(stamps[:3])))


def test_unknown_backbone_is_named():
    with pytest.raises(InputError, match="no_such_net"):
        make_extractor("backbone", {"model": "no_such_net"})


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
