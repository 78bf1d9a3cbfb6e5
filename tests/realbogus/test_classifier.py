import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
import torch
from sklearn.metrics import roc_auc_score

from skyglean.ml.realbogus import model as model_file
from skyglean.ml.realbogus.examples import held_out
from skyglean.ml.realbogus.fitting import reverse_gradient
from skyglean.ml.realbogus.model import Model
from skyglean.ml.realbogus.recipe import Recipe, Truth
from skyglean.ml.realbogus.scoring import score
from skyglean.ml.realbogus.thresholds import Verdict
from skyglean.ml.realbogus.training import train
from skyglean.sky.errors import InputError, StorageError
from skyglean.sky.stacks.psf import moffat
from skyglean.sky.stamps import TRIPLET, Stamp


def noise(count, channels=("coadd_mean",), shape=(13, 13)):
    pixels = np.random.default_rng(0).normal(size=(count, len(channels), *shape))
    return [Stamp(each, channels) for each in pixels.astype("f4")]


def test_a_one_frame_flash_fails_and_a_steady_source_passes(model, sample):
    fresh = sample(200, seed=1)
    kept = model.thresholds.keeps(score(model, fresh.stamps))
    assert kept[fresh.is_real].mean() > 0.95
    assert kept[~fresh.is_real].mean() < 0.05
    assert not model.calibrated_on_injections


@pytest.mark.parametrize(
    "change",
    [lambda p: np.rot90(p, axes=(1, 2)), lambda p: p[:, ::-1], lambda p: p * 1e-6],
    ids=["turned", "mirrored", "in other units"],
)
def test_the_score_ignores_orientation_and_units(model, sample, change):
    stamps = sample(20, seed=2).stamps
    changed = [Stamp(change(stamp.pixels), stamp.channels) for stamp in stamps]
    assert score(model, changed).probability == pytest.approx(
        score(model, stamps).probability, rel=1e-3
    )


def test_stamps_of_other_sizes_and_depths_score_as_they_do_alone(model, sample):
    whole = sample(1, seed=3).stamps[0]
    stamps = [
        whole,
        Stamp(whole.pixels[:4], whole.channels[:4]),
        Stamp(whole.pixels[:, 2:-2], whole.channels),
        Stamp(
            np.pad(whole.pixels, [(0, 0), (9, 9), (4, 4)], constant_values=np.nan), whole.channels
        ),
    ]
    together = score(model, stamps).probability
    assert together == pytest.approx([score(model, [s]).probability[0] for s in stamps], rel=1e-3)
    assert together[3] == pytest.approx(together[0], rel=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [np.nan, np.inf, 0, 3e38])
def test_blank_and_wild_pixels_still_get_a_score(model, sample, value):
    spoiled, blank = sample(2, seed=4).stamps
    spoiled.pixels[1, :3] = blank.pixels[:] = value
    assert np.isfinite(score(model, [spoiled, blank]).probability).all()


def test_a_candidate_without_a_stamp_goes_to_people(model, sample):
    heard = []
    stamps = [None] * 300 + sample(1, seed=5).stamps
    scores = score(model, stamps, progress=lambda *step: heard.append(step))
    assert np.flatnonzero(np.isfinite(scores.probability)).tolist() == [300]
    assert (model.thresholds.judge(scores)[:300] == Verdict.REVIEW).all()
    assert len(heard) > 1
    assert heard[-1] == (301, 301)


def test_stamps_of_another_kind_are_refused(model):
    with pytest.raises(InputError, match="needs stamps with single epochs"):
        score(model, noise(1, TRIPLET))


@pytest.mark.parametrize("adapt", [False, True])
def test_a_search_without_labels_is_learned_from_injections(sample, quick, adapt):
    stream = sample(400, seed=6, real_share=0.1)
    learned = train(stream.stamps, recipe=quick(adapt=adapt, networks=1))
    assert roc_auc_score(stream.is_real, score(learned, stream.stamps).probability) > 0.97
    assert learned.calibrated_on_injections


def test_triplets_without_labels_tell_a_source_from_a_dipole(quick):
    stamps = noise(80, TRIPLET, (31, 30))
    for index, stamp in enumerate(stamps):
        middle = stamp.pixels[:, 9:22, 9:22]
        if index % 2:
            middle[[0, 2]] += 120 * moffat(6, 3)
        else:
            middle[:2] += 2000 * moffat(6, 3)
            middle[2] += 400 * (moffat(6, 3) - moffat(6, 3, x=1.5))
    learned = train(stamps, recipe=quick(examples=600, steps=80, networks=1))
    assert roc_auc_score(np.arange(80) % 2, score(learned, stamps).probability) > 0.95


def test_catalogue_features_decide_where_pixels_cannot(quick, tmp_path):
    stamps, truth = noise(600), np.arange(600, dtype="i1") % 2
    features = {"sharpness": 1000 + 5.0 * truth}
    features["sharpness"][:5] = np.nan
    recipe = quick(inject=False, networks=1, steps=80)
    train(stamps, truth, features=features, recipe=recipe).save(tmp_path / "model")
    learned = Model.load(tmp_path / "model")
    assert roc_auc_score(truth, score(learned, stamps, features).probability) > 0.95
    with pytest.raises(InputError, match="needs the column sharpness"):
        score(learned, stamps)


def test_training_is_reproducible_and_reports_progress(sample, quick):
    labelled, heard = sample(60, seed=7), []
    recipe = quick(steps=10, examples=20)
    first = train(
        labelled.stamps, labelled.truth, recipe=recipe, progress=lambda *s: heard.append(s)
    )
    second = train(labelled.stamps, labelled.truth, recipe=recipe)
    assert first.calibration == second.calibration
    assert heard == [(step, 20) for step in range(1, 21)]


def test_no_group_is_on_both_sides_of_the_split():
    groups = np.repeat(list("abcdefgh"), 5)
    kept_back = held_out(groups, np.random.default_rng(0))
    assert len(set(groups[kept_back])) == 2
    assert not set(groups[kept_back]) & set(groups[~kept_back])


@pytest.mark.parametrize(
    ("stamps", "options", "message"),
    [
        ([], {}, "needs stamps"),
        ([None] * 9, {}, "needs stamps"),
        (noise(9), {"groups": np.zeros(9)}, "two objects or fields"),
        (noise(9), {"truth": np.full(9, Truth.BOGUS), "recipe": Recipe(inject=False)}, "few real"),
        (noise(2) + noise(2, TRIPLET), {}, "no channel in common"),
    ],
)
def test_training_says_what_it_lacks(stamps, options, message):
    with pytest.raises(InputError, match=message):
        train(stamps, **options)


def test_gradient_reversal_keeps_values_and_turns_gradients():
    values = torch.tensor([1.0, -2.0], requires_grad=True)
    result = reverse_gradient(values, 0.25)
    result.sum().backward()
    assert result.tolist() == [1.0, -2.0]
    assert values.grad.tolist() == [-0.25, -0.25]


def test_a_saved_model_gives_the_same_scores(model, sample, tmp_path):
    model.save(tmp_path / "model.safetensors")
    loaded, stamps = Model.load(tmp_path / "model.safetensors"), sample(9, seed=8).stamps
    assert score(loaded, stamps).probability.tolist() == score(model, stamps).probability.tolist()
    assert loaded.thresholds == model.thresholds
    assert loaded.held_out_real.probability.tolist() == model.held_out_real.probability.tolist()


def test_foreign_and_newer_model_files_are_refused(model, tmp_path, monkeypatch):
    safetensors.numpy.save_file({"weight": np.zeros(1)}, tmp_path / "foreign")
    with pytest.raises(StorageError, match="damaged"):
        Model.load(tmp_path / "foreign")
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT_VERSION", model_file.FORMAT_VERSION + 1)
        model.save(tmp_path / "newer")
    with pytest.raises(InputError, match="newer skyglean"):
        Model.load(tmp_path / "newer")


def test_models_and_reports_load_without_torch_or_astropy():
    modules = ("model", "thresholds", "completeness", "alarm", "doubt", "recipe")
    imports = ", ".join(f"skyglean.ml.realbogus.{name}" for name in modules)
    code = f"import sys, {imports}; print(sorted({{'torch', 'astropy'}} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_training_in_half_precision_learns(sample, quick, monkeypatch):
    monkeypatch.setattr("skyglean.ml.device._gains_by_half_precision", lambda device: True)
    labelled = sample(200, seed=9)
    learned = train(labelled.stamps, labelled.truth, recipe=quick(steps=25, networks=1))
    assert roc_auc_score(labelled.is_real, score(learned, labelled.stamps).probability) > 0.9


@pytest.mark.gpu
def test_a_model_trained_on_the_gpu_scores_alike_on_the_cpu(sample, quick):
    labelled = sample(400, seed=9)
    learned = train(labelled.stamps, labelled.truth, recipe=quick(), device=torch.device("cuda"))
    on_gpu, on_cpu = (
        score(learned, labelled.stamps, device=torch.device(name)).probability
        for name in ("cuda", "cpu")
    )
    assert on_gpu == pytest.approx(on_cpu, abs=0.01)
    assert roc_auc_score(labelled.is_real, on_gpu) > 0.97
