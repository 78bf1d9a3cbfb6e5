"""A network small enough to train on a processor, with the views that it is trained on."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

from skyglean.ml.features.planes import to_planes
from skyglean.ml.features.pose import close_up, measure_pose
from skyglean.sky.stamps import Stamp

SIZE = 40
WIDTH = 128  # Of the network's output.
STAMPS_PER_STEP = 256


def make_encoder() -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in pairwise([3, 16, 32, 64, WIDTH]):
        convolution = nn.Conv2d(before, after, 3, stride=2, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(after), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())


def portraits(stamps: Sequence[Stamp | None]) -> torch.Tensor:
    """The network's input: each source centred, turned and scaled to fill the frame."""
    planes = to_planes(stamps, 2 * SIZE)
    return functional.avg_pool2d(close_up(planes, measure_pose(planes), 2 * SIZE), 2)


def read_portraits(stamp: Callable[[int], Stamp | None], rows: Iterable[int]) -> torch.Tensor:
    steps = torch.tensor(list(rows)).split(STAMPS_PER_STEP)
    return torch.cat([portraits([stamp(row) for row in step.tolist()]) for step in steps])


def augment(images: torch.Tensor, strength: float, random: torch.Generator) -> torch.Tensor:
    """Turn and flip at random. As `strength` goes from 0 to 1, also crop, fade and add noise."""
    draws = 2 * torch.rand(6, len(images), generator=random).to(images.device) - 1
    angle, side = torch.pi * draws[0], draws[1].sign()
    zoom, x, y, fade = strength * draws[2:]
    cos, sin = (0.25 * zoom).exp() * torch.stack([angle.cos(), angle.sin()])
    matrix = torch.stack([side * cos, -sin, 0.15 * x, side * sin, cos, 0.15 * y], dim=1)
    grid = functional.affine_grid(matrix.view(-1, 2, 3), list(images.shape), align_corners=False)
    moved = functional.grid_sample(images, grid, align_corners=False)
    noise = torch.randn(len(images), 1, SIZE, SIZE, generator=random).to(images.device)
    return moved * (0.4 * fade).exp()[:, None, None, None] + 0.03 * strength * noise


@torch.no_grad()
def follow(average: nn.Module, network: nn.Module, rate: float) -> None:
    """Move a moving average of the weights `rate` of the way to the network's."""
    for slow, fast in zip(average.parameters(), network.parameters(), strict=True):
        slow.lerp_(fast, rate)
    # Batch statistics are moving averages already.
    for stale, fresh in zip(average.buffers(), network.buffers(), strict=True):
        stale.copy_(fresh)
