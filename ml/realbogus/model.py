"""A trained classifier as plain arrays and numbers, and its file."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray
from safetensors import safe_open

from skyglean.ml.realbogus.calibration import Calibration
from skyglean.ml.realbogus.inputs import Encoder, Feature
from skyglean.ml.realbogus.recipe import Recipe
from skyglean.ml.realbogus.thresholds import Scores, Thresholds
from skyglean.ml.realbogus.windows import Window
from skyglean.sky.errors import InputError
from skyglean.sky.store.files import reading, replacing

FORMAT_VERSION = 1
METADATA_KEY = "skyglean_real_bogus"


@dataclass(frozen=True, eq=False)
class Model:
    weights: Mapping[str, NDArray[Any]]  # The state of a list of `Network`s.
    recipe: Recipe
    encoder: Encoder
    calibration: Calibration
    thresholds: Thresholds
    held_out_real: Scores
    held_out_bogus: Scores
    calibrated_on_injections: bool  # Then its recall and purity are those of synthetic examples.

    def save(self, path: Path) -> None:
        """Write one safetensors file."""
        card = {
            "version": FORMAT_VERSION,
            "recipe": asdict(self.recipe),
            "encoder": asdict(self.encoder),
            "calibration": asdict(self.calibration),
            "thresholds": asdict(self.thresholds),
            "calibrated_on_injections": self.calibrated_on_injections,
        }
        parts = {
            "weights": self.weights,
            "real": asdict(self.held_out_real),
            "bogus": asdict(self.held_out_bogus),
        }
        arrays = {f"{part}/{name}": parts[part][name] for part in parts for name in parts[part]}
        with replacing(path) as stream:
            stream.write(safetensors.numpy.save(arrays, {METADATA_KEY: json.dumps(card)}))

    @classmethod
    def load(cls, path: Path) -> "Model":
        with reading(path), safe_open(path, framework="numpy") as file:
            card = json.loads((file.metadata() or {})[METADATA_KEY])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if card["version"] > FORMAT_VERSION:
            raise InputError(f"{path} is a model from a newer skyglean. Upgrade to use it.")

        def part(prefix: str) -> dict[str, NDArray[Any]]:
            return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}

        encoder = card["encoder"]
        return cls(
            part("weights/"),
            Recipe(**card["recipe"]),
            Encoder(
                Window(tuple(encoder["window"]["channels"]), encoder["window"]["side_px"]),
                encoder["fwhm_px"],
                tuple(Feature(**feature) for feature in encoder["features"]),
            ),
            Calibration(**card["calibration"]),
            Thresholds(**card["thresholds"]),
            Scores(**part("real/")),
            Scores(**part("bogus/")),
            card["calibrated_on_injections"],
        )
