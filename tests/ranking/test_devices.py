"""A GPU must agree with the CPU. Without one, the CPU stands in for its precision and limits."""

import numpy as np
import pytest
import torch
from torch import nn

from skyglean.ml import device
from skyglean.ml.features import Inputs, backbone, byol, encoder, make_extractor
from skyglean.ml.rankers import make_ranker
from skyglean.ml.rankers.base import Labels, Pool
from skyglean.sky.errors import InputError
from tests.ranking.networks import saved_network
from tests.samples import simulated_stamps

CUDA = pytest.param("cuda", marks=pytest.mark.gpu)


@pytest.fixture(scope="module")
def galaxies():
    return simulated_stamps(spiral=24, ring=8)


@pytest.fixture(params=[CUDA, "cpu in half precision"])
def accelerate(request, monkeypatch):
    """Call it to leave the plain CPU."""
    monkeypatch.setenv("SKYGLEAN_DEVICE", "cpu")
    if request.param == "cuda":
        return lambda: monkeypatch.setenv("SKYGLEAN_DEVICE", "cuda")
    return lambda: monkeypatch.setattr(device, "_gains_by_half_precision", lambda device: True)


def test_backbone_agrees(accelerate, galaxies, tmp_path, monkeypatch):
    settings, stamps = saved_network(tmp_path, "test_convnext"), galaxies[1][:6]
    monkeypatch.setattr(backbone, "DEFAULT_BACKBONE", settings["model"])
    plain = make_extractor("backbone", settings)(Inputs(stamps))
    accelerate()
    fast = make_extractor("backbone", settings)(Inputs(stamps))
    assert 0 < np.abs(fast - plain).mean() < 0.05 * plain.std(axis=0).mean()


@pytest.mark.gpu
def test_morphology_agrees(galaxies, monkeypatch):
    on_gpu = make_extractor("morphology", {})(Inputs(galaxies[1]))
    monkeypatch.setenv("SKYGLEAN_DEVICE", "cpu")
    assert on_gpu == pytest.approx(make_extractor("morphology", {})(Inputs(galaxies[1])), abs=0.02)


def test_a_step_of_byol_has_the_same_gradient(accelerate, galaxies):
    def gradient():
        learner = byol.Learner()
        learner.learn(encoder.portraits(galaxies[1]), 0)
        return torch.cat([each.grad.flatten() for each in learner.online.parameters()]).cpu()

    plain = gradient()
    accelerate()
    assert torch.cosine_similarity(plain, gradient(), dim=0) > 0.9


@pytest.mark.parametrize("name", ["gp", "fixmatch"])
def test_rankers_agree(accelerate, galaxies, name):
    kinds, stamps = galaxies
    scores = 5.0 * (np.array(list(kinds.values())) == "ring")
    features = np.random.default_rng(0).normal(scores[:, None] / 5, 0.3, (len(scores), 4))
    pool, labels = (
        Pool({"a": features.astype("f4")}, stamps.__getitem__),
        Labels(np.arange(20), scores[:20]),
    )

    def ranked():
        return make_ranker(name).fit(pool).rank(labels, np.ones(len(pool), bool), 5).scores

    plain = ranked()
    accelerate()
    assert np.corrcoef(plain, ranked())[0, 1] > 0.95


def test_running_out_of_memory_halves_the_batch_and_changes_nothing(galaxies, tmp_path):
    extractor, sizes = make_extractor("close_up", saved_network(tmp_path, "resnet10t")), []
    roomy = extractor(Inputs(galaxies[1]))

    def run_out(module, inputs):
        if isinstance(module, nn.Conv2d) and len(inputs[0]) > 5:
            raise torch.OutOfMemoryError
        sizes.append(len(inputs[0]))

    with nn.modules.module.register_module_forward_pre_hook(run_out):
        assert extractor(Inputs(galaxies[1])) == pytest.approx(roomy, abs=1e-4)
    assert sizes[-1] == 4


def test_a_row_that_does_not_fit_alone_is_an_error():
    def run_out(rows):
        raise torch.OutOfMemoryError

    with pytest.raises(torch.OutOfMemoryError):
        device.halving(run_out, torch.zeros(3))


def test_device_that_is_not_there_is_refused(monkeypatch):
    monkeypatch.setenv("SKYGLEAN_DEVICE", "tpu")
    with pytest.raises(InputError, match=r"torch can use .*cpu"):
        device.best_device()
