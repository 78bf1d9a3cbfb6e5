"""Apply a model to stamps."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import nn

from skyglean.ml.device import best_device, halving, side_by_side
from skyglean.ml.realbogus.calibration import Calibration, Logits
from skyglean.ml.realbogus.inputs import Features
from skyglean.ml.realbogus.model import Model
from skyglean.ml.realbogus.network import Network, turn, upright
from skyglean.ml.realbogus.thresholds import Scores
from skyglean.ml.realbogus.windows import CHUNK, Pixels
from skyglean.sky.stamps import Stamp


def score(
    model: Model,
    stamps: Sequence[Stamp | None],
    features: Features | None = None,
    *,
    device: torch.device | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Scores:
    """Score stamps a chunk at a time, so that `stamps` may be a lazy view of millions.

    `progress` hears how many stamps are done, and of how many.
    """
    encoder = model.encoder
    logits = np.full((len(stamps), model.recipe.networks), np.nan)

    @functools.cache
    def networks(*shape: int) -> nn.ModuleList:
        return _networks(model, *shape).to(device or best_device())

    def score_chunk(start: int) -> int:
        stop = min(start + CHUNK, len(stamps))
        if chunk := {row: stamp for row in range(start, stop) if (stamp := stamps[row])}:
            rows = np.array(list(chunk))
            planes, vectors = encoder.encode(
                encoder.window.cut(list(chunk.values())), encoder.columns(features or {}, rows)
            )
            ensemble = networks(*planes.shape[1:3], vectors.shape[1])
            logits[rows] = ensemble_logits(ensemble, planes, vectors)
        return stop

    with side_by_side() as apply:
        for done in apply(score_chunk, range(0, len(stamps), CHUNK)):
            if progress:
                progress(done, len(stamps))
    return to_scores(logits, model.calibration)


@torch.inference_mode()
def ensemble_logits(networks: nn.ModuleList, planes: Pixels, vectors: Pixels) -> Logits:
    """Shape (stamp, network). Each network sees the upright stamps turned its own way.

    In full precision, since a threshold lies far out in the tail of these values.
    """
    device = next(networks.parameters()).device

    def judge(pixels: torch.Tensor, numbers: torch.Tensor) -> torch.Tensor:
        pixels, numbers = upright(pixels.to(device)), numbers.to(device)
        logits = [
            network.get_submodule("verdict")(network(turn(pixels, 3 * index % 8), numbers))
            for index, network in enumerate(networks)
        ]
        return torch.stack(logits, dim=1).cpu()

    return halving(judge, torch.as_tensor(planes), torch.as_tensor(vectors)).double().numpy()


def to_scores(logits: Logits, calibration: Calibration) -> Scores:
    return Scores(calibration.probability(logits.mean(axis=1)), calibration.disagreement(logits))


def _networks(model: Model, planes: int, side_px: int, vector: int) -> nn.ModuleList:
    networks = nn.ModuleList(Network(planes, side_px, vector) for _ in range(model.recipe.networks))
    networks.load_state_dict({name: torch.tensor(array) for name, array in model.weights.items()})
    return networks.eval()
