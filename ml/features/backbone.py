"""Embeddings from a pretrained timm network."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Self

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from timm.layers.format import get_spatial_dim

from skyglean.ml.device import best_device, halving, mixed_precision
from skyglean.ml.features import DEFAULT_BACKBONE, Extractor, Inputs, WeightsUnavailableError
from skyglean.ml.features.planes import planes_of
from skyglean.ml.features.pose import Pose, close_up, measure_pose, squared_axes, turned
from skyglean.sky.errors import InputError, is_disk_full

SIZE = 96
CLOSE_UP_SIZE = 64
CPU_BATCH = 16  # A processor is fastest while the batch fits its cache.

Views = Callable[[torch.Tensor, Pose], list[torch.Tensor]]


class Backbone(Extractor):
    """The pooled late stages of any timm model, given by name or as a local folder.

    They are averaged over four views that the source's own moments define, so flipping a stamp or
    giving it a quarter turn changes nothing.
    """

    standardise = True

    def __init__(self, *, model: str = DEFAULT_BACKBONE) -> None:
        self.model = model

    def load(self, folder: Path) -> Self:
        source = f"local-dir:{self.model}" if Path(self.model).is_dir() else self.model
        # The default's last stage is given over to ImageNet's animals and furniture. A network
        # that somebody chose may have learned the sky, so it is run to its end.
        stages = (-3, -2) if self.model == DEFAULT_BACKBONE else (-3, -2, -1)
        try:
            network: Any = timm.create_model(
                source, pretrained=True, features_only=True, out_indices=stages
            )
        except Exception as error:  # The hub passes on those of whatever it downloads with.
            if is_disk_full(error):
                raise
            if isinstance(error, RuntimeError) and self.model != DEFAULT_BACKBONE:
                raise InputError(f"timm cannot use the backbone {self.model}: {error}") from error
            raise WeightsUnavailableError(
                f"The weights of {self.model} could not be loaded ({type(error).__name__}). "
                "Connect to the internet, or give a folder that holds them with --backbone."
            ) from error

        self._device = best_device()
        self._network = network.eval().to(self._device, memory_format=torch.channels_last)
        config = network.pretrained_cfg
        fixed_size = config.get("fixed_input_size") and config["input_size"][-1]
        self._size, self._close_up_size = fixed_size or SIZE, fixed_size or CLOSE_UP_SIZE
        self._is_grey = config["input_size"][0] == 1
        self._mean, self._std = (
            torch.tensor(config[key], device=self._device)[:, None, None] for key in ("mean", "std")
        )
        return self

    def __call__(self, inputs: Inputs) -> NDArray[np.floating]:
        return ((self._summed(inputs, _whole_views) + self._close_ups(inputs)) / 4).numpy()

    def _close_ups(self, inputs: Inputs) -> torch.Tensor:
        def views(planes: torch.Tensor, pose: Pose) -> list[torch.Tensor]:
            return [close_up(planes, pose, self._close_up_size)]

        return inputs.once(("close-ups", self.model), lambda: self._summed(inputs, views))

    @torch.inference_mode()
    def _summed(self, inputs: Inputs, views: Views) -> torch.Tensor:
        def embed(planes: torch.Tensor) -> torch.Tensor:
            planes = planes.to(self._device)
            each = [self._embed(view) for view in views(planes, measure_pose(planes))]
            return torch.stack(each).sum(0).cpu()

        planes = planes_of(inputs, self._size)
        batch = CPU_BATCH if self._device.type == "cpu" else len(planes)
        return torch.cat([halving(embed, some) for some in planes.split(batch)])

    def _embed(self, planes: torch.Tensor) -> torch.Tensor:
        planes = planes.mean(1, keepdim=True) if self._is_grey else planes
        scaled = ((planes - self._mean) / self._std).contiguous(memory_format=torch.channels_last)
        # bfloat16 would move a feature by 4% of its spread, and float16 moves it by 1%. Only the
        # default is known to stay within float16's range.
        is_safe = self.model == DEFAULT_BACKBONE
        with mixed_precision(self._device, torch.float16) if is_safe else nullcontext():
            stages = self._network(scaled)
        pixel_axes = get_spatial_dim(getattr(self._network, "output_fmt", "NCHW"))
        return torch.cat([stage.float().mean(pixel_axes) for stage in stages], dim=1)


class CloseUp(Backbone):
    """The scaled view alone, in which a small source's shape is not drowned by empty sky."""

    def __call__(self, inputs: Inputs) -> NDArray[np.floating]:
        return self._close_ups(inputs).numpy()


def _whole_views(planes: torch.Tensor, pose: Pose) -> list[torch.Tensor]:
    square = turned(planes, squared_axes(pose))
    return [square, square.transpose(2, 3).flip(2, 3), turned(planes, pose.axes)]
