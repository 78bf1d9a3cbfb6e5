"""Compute a feature set for a batch in the store, a shard at a time."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from skyglean.ml.features import STAMP_SETS, Extractor, make_extractor
from skyglean.ml.features.projection import Projection
from skyglean.ml.sampling import sample_rows
from skyglean.sky.errors import InputError
from skyglean.sky.stamps import Stamp
from skyglean.sky.store.dataset import Store
from skyglean.sky.store.files import FORMAT_VERSION, check_version, replacing

SAMPLE_ROWS = 10_000  # The projection is fitted to this many.
STAMPS_PER_STEP = 128
ROWS_PER_STEP = 20_000


@dataclass(frozen=True)
class Space:
    """All that is needed to place any candidate among a dataset's features."""

    folder: Path  # That of the first batch.
    name: str
    settings: dict[str, Any]
    projection: Projection

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        with np.load(folder / f"{name}.npz") as arrays:
            check_version(int(arrays["version"]), folder)
            projection = Projection(arrays["centre"], arrays["matrix"])
            return cls(folder, name, json.loads(str(arrays["settings"])), projection)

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


def embed_first(
    batch: Store, name: str, settings: dict[str, Any], progress: Callable[[float], None]
) -> None:
    """Fit a new space to a sample of the batch, then embed all of the batch in it."""
    folder = batch.folders[0]
    extractor = make_extractor(name, settings, folder)
    sample = sample_rows(len(batch), SAMPLE_ROWS)
    share = 1.0 if len(sample) == len(batch) else len(sample) / (len(sample) + len(batch))

    if not (folder / f"{name}.npz").exists():
        raw = _extract(extractor, batch, sample, lambda done: progress(share * done))
        projection = Projection.fit(
            raw, standardise=extractor.standardise, variance_kept=extractor.variance_kept
        )
        Space(folder, name, settings, projection).save()
        if len(sample) == len(batch):
            batch.write_features(name, projection(raw))

    space = Space.load(folder, name)
    _embed(extractor, batch, space, lambda done: progress(share + (1 - share) * done))


def embed_more(batch: Store, space: Space, progress: Callable[[float], None]) -> None:
    """Embed a later batch in the space that the first one set."""
    _embed(space.extractor(), batch, space, progress)


def embed_examples(
    store: Store, names: Iterable[str], stamps: Sequence[Stamp]
) -> dict[str, NDArray[np.float32]]:
    """Place stamps from elsewhere in those of the named sets that are made from pixels."""
    spaces = [Space.load(store.folders[0], name) for name in names if name in STAMP_SETS]
    if not spaces:
        raise InputError("This dataset is not ranked on stamps, so example stamps cannot guide it.")
    return {
        space.name: space.projection(space.extractor()(pa.table({}), stamps)) for space in spaces
    }


def _embed(
    extractor: Extractor, batch: Store, space: Space, progress: Callable[[float], None]
) -> None:
    """Shards that an interrupted run finished are not done again."""

    def embed_rows(start: int, stop: int) -> NDArray[np.float32]:
        def report(done: float) -> None:
            progress((start + done * (stop - start)) / len(batch))

        return space.projection(_extract(extractor, batch, np.arange(start, stop), report))

    for shard, start, stop in zip(batch.shards, batch.starts, batch.starts[1:], strict=False):
        if not shard.has_features(space.name):
            shard.write_features(space.name, embed_rows(start, stop))


def _extract(
    extractor: Extractor, batch: Store, rows: NDArray[np.int64], progress: Callable[[float], None]
) -> NDArray[np.floating]:
    step = STAMPS_PER_STEP if batch.channels else ROWS_PER_STEP
    parts = []
    for start in range(0, len(rows), step):
        some = rows[start : start + step]
        span = batch.catalogue.slice(some[0], some[-1] - some[0] + 1)
        stamps = [batch.stamp(row) for row in some] if batch.channels else []
        parts.append(extractor(span.take(some - some[0]), stamps))
        progress((start + len(some)) / len(rows))
    return np.concatenate(parts)
