"""Embeddings from a pretrained timm network."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import timm
import torch
from numpy.typing import NDArray

from skyglean.ml.device import best_device
from skyglean.ml.features import DEFAULT_BACKBONE, Extractor, WeightsUnavailableError
from skyglean.ml.features.planes import to_planes
from skyglean.sky.errors import InputError
from skyglean.sky.stamps import Stamp

SIZE = 96
BATCH = 32


class Backbone(Extractor):
    """The pooled output of any timm model, given by name or as a local folder."""

    def __init__(self, *, model: str = DEFAULT_BACKBONE) -> None:
        self.model = model

    def load(self) -> Self:
        source = f"local-dir:{self.model}" if Path(self.model).is_dir() else self.model
        try:
            network = timm.create_model(source, pretrained=True, num_classes=0)
        except OSError as error:
            raise WeightsUnavailableError(
                f"The weights of {self.model} could not be loaded. Connect to the internet, "
                "or give a folder that holds them with --backbone."
            ) from error
        except RuntimeError as error:
            raise InputError(f"timm cannot use the backbone {self.model}: {error}") from error

        config = network.pretrained_cfg
        self._device = best_device()
        self._network = network.eval().to(self._device, memory_format=torch.channels_last)
        self._size = config["input_size"][-1] if config.get("fixed_input_size") else SIZE
        self._grey = config["input_size"][0] == 1
        self._mean, self._std = (
            torch.tensor(config[key])[:, None, None] for key in ("mean", "std")
        )
        return self

    @torch.inference_mode()
    def __call__(self, catalogue: pa.Table, stamps: Sequence[Stamp | None]) -> NDArray[np.floating]:
        planes = to_planes(stamps, self._size)
        if self._grey:
            planes = planes.mean(1, keepdim=True)
        inputs = ((planes - self._mean) / self._std).to(self._device)
        return torch.cat([self._network(part) for part in inputs.split(BATCH)]).cpu().numpy()
