"""FixMatch on the hunt's labels: the method of AnomalyMatch (Gómez et al.), sized for a CPU."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from skyglean.ml.device import best_device, halving, mixed_precision, side_by_side
from skyglean.ml.features import encoder
from skyglean.ml.rankers.auto import Auto
from skyglean.ml.rankers.base import FIND_SCORE, Labels, Pool, Ranker, Ranking, Reason, best
from skyglean.sky.errors import InputError

STEPS = 100
PER_CLASS = 8  # Labelled stamps in a step. Finds are drawn as often as the rest.
UNLABELLED = 32
CONFIDENCE = 0.95
LEARNING_RATE = 2e-3
FOLLOW_RATE = 0.05
CHUNK_ROWS = 1024


class FixMatch(Ranker):
    """A classifier that also learns to stand by its confident answers when a stamp is distorted.

    It is trained afresh for each ranking. Until there is a find and a dull label, `auto` ranks.
    """

    def fit(self, pool: Pool) -> Self:
        if pool.stamp is None:
            raise InputError("fixmatch needs stamps, and this dataset has none. Choose auto.")
        self._pool, self._stamp = pool, pool.stamp
        self._starter = Auto(random_state=self.random_state).fit(pool)
        return self

    def rank(self, labels: Labels, available: NDArray[np.bool_], count: int) -> Ranking:
        is_find = labels.scores >= FIND_SCORE
        if is_find.all() or not is_find.any():
            return self._starter.rank(labels, available, count)

        network = self._train(labels.rows[is_find], labels.rows[~is_find])

        @torch.no_grad()
        def judge(rows: NDArray[np.int64]) -> torch.Tensor:
            return halving(lambda *some: network(*_on_device(some)).cpu(), *self._read(rows))

        size = len(self._pool)
        with side_by_side() as apply:
            chunks = np.split(np.arange(size), range(CHUNK_ROWS, size, CHUNK_ROWS))
            logits = torch.cat(list(apply(judge, chunks))).numpy()
        leaders = best(logits, available, count)
        reasons = [Reason.LIKE_FINDS if z > 0 else Reason.BEST_GUESS for z in logits[leaders]]
        return Ranking(leaders, reasons, logits)

    def _train(self, finds: NDArray[np.int64], dull: NDArray[np.int64]) -> "Classifier":
        """Returns the moving average of the weights."""
        draw = np.random.default_rng(self.random_state).choice
        groups = [(finds, PER_CLASS), (dull, PER_CLASS), (np.arange(len(self._pool)), UNLABELLED)]
        schedule = np.hstack([draw(rows, (STEPS, size)) for rows, size in groups])
        rows, places = np.unique(schedule, return_inverse=True)
        images, features = self._read(rows)

        random = torch.Generator().manual_seed(self.random_state)
        with torch.random.fork_rng([]):
            torch.manual_seed(self.random_state)
            network = Classifier(features.shape[1]).to(best_device())
        average = copy.deepcopy(network)
        optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE)
        for step in torch.from_numpy(places.reshape(schedule.shape)):
            optimiser.zero_grad()
            some_images, some_features = _on_device([images[step], features[step]])
            _loss(network, some_images, some_features, random).backward()
            optimiser.step()
            encoder.follow(average, network, FOLLOW_RATE)
        return average.eval()

    def _read(self, rows: NDArray[np.int64]) -> tuple[torch.Tensor, torch.Tensor]:
        features = np.hstack([features[rows] for features in self._pool.sets.values()])
        return encoder.read_portraits(self._stamp, rows), torch.from_numpy(features)


class Classifier(nn.Module):
    """The logit of a find. The stored features stand in for a pretrained network's knowledge."""

    def __init__(self, feature_count: int) -> None:
        super().__init__()
        self.encoder = encoder.make_encoder()
        self.head = nn.Sequential(
            nn.Linear(encoder.WIDTH + feature_count, 64), nn.ReLU(), nn.Linear(64, 1)
        )

    def forward(self, images: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        # A set has a total variance of 1, which is faint beside the encoder's outputs.
        inputs = [self.encoder(images), torch.asinh(4 * features)]
        return self.head(torch.cat(inputs, dim=1))[:, 0]


def _on_device(tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    return [tensor.to(best_device()) for tensor in tensors]


def _loss(
    network: Classifier, images: torch.Tensor, features: torch.Tensor, random: torch.Generator
) -> torch.Tensor:
    """The inputs are `PER_CLASS` finds, as many dull stamps, and then the unlabelled ones."""
    labelled = 2 * PER_CLASS
    kept = torch.rand(UNLABELLED, features.shape[1], generator=random).to(features.device) < 0.5
    weak = encoder.augment(images, 0.2, random)
    strong = encoder.augment(images[labelled:], 1, random)
    numbers = torch.cat([features, 2 * kept * features[labelled:]])
    with mixed_precision(images.device):
        logits = network(torch.cat([weak, strong]), numbers).float()
    answered, guessed, distorted = logits.split([labelled, UNLABELLED, UNLABELLED])

    answers = (torch.arange(labelled, device=logits.device) < PER_CLASS).float()
    is_confident = guessed.detach().abs().sigmoid() > CONFIDENCE
    cross_entropy = functional.binary_cross_entropy_with_logits
    consistency = cross_entropy(distorted, (guessed > 0).float(), weight=is_confident.float())
    return cross_entropy(answered, answers) + consistency
