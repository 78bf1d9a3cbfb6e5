"""Train, calibrate and set the thresholds of a classifier."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from skyglean.ml.device import best_device
from skyglean.ml.realbogus.calibration import Calibration, Logits
from skyglean.ml.realbogus.examples import Examples, Gatherer, held_out
from skyglean.ml.realbogus.fitting import fit_network
from skyglean.ml.realbogus.inputs import Features
from skyglean.ml.realbogus.model import Model
from skyglean.ml.realbogus.recipe import Recipe, Truth
from skyglean.ml.realbogus.scoring import ensemble_logits, to_scores
from skyglean.ml.realbogus.thresholds import Thresholds
from skyglean.ml.realbogus.windows import CHUNK
from skyglean.sky.stamps import Stamp

LIKELY_REAL = 0.5  # Not rejected, however little recall is asked for.
SURELY_REAL = 0.95


def train(
    stamps: Sequence[Stamp | None],
    truth: NDArray[np.int8] | None = None,
    *,
    groups: NDArray[Any] | None = None,
    features: Features | None = None,
    recipe: Recipe | None = None,
    device: torch.device | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Model:
    """Learn from whatever is known of these stamps, which may be nothing.

    Pass the whole dataset: the unlabelled stamps give the prevalence, and only a sample is read.
    `truth` holds each stamp's `Truth`. `groups` names each one's object or field, which is then
    used for training or for calibration, never both. `progress` hears how many steps are done,
    and of how many.
    """
    recipe = recipe or Recipe()
    rng = np.random.default_rng(recipe.seed)
    if truth is None:
        truth = np.full(len(stamps), Truth.UNKNOWN, np.int8)
    gatherer = Gatherer(stamps, truth, features or {}, recipe, rng)
    kept_back = held_out(gatherer.rows if groups is None else groups[gatherer.rows], rng)
    training = gatherer.for_training(gatherer.rows[~kept_back])
    testing = gatherer.for_calibration(gatherer.rows[kept_back])

    done = count(1)

    def on_step() -> None:
        if progress:
            progress(next(done), recipe.networks * recipe.steps)

    networks = nn.ModuleList(
        fit_network(
            training,
            steps=recipe.steps,
            adapt=recipe.adapt and len(training.stream) > 0,
            rng=rng,
            device=device or best_device(),
            on_step=on_step,
        )
        for _ in range(recipe.networks)
    )

    real, bogus, stream = (
        _logits(networks, examples) for examples in (testing.real, testing.bogus, testing.stream)
    )
    calibration = Calibration.fit(
        real.mean(axis=1), bogus.mean(axis=1), stream.mean(axis=1), recipe.prevalence
    )
    real_scores = to_scores(real, calibration)
    lowest_kept = np.quantile(real_scores.probability, 1 - recipe.recall, method="lower")
    return Model(
        {name: array.cpu().contiguous().numpy() for name, array in networks.state_dict().items()},
        recipe,
        gatherer.encoder,
        calibration,
        Thresholds(
            reject_below=min(float(lowest_kept), calibration.threshold(LIKELY_REAL)),
            accept_from=calibration.threshold(SURELY_REAL),
        ),
        real_scores,
        to_scores(bogus, calibration),
        testing.is_synthetic,
    )


def _logits(networks: nn.ModuleList, examples: Examples) -> Logits:
    chunks = (examples[start : start + CHUNK] for start in range(0, len(examples), CHUNK))
    logits = [ensemble_logits(networks, chunk.planes, chunk.vectors) for chunk in chunks]
    return np.concatenate([np.empty((0, len(networks))), *logits])
