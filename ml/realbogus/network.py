"""One small residual network of the ensemble."""

import torch
from torch import nn

EMBEDDING = 48


class Network(nn.Module):
    """Maps planes and a vector to an embedding, which `verdict` maps to a logit."""

    def __init__(self, planes: int, side_px: int, vector: int) -> None:
        super().__init__()
        reduced_side = -(-side_px // 8)
        self.pixels = nn.Sequential(
            _convolution(planes, 16, stride=2),
            nn.ReLU(),
            _Residual(16),
            _convolution(16, 24, stride=2),
            nn.ReLU(),
            _Residual(24),
            _convolution(24, 24, stride=2),
            nn.ReLU(),
            nn.Flatten(),
        )
        self.embedding = nn.Sequential(
            nn.Linear(24 * reduced_side**2 + vector, EMBEDDING), nn.ReLU()
        )
        self.verdict = nn.Sequential(nn.Linear(EMBEDDING, 1), nn.Flatten(0))

    def forward(self, planes: torch.Tensor, vector: torch.Tensor) -> torch.Tensor:
        planes = planes.contiguous(memory_format=torch.channels_last)
        return self.embedding(torch.cat([self.pixels(planes), vector], dim=1))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = nn.Sequential(
            _convolution(width, width), nn.ReLU(), _convolution(width, width)
        )

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        return torch.relu(planes + self.change(planes))


def _convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False), nn.BatchNorm2d(outputs)
    )


def turn(planes: torch.Tensor, symmetry: int) -> torch.Tensor:
    """Apply one of the square's eight symmetries, numbered from 0."""
    return (planes.mT if symmetry >= 4 else planes).rot90(symmetry, (-2, -1))


def upright(planes: torch.Tensor) -> torch.Tensor:
    """Flip and transpose each stamp until its first plane's centroid has x ≥ y ≥ 0.

    All eight turns and mirror images of a stamp become the same pixels, so they get the same
    score from one pass through a network, not from the mean of eight.
    """
    steps = torch.arange(planes.shape[-1], device=planes.device) - planes.shape[-1] // 2
    x, y = (
        (planes[:, 0].sum(dim=across) * steps).sum(dim=1).view(-1, 1, 1, 1) for across in (1, 2)
    )
    planes = torch.where(x < 0, planes.flip(-1), planes)
    planes = torch.where(y < 0, planes.flip(-2), planes)
    return torch.where(y.abs() > x.abs(), planes.mT, planes)
