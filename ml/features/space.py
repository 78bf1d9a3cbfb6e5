"""A feature set as one dataset defines it: an extractor's settings, and a projection."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from skyglean.ml.features import Extractor, make_extractor
from skyglean.ml.features.projection import Projection
from skyglean.sky.store.files import FORMAT_VERSION, check_version, reading, replacing


@dataclass(frozen=True)
class Space:
    """All that is needed to place any candidate among a dataset's features."""

    folder: Path  # That of the first batch.
    name: str
    settings: dict[str, Any]
    projection: Projection

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        path = folder / f"{name}.npz"
        with reading(path), np.load(path) as arrays:
            check_version(int(arrays["version"]), folder)
            projection = Projection(arrays["centre"], arrays["matrix"])
            return cls(folder, name, json.loads(str(arrays["settings"])), projection)

    @cached_property
    def extractor(self) -> Extractor:
        return make_extractor(self.name, self.settings, self.folder)

    def save(self) -> None:
        with replacing(self.folder / f"{self.name}.npz") as stream:
            np.savez(
                stream,
                version=FORMAT_VERSION,
                settings=json.dumps(self.settings),
                centre=self.projection.centre,
                matrix=self.projection.matrix,
            )
