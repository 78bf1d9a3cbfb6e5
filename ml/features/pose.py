"""Find a source's place, size and direction from its moments, and resample it about them."""

from dataclasses import dataclass

import torch
from torch.nn import functional

REACH = 2.5  # How far a source is taken to extend, in its radii.


@dataclass(frozen=True)
class Pose:
    """Lengths are in half-widths of the stamp, from its centre."""

    centre: torch.Tensor  # (stamp, 2)
    axes: torch.Tensor  # (stamp, 2, 2); columns are the unit major and minor axes.
    radius: torch.Tensor  # (stamp,) root-mean-square distance of the light from the centre.
    axis_ratio: torch.Tensor  # (stamp,)


def pixel_grid(size: int, device: torch.device) -> torch.Tensor:
    """The (x, y) of each pixel's centre, of shape (y, x, 2)."""
    steps = (2 * torch.arange(size, device=device) + 1) / size - 1
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=-1)


def source_light(planes: torch.Tensor) -> torch.Tensor:
    """Grey light that stands clear of the sky, of shape (stamp, y, x)."""
    grey = functional.avg_pool2d(planes.mean(1, keepdim=True), 3, stride=1, padding=1)[:, 0]
    sky = grey.flatten(1).median(dim=1).values[:, None, None]
    peak = grey.amax((1, 2), keepdim=True)
    return (grey - sky - 0.1 * (peak - sky)).clamp(min=0)


def measure_pose(planes: torch.Tensor) -> Pose:
    size = planes.shape[-1]
    grid = pixel_grid(size, planes.device).reshape(-1, 2)
    # The window favours the candidate over its neighbours.
    weight = source_light(planes).flatten(1) * torch.exp(-grid.square().sum(1) / 0.5) + 1e-12
    weight = weight / weight.sum(1, keepdim=True)

    centre = weight @ grid
    x, y = (grid - centre[:, None]).unbind(-1)
    xx, yy, xy = ((weight * product).sum(1) for product in (x * x, y * y, x * y))
    angle = 0.5 * torch.atan2(2 * xy, xx - yy)
    cos, sin = angle.cos()[:, None], angle.sin()[:, None]
    along, across = x * cos + y * sin, y * cos - x * sin

    # Point each axis to its longer tail, which leaves no flip or half turn undecided.
    major = torch.cat([cos, sin], 1) * _tail_side(along, weight)
    minor = torch.cat([-sin, cos], 1) * _tail_side(across, weight)
    pixel_variance = 1 / (3 * size**2)
    long, short = ((weight * offset**2).sum(1) + pixel_variance for offset in (along, across))
    return Pose(
        centre, torch.stack([major, minor], 2), (long + short).sqrt(), (short / long).sqrt()
    )


def _tail_side(offset: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return torch.where((weight * offset**3).sum(1, keepdim=True) < 0, -1.0, 1.0)


def resample(planes: torch.Tensor, pose: Pose, points: torch.Tensor) -> torch.Tensor:
    """Sample at `points` (row, column, 2), given along the source's axes in units of its radius."""
    frame = pose.axes * pose.radius[:, None, None]
    places = torch.einsum("rcj,nij->nrci", points, frame) + pose.centre[:, None, None]
    return functional.grid_sample(planes, places, align_corners=False)


def close_up(planes: torch.Tensor, pose: Pose, size: int) -> torch.Tensor:
    """The source centred, turned to lie along x, and scaled to fill the frame."""
    return resample(planes, pose, REACH * pixel_grid(size, planes.device))


def turned(planes: torch.Tensor, axes: torch.Tensor) -> torch.Tensor:
    """The whole frame at its own scale, with `axes` brought onto x and y."""
    places = torch.einsum("rcj,nij->nrci", pixel_grid(planes.shape[-1], planes.device), axes)
    return functional.grid_sample(planes, places, align_corners=False)


def squared_axes(pose: Pose) -> torch.Tensor:
    """The flip or quarter turn nearest to the source's axes, which moves pixels without blur."""
    lies_along_x = (pose.axes[:, 0, 0].abs() >= pose.axes[:, 1, 0].abs())[:, None, None]
    diagonal = torch.eye(2, device=pose.axes.device)
    return pose.axes.sign() * torch.where(lies_along_x, diagonal, 1 - diagonal)
