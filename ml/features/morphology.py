"""Shape and colour without any weights. Every feature is indifferent to rotation and flips."""

import numpy as np
import torch
from numpy.typing import NDArray

from skyglean.ml.device import best_device, halving
from skyglean.ml.features import Extractor, Inputs
from skyglean.ml.features.planes import planes_of
from skyglean.ml.features.pose import REACH, Pose, measure_pose, resample, source_light

SIZE = 64
RINGS = 12
SPOKES = 48
HARMONICS = 7


class Morphology(Extractor):
    """Fourier amplitudes and colours on rings scaled to the source, with its size and moments."""

    standardise = True

    def __call__(self, inputs: Inputs) -> NDArray[np.floating]:
        return halving(_measure, planes_of(inputs, SIZE)).numpy()


def _measure(planes: torch.Tensor) -> torch.Tensor:
    planes = planes.to(best_device())
    pose = measure_pose(planes)
    rings = resample(planes, pose, _polar_points().to(planes.device))
    parts = [_harmonics(rings), _colours(rings), _summary(planes, pose)]
    return torch.cat([part.flatten(1) for part in parts], dim=1).cpu()


def _polar_points() -> torch.Tensor:
    radii = (torch.arange(RINGS) + 0.5) * REACH / RINGS
    angles = torch.arange(SPOKES) * 2 * torch.pi / SPOKES
    return radii[:, None, None] * torch.stack([angles.cos(), angles.sin()], dim=-1)


def _harmonics(rings: torch.Tensor) -> torch.Tensor:
    """m = 0 is the radial profile, 1 lopsidedness, 2 elongation or arms, and the rest clumps."""
    grey = rings.mean(1)
    grey = grey / (grey.amax((1, 2), keepdim=True) + 1e-6)
    return torch.fft.rfft(grey, norm="forward")[..., :HARMONICS].abs().sqrt()


def _colours(rings: torch.Tensor) -> torch.Tensor:
    """Red and blue against grey, on every second ring."""
    profile = rings.mean(-1).unflatten(-1, (-1, 2)).mean(-1)
    grey = profile.mean(1, keepdim=True)
    # In one band they are rounding errors, which standardising would blow up into features.
    return torch.nn.functional.hardshrink((profile[:, ::2] - grey) / (grey + 0.05), 1e-5)


def _summary(planes: torch.Tensor, pose: Pose) -> torch.Tensor:
    light = source_light(planes).flatten(1)
    grey = planes.mean(1)
    roughness = grey.diff(dim=1).abs().mean((1, 2)) + grey.diff(dim=2).abs().mean((1, 2))
    return torch.stack(
        [
            pose.radius.log(),
            pose.axis_ratio,
            pose.centre.norm(dim=1),
            (light > 0).float().mean(1).sqrt(),
            light.amax(1),
            light.mean(1).sqrt(),
            (roughness / (grey.mean((1, 2)) + 1e-6)).sqrt(),
        ],
        dim=1,
    )
