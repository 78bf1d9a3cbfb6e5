"""Turn windows and catalogue columns into what a network takes: planes and a vector."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skyglean.ml.realbogus.shape import matched_filter
from skyglean.ml.realbogus.windows import Pixels, Window, coadd, median_stack
from skyglean.sky.errors import InputError

Features = Mapping[str, NDArray[np.float64]]  # Catalogue columns by name; NaN where missing.

PARTIAL_STACKS = 3
SOFTENING_SIGMAS = 2.0  # Values are linear below this, and logarithmic above.


@dataclass(frozen=True)
class Feature:
    """A catalogue column, with what brings it to a common scale."""

    name: str
    centre: float
    scale: float

    @classmethod
    def of(cls, name: str, values: NDArray[np.float64]) -> "Feature":
        known = values[np.isfinite(values)]
        if not len(known):
            raise InputError(f"The column {name} is empty. Leave it out of the features.")
        low, centre, high = np.percentile(known, [16, 50, 84]).tolist()
        return cls(name, centre, (high - low) / 2 or 1.0)


@dataclass(frozen=True)
class Encoder:
    """Everything that a model must remember to see later stamps as it saw the first."""

    window: Window
    fwhm_px: float
    features: tuple[Feature, ...] = ()

    def columns(self, features: Features, rows: NDArray[np.int64]) -> Pixels:
        """These rows of the model's features, scaled, of shape (row, feature)."""
        scaled = np.empty((len(rows), len(self.features)), np.float32)
        for column, feature in zip(scaled.T, self.features, strict=True):
            if feature.name not in features:
                raise InputError(f"This model needs the column {feature.name}, which is missing.")
            column[:] = np.arcsinh((features[feature.name][rows] - feature.centre) / feature.scale)
        return scaled

    def encode(self, windows: Pixels, columns: Pixels) -> tuple[Pixels, Pixels]:
        """Planes (stamp, plane, y, x), of which the first shows the candidate, and vectors."""
        blank = np.isnan(windows)
        known = np.isfinite(columns)
        vector = [np.where(known, columns, 0), known]
        if self.window.has_epochs:
            present = blank.mean(axis=(2, 3)) < 1
            snr = np.einsum(
                "ntyx,yx->nt",
                np.where(blank, 0, windows),
                matched_filter(self.window.side_px, self.fwhm_px),
            )
            summary = summarise_epochs(np.where(present, snr, np.nan))
            vector.append(_soften(np.stack(list(summary.values()), axis=1)))
            planes = _stacks(windows, present)
        else:
            planes = [*np.where(blank, 0, windows).swapaxes(0, 1), blank.mean(axis=1)]
        return (
            _soften(np.stack(planes, axis=1, dtype=np.float32)),
            np.concatenate(vector, axis=1, dtype=np.float32),
        )


def summarise_epochs(snr: Pixels) -> dict[str, Pixels]:
    """Numbers that tell a steady source from a flash, given (candidate, epoch) S/N or NaN.

    Where a search kept its light curves but not its epochs' pixels, pass these as features.
    """
    falling = -np.sort(-snr, axis=1)
    count = np.count_nonzero(~np.isnan(snr), axis=1)
    fainter_half = np.where(np.arange(snr.shape[1]) >= count[:, None] // 2, falling, np.nan)
    return {
        "stacked_snr": coadd(snr),
        "snr_without_best_epoch": coadd(falling[:, 1:]),
        "snr_without_best_two_epochs": coadd(falling[:, 2:]),
        "snr_of_fainter_half": coadd(fainter_half),
        "snr_of_best_epoch": np.nan_to_num(falling[:, 0]),
        "snr_scatter": _scatter(snr),
    }


def _stacks(windows: Pixels, present: NDArray[np.bool_]) -> list[Pixels]:
    """The mean and median stacks, the scatter, and the stacks of consecutive parts."""
    count = np.maximum(present.sum(axis=1, keepdims=True), 1)
    part = (present.cumsum(axis=1) - 1) * PARTIAL_STACKS // count
    return [
        coadd(windows),
        median_stack(windows),
        (_scatter(windows) - 1) * np.sqrt(2 * count[..., None]),
        *(
            coadd(np.where((part == each)[..., None, None], windows, np.nan))
            for each in range(PARTIAL_STACKS)
        ),
    ]


def _scatter(values: Pixels) -> Pixels:
    """The standard deviation over axis 1, skipping NaN."""
    count = np.maximum((~np.isnan(values)).sum(axis=1, dtype=np.float32), 1)
    root = np.sqrt(count)
    return np.sqrt(np.maximum(coadd(values**2) / root - coadd(values) ** 2 / count, 0))


def _soften(sigmas: Pixels) -> Pixels:
    return np.arcsinh(sigmas / SOFTENING_SIGMAS)
