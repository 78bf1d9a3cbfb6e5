from dataclasses import dataclass, replace

import numpy as np
import pytest

from skyglean.ml.realbogus.recipe import Recipe, Truth
from skyglean.ml.realbogus.training import train
from skyglean.sky.stacks.psf import moffat
from skyglean.sky.stamps import Stamp

EPOCHS = tuple(f"epoch_{n}" for n in range(1, 7))
QUICK = Recipe(examples=200, steps=40, window_px=13, networks=2)


@dataclass
class Sample:
    stamps: list
    truth: np.ndarray

    @property
    def is_real(self):
        return self.truth == Truth.REAL


def steady_or_flash(count, seed, real_share=0.5):
    """Point sources whose mean stacks are alike: a bogus one has all its light in one epoch."""
    rng = np.random.default_rng(seed)
    is_real = rng.random(count) < real_share
    light_curves = np.where(is_real[:, None], 1, 6 * np.eye(6)[rng.integers(6, size=count)])
    pixels = rng.normal(size=(count, 6, 13, 13)) + 35 * light_curves[..., None, None] * moffat(6, 3)
    return Sample([Stamp(each, EPOCHS) for each in pixels.astype("f4")], is_real.astype("i1"))


@pytest.fixture(scope="session")
def sample():
    return steady_or_flash


@pytest.fixture(scope="session")
def quick():
    return lambda **changes: replace(QUICK, **changes)


@pytest.fixture(scope="session")
def model():
    labelled = steady_or_flash(400, seed=0)
    return train(labelled.stamps, labelled.truth, recipe=QUICK)
