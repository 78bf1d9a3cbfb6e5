"""Apply a model to stamps."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import nn

from skyglean.ml.device import best_device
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
    networks = None
    for start in range(0, len(stamps), CHUNK):
        stop = min(start + CHUNK, len(stamps))
        chunk = {row: stamp for row in range(start, stop) if (stamp := stamps[row])}
        if chunk:
            rows = np.array(list(chunk))
            planes, vectors = encoder.encode(
                encoder.window.cut(list(chunk.values())), encoder.columns(features or {}, rows)
            )
            networks = networks or _networks(model, planes, vectors).to(device or best_device())
            logits[rows] = ensemble_logits(networks, planes, vectors)
        if progress:
            progress(stop, len(stamps))
    return to_scores(logits, model.calibration)


@torch.inference_mode()
def ensemble_logits(networks: nn.ModuleList, planes: Pixels, vectors: Pixels) -> Logits:
    """Shape (stamp, network). Each network sees the upright stamps turned its own way."""
    device = next(networks.parameters()).device
    pixels = upright(torch.as_tensor(planes, device=device))
    numbers = torch.as_tensor(vectors, device=device)
    logits = [
        network.get_submodule("verdict")(network(turn(pixels, 3 * index % 8), numbers))
        for index, network in enumerate(networks)
    ]
    return torch.stack(logits, dim=1).cpu().double().numpy()


def to_scores(logits: Logits, calibration: Calibration) -> Scores:
    return Scores(calibration.probability(logits.mean(axis=1)), calibration.disagreement(logits))


def _networks(model: Model, planes: Pixels, vectors: Pixels) -> nn.ModuleList:
    networks = nn.ModuleList(
        Network(planes.shape[1], planes.shape[2], vectors.shape[1])
        for _ in range(model.recipe.networks)
    )
    networks.load_state_dict({name: torch.tensor(array) for name, array in model.weights.items()})
    return networks.eval()
