"""Feature sets: each turns candidates into vectors, in which likeness is nearness.

This module loads no extractor until one is asked for, so the web process can list them.
"""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from skyglean.sky.errors import InputError
from skyglean.sky.stamps import Stamp

DEFAULT_BACKBONE = "convnext_atto.d2_in1k"
BYOL_CHECKPOINT = "byol.safetensors"  # In the first batch's folder.

EXTRACTORS = {
    "backbone": "skyglean.ml.features.backbone:Backbone",
    "close_up": "skyglean.ml.features.backbone:CloseUp",
    "morphology": "skyglean.ml.features.morphology:Morphology",
    "isophotes": "skyglean.ml.features.isophotes:Isophotes",
    "byol": "skyglean.ml.features.byol:Byol",
    "table": "skyglean.ml.features.table:Columns",
    "table_ranks": "skyglean.ml.features.table:RankedColumns",
    "table_asinh": "skyglean.ml.features.table:CompressedColumns",
    "light_curve": "skyglean.ml.features.light_curve:LightCurveShape",
}
TABLE_SETS = ("table", "table_ranks", "table_asinh")
STAMP_SETS = ("backbone", "close_up", "morphology", "isophotes", "byol")

Made = TypeVar("Made")


class WeightsUnavailableError(InputError):
    """The network's weights are not on this machine and could not be downloaded."""


@dataclass(frozen=True)
class Inputs:
    """Some candidates, as every extractor is given them."""

    stamps: Sequence[Stamp | None] = ()
    catalogue: pa.Table = None
    _made: dict[Hashable, Any] = field(default_factory=dict)

    def once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """For what several extractors need. None of them may change it."""
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]


class Extractor(ABC):
    """Constructors take keywords that JSON can hold, so that a later batch is treated alike."""

    standardise: ClassVar[bool] = False  # Whether the outputs are in units that do not compare.
    variance_kept: ClassVar[float] = 0.95

    def load(self, folder: Path) -> Self:
        """Fetch whatever the extractor needs. What it learned from the dataset is in `folder`."""
        return self

    @abstractmethod
    def __call__(self, inputs: Inputs) -> NDArray[np.floating]:
        """Features of shape (candidate, feature), with NaN for any that cannot be measured."""


def check_set_name(name: str) -> None:
    if name not in EXTRACTORS:
        raise InputError(f"There is no feature set {name}. Choose from {', '.join(EXTRACTORS)}.")


def make_extractor(name: str, settings: dict[str, Any], folder: Path = Path()) -> Extractor:
    return pkgutil.resolve_name(EXTRACTORS[name])(**settings).load(folder)
