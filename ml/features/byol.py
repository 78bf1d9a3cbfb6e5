"""BYOL (Grill et al. 2020): features learned from the dataset's own stamps, without labels.

A network learns to predict, from one view of a stamp, what a moving average of itself makes of
another view.
"""

import copy
import math
from collections.abc import Callable
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from skyglean.ml.device import best_device, halving, mixed_precision
from skyglean.ml.features import BYOL_CHECKPOINT, Extractor, Inputs
from skyglean.ml.features.encoder import (
    WIDTH,
    augment,
    follow,
    make_encoder,
    portraits,
    read_portraits,
)
from skyglean.ml.sampling import sample_rows
from skyglean.sky.store.dataset import Store
from skyglean.sky.store.files import FORMAT_VERSION, check_version, reading, replacing

SAMPLE_ROWS = 10_000
STEPS = 1000
STEPS_PER_CHECKPOINT = 50
BATCH = 64
LEARNING_RATE = 3e-3
FOLLOW_RATE = 0.02


class Byol(Extractor):
    """The encoder that `train_byol` left in the dataset's folder."""

    standardise = True

    def load(self, folder: Path) -> Self:
        learner = Learner()
        learner.restore(folder / BYOL_CHECKPOINT)
        self._encoder = learner.online[0].eval()
        return self

    @torch.inference_mode()
    def __call__(self, inputs: Inputs) -> NDArray[np.floating]:
        def encode(images: torch.Tensor) -> torch.Tensor:
            return self._encoder(images.to(best_device())).cpu()

        return halving(encode, portraits(inputs.stamps)).numpy()


def train_byol(store: Store, progress: Callable[[float], None]) -> None:
    """Train on a sample of the store. After an interruption, it goes on to the same weights."""
    path = store.folders[0] / BYOL_CHECKPOINT
    learner = Learner()
    done = learner.restore(path) if path.exists() else 0
    if done < STEPS:
        sample = sample_rows(len(store), SAMPLE_ROWS)
        images = read_portraits(store.stamp, sample)
        while done < STEPS:
            learner.learn(images, done)
            done += 1
            if done % STEPS_PER_CHECKPOINT == 0 or done == STEPS:
                learner.save(path, done)
            progress(done / STEPS)


class Learner(nn.Module):
    """All that changes in training."""

    def __init__(self) -> None:
        super().__init__()
        with torch.random.fork_rng([]):
            torch.manual_seed(0)
            self.online = nn.Sequential(make_encoder(), _head())
            self.predictor = _head()
        self.target = copy.deepcopy(self.online)
        self.to(best_device())
        learned = [*self.online.parameters(), *self.predictor.parameters()]
        self.optimiser = torch.optim.AdamW(learned)

    def learn(self, images: torch.Tensor, step: int) -> None:
        random = torch.Generator().manual_seed(step)
        chosen = images[torch.randint(len(images), (BATCH,), generator=random)].to(best_device())
        views = augment(chosen.repeat(2, 1, 1, 1), 1, random)
        with mixed_precision(views.device):
            with torch.no_grad():
                of_other_view = self.target(views).roll(BATCH, dims=0)
            predicted = self.predictor(self.online(views))
        loss = -functional.cosine_similarity(predicted.float(), of_other_view.float()).mean()

        fading = (1 + math.cos(math.pi * step / STEPS)) / 2
        self.optimiser.param_groups[0]["lr"] = LEARNING_RATE * fading
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        follow(self.target, self.online, FOLLOW_RATE * fading)

    def save(self, path: Path, steps_done: int) -> None:
        tensors = self.state_dict()
        for number, moments in self.optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser.{number}.{name}": value for name, value in moments.items()}
        tensors |= {"version": torch.tensor(FORMAT_VERSION), "done": torch.tensor(steps_done)}
        with replacing(path) as stream:
            stream.write(safetensors.torch.save(tensors))

    def restore(self, path: Path) -> int:
        """Returns the number of steps done."""
        with reading(path):
            tensors = safetensors.torch.load(path.read_bytes())
        check_version(int(tensors.pop("version")), path)
        steps_done = int(tensors.pop("done"))
        self.load_state_dict({name: tensors.pop(name) for name in self.state_dict()})
        optimiser = self.optimiser.state_dict()
        for key, value in tensors.items():
            _, number, name = key.split(".")
            optimiser["state"].setdefault(int(number), {})[name] = value
        self.optimiser.load_state_dict(optimiser)
        return steps_done


def _head() -> nn.Sequential:
    hidden = 2 * WIDTH
    return nn.Sequential(
        nn.Linear(WIDTH, hidden), nn.BatchNorm1d(hidden), nn.ReLU(), nn.Linear(hidden, WIDTH)
    )
