"""Train one network by gradient descent, with an optional domain adversary."""

from collections.abc import Callable

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from skyglean.ml.device import mixed_precision
from skyglean.ml.realbogus.examples import Examples, Pools
from skyglean.ml.realbogus.network import EMBEDDING, Network, turn

HALF_BATCH = 48
LEARNING_RATE = 6e-3
WEIGHT_DECAY = 0.05
REVERSAL = 0.3  # The weight that the adversary's gradient reaches by the last step.


def fit_network(
    pools: Pools,
    *,
    steps: int,
    adapt: bool,
    rng: np.random.Generator,
    device: torch.device,
    on_step: Callable[[], None],
) -> Network:
    """Each step takes equal numbers of real and bogus examples, and of the stream if adapting."""
    _, planes, side_px, _ = pools.real.planes.shape
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**62)))
        network = Network(planes, side_px, pools.real.vectors.shape[1])
        adversary = nn.Sequential(
            nn.Linear(EMBEDDING, 64), nn.ReLU(), nn.Linear(64, 1), nn.Flatten(0)
        )
    parameters = nn.ModuleList([network, adversary]).to(device).parameters()
    optimiser = torch.optim.AdamW(parameters, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=steps)
    is_real = torch.tensor([1.0, 0.0], device=device).repeat_interleave(HALF_BATCH)
    sources = [pools.real, pools.bogus, *([pools.stream] if adapt else [])]

    for step in range(steps):
        batch = Examples.join([source.draw(HALF_BATCH, rng) for source in sources])
        with mixed_precision(device):
            embedding = network(
                turn(torch.as_tensor(batch.planes, device=device), int(rng.integers(8))),
                torch.as_tensor(batch.vectors, device=device),
            ).float()
        logits = network.verdict(embedding)
        loss = functional.binary_cross_entropy_with_logits(logits[: len(is_real)], is_real)
        if adapt:
            domains = adversary(reverse_gradient(embedding, REVERSAL * step / steps))
            loss += _domain_loss(domains, stream_real=logits[len(is_real) :].detach() > 0)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        on_step()
    return network.eval()


def reverse_gradient(values: torch.Tensor, strength: float) -> torch.Tensor:
    """The same values, with their gradient multiplied by −strength."""
    return values.detach() * (1 + strength) - values * strength


def _domain_loss(domains: torch.Tensor, stream_real: torch.Tensor) -> torch.Tensor:
    """How badly the adversary tells the labelled examples from the stream.

    The two classes are weighted as they seem to occur in the stream. Otherwise the way to fool
    the adversary would be to make half of the stream look real.
    """
    real, bogus, stream = domains.split(HALF_BATCH)
    share = stream_real.float().mean()
    return (
        share * functional.softplus(real)
        + (1 - share) * functional.softplus(bogus)
        + functional.softplus(-stream)
    ).mean()
