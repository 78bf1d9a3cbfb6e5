"""Split candidates by group, and gather the examples on each side of the split."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skyglean.ml.realbogus.injection import Injector
from skyglean.ml.realbogus.inputs import Encoder, Feature, Features
from skyglean.ml.realbogus.recipe import Recipe, Truth
from skyglean.ml.realbogus.shape import typical_fwhm_px
from skyglean.ml.realbogus.windows import CHUNK, Pixels, Window
from skyglean.sky.errors import InputError
from skyglean.sky.stamps import COADD_PREFIX, Stamp

Rows = NDArray[np.int64]

HELD_OUT = 0.25  # The share of the groups that is kept for calibration.
ENOUGH_TO_CALIBRATE = 30  # Labels of one class. With fewer, injected examples join them.
ENOUGH_BOGUS = 1000  # With fewer bogus labels, unlabelled stamps may stand in.


@dataclass(frozen=True, eq=False)
class Examples:
    """Encoded stamps, each with its relative chance of being drawn for a batch."""

    planes: Pixels
    vectors: Pixels
    weights: NDArray[np.float64]

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(
            np.concatenate([part.planes for part in parts]),
            np.concatenate([part.vectors for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: Rows | slice) -> "Examples":
        return Examples(self.planes[rows], self.vectors[rows], self.weights[rows])

    def draw(self, count: int, rng: np.random.Generator) -> "Examples":
        return self[self._cumulative.searchsorted(rng.uniform(0, self._cumulative[-1], count))]

    @cached_property
    def _cumulative(self) -> NDArray[np.float64]:
        return self.weights.cumsum()


@dataclass(frozen=True, eq=False)
class Pools:
    real: Examples
    bogus: Examples
    stream: Examples  # The unlabelled candidates.
    is_synthetic: bool = False  # Whether injected examples made up for a lack of labels.


def held_out(groups: NDArray[Any], rng: np.random.Generator) -> NDArray[np.bool_]:
    """Choose the rows for calibration, so that no group lies on both sides."""
    names, group = np.unique(groups, return_inverse=True)
    if len(names) < 2:
        raise InputError("Training needs at least two objects or fields, to keep one back.")
    return (rng.permutation(len(names)) < max(1, round(HELD_OUT * len(names))))[group]


class Gatherer:
    """Reads a bounded sample of the stamps, however many there are."""

    def __init__(
        self,
        stamps: Sequence[Stamp | None],
        truth: NDArray[np.int8],
        features: Features,
        recipe: Recipe,
        rng: np.random.Generator,
    ) -> None:
        self.truth, self.features, self.recipe, self.rng = truth, features, recipe, rng
        chosen = np.concatenate(
            [rng.permutation(np.flatnonzero(truth == kind))[: recipe.examples] for kind in Truth]
        )
        self.stamps = {row: stamp for row in np.sort(chosen).tolist() if (stamp := stamps[row])}
        if len(self.stamps) < 2:
            raise InputError("Training needs stamps, and these candidates have too few.")
        self.rows = rng.permutation(list(self.stamps))

        window = Window.fitting(list(self.stamps.values()), recipe.window_px)
        # Measure the PSF on what the sky made, if possible: the implants' PSF may be wrong.
        natural = self.rows[np.argsort(truth[self.rows] == Truth.REAL, kind="stable")][:2000]
        self.encoder = Encoder(
            window,
            typical_fwhm_px(window.signal(window.cut(self._stamps(natural)))),
            tuple(Feature.of(name, values) for name, values in features.items()),
        )
        is_stacked = window.has_epochs or window.channels[0].startswith(COADD_PREFIX)
        self.mostly_bogus = is_stacked if recipe.mostly_bogus is None else recipe.mostly_bogus

    def for_training(self, rows: Rows) -> Pools:
        real, bogus, stream = self._labelled(rows)
        if self.mostly_bogus and len(bogus) < ENOUGH_BOGUS:
            bogus = Examples.join([bogus, stream])
        if self.recipe.inject:
            count = self.recipe.examples
            real = Examples.join([real, self._injected(rows, Injector.sources, count)])
            bogus = Examples.join([bogus, self._injected(rows, Injector.artefacts, count // 2)])
        _require(real, bogus)
        return Pools(real, bogus, stream)

    def for_calibration(self, rows: Rows) -> Pools:
        real, bogus, stream = self._labelled(rows)
        stands_in = self.mostly_bogus and len(stream) >= ENOUGH_TO_CALIBRATE
        few_real = self.recipe.inject and len(real) < ENOUGH_TO_CALIBRATE
        few_bogus = self.recipe.inject and len(bogus) < ENOUGH_TO_CALIBRATE and not stands_in
        count = self.recipe.examples // 4
        if few_real:
            real = Examples.join([real, self._injected(rows, Injector.sources, count)])
        if few_bogus:
            bogus = Examples.join([bogus, self._injected(rows, Injector.artefacts, count)])
        _require(real, stream if stands_in else bogus)
        return Pools(real, bogus, stream, is_synthetic=few_real or few_bogus)

    def _labelled(self, rows: Rows) -> tuple[Examples, Examples, Examples]:
        def encode(chunk: Rows) -> tuple[Pixels, Pixels]:
            windows = self.encoder.window.cut(self._stamps(chunk))
            return self.encoder.encode(windows, self.encoder.columns(self.features, chunk))

        return (
            self._encoded(self._of(Truth.REAL, rows), encode),
            self._encoded(self._of(Truth.BOGUS, rows), encode),
            self._encoded(self._of(Truth.UNKNOWN, rows), encode),
        )

    def _injected(self, rows: Rows, draw: Callable[[Injector], Pixels], count: int) -> Examples:
        def encode(chunk: Rows) -> tuple[Pixels, Pixels]:
            windows = draw(Injector(self.encoder, self._stamps(chunk), self.rng))
            unknown = np.full((len(chunk), len(self.encoder.features)), np.nan, np.float32)
            return self.encoder.encode(windows, unknown)

        return self._encoded(self.rng.choice(rows, count), encode)

    def _encoded(self, rows: Rows, encode: Callable[[Rows], tuple[Pixels, Pixels]]) -> Examples:
        if not len(rows):
            return self._encoded(self.rows[:1], encode)[:0]
        chunks = np.array_split(rows, -(-len(rows) // CHUNK))
        planes, vectors = map(np.concatenate, zip(*map(encode, chunks), strict=True))
        # A kind's share of each batch goes as the root of its number, so that a few labels count.
        return Examples(planes, vectors, np.full(len(rows), len(rows) ** -0.5))

    def _of(self, kind: Truth, rows: Rows) -> Rows:
        return rows[self.truth[rows] == kind]

    def _stamps(self, rows: Rows) -> list[Stamp]:
        return [self.stamps[row] for row in rows.tolist()]


def _require(real: Examples, bogus: Examples) -> None:
    if not (len(real) and len(bogus)):
        raise InputError(
            f"There are too few {'bogus' if len(real) else 'real'} examples to train on some and "
            "calibrate on others. Label more, or let the trainer inject its own."
        )
