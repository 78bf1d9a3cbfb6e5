"""Compute feature sets for the store, a shard at a time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from skyglean.ml.features import STAMP_SETS, Extractor, Inputs, make_extractor
from skyglean.ml.features.projection import Projection
from skyglean.ml.features.space import Space
from skyglean.ml.sampling import sample_rows
from skyglean.sky.errors import InputError
from skyglean.sky.stamps import Stamp
from skyglean.sky.store.dataset import Store
from skyglean.sky.store.files import replacing

SAMPLE_ROWS = 10_000  # The projections are fitted to this many.
STAMPS_PER_STEP = 64
ROWS_PER_STEP = 20_000

Report = Callable[[float], None]


def fit_spaces(store: Store, settings: Mapping[str, dict[str, Any]], progress: Report) -> None:
    """Fit a space for each named set to a sample, unless an interrupted run got that far."""
    folder = store.folders[0]
    extractors = {name: make_extractor(name, settings[name], folder) for name in settings}
    unfitted = {n: each for n, each in extractors.items() if not (folder / f"{n}.npz").exists()}
    if unfitted:
        rows = sample_rows(len(store), SAMPLE_ROWS)
        raw = _extract(unfitted, store, rows, progress)
        projections = {
            name: Projection.fit(
                raw[name], standardise=e.standardise, variance_kept=e.variance_kept
            )
            for name, e in unfitted.items()
        }
        features: dict[str, Any] = {name: projections[name](raw[name]) for name in raw}
        with replacing(_sample_path(store)) as stream:
            np.savez(stream, rows=rows, **features)
        for name, projection in projections.items():
            Space(folder, name, settings[name], projection).save()
    progress(1)


def embed_shard(store: Store, number: int, spaces: Sequence[Space], progress: Report) -> None:
    """Rows of the sample that the spaces were fitted to are not embedded again."""
    rows, sample = store.rows_in(number), _read_sample(store, [space.name for space in spaces])
    is_new = ~np.isin(rows, sample.get("rows", []))
    raw = {}
    if is_new.any():
        extractors = {space.name: space.extractor for space in spaces}
        raw = _extract(extractors, store, rows[is_new], progress)
    for space in spaces:
        features = np.empty((len(rows), space.projection.matrix.shape[1]), np.float32)
        if raw:
            features[is_new] = space.projection(raw[space.name])
        if sample:
            features[~is_new] = sample[space.name][np.isin(sample["rows"], rows)]
        store.shards[number].write_features(space.name, features)


def discard_sample(store: Store) -> None:
    _sample_path(store).unlink(missing_ok=True)


def embed_examples(
    store: Store, names: Iterable[str], stamps: Sequence[Stamp]
) -> dict[str, NDArray[np.float32]]:
    """Place stamps from elsewhere in those of the named sets that are made from pixels."""
    spaces = [Space.load(store.folders[0], name) for name in names if name in STAMP_SETS]
    if not spaces:
        raise InputError("This dataset is not ranked on stamps, so example stamps cannot guide it.")
    inputs = Inputs(stamps, pa.table({}))
    return {space.name: space.projection(space.extractor(inputs)) for space in spaces}


def _sample_path(store: Store) -> Path:
    return store.folders[0] / "embedded.sample.npz"


def _read_sample(store: Store, names: Sequence[str]) -> dict[str, NDArray[Any]]:
    """Its `rows` and their features, or nothing unless it has every set."""
    if not _sample_path(store).exists():
        return {}
    with np.load(_sample_path(store)) as sample:
        return dict(sample) if set(names) <= set(sample) else {}


def _extract(
    extractors: Mapping[str, Extractor], store: Store, rows: NDArray[np.int64], progress: Report
) -> dict[str, NDArray[np.floating]]:
    reads_stamps = bool(set(extractors) & set(STAMP_SETS))

    def extract(some: NDArray[np.int64]) -> list[NDArray[np.floating]]:
        span = store.catalogue.slice(some[0], some[-1] - some[0] + 1)
        stamps = [store.stamp(row) for row in some] if reads_stamps else []
        inputs = Inputs(stamps, span.take(some - some[0]))
        return [extractor(inputs) for extractor in extractors.values()]

    step = STAMPS_PER_STEP if reads_stamps else ROWS_PER_STEP
    steps, parts = np.split(rows, range(step, len(rows), step)), []
    with _mapper(reads_stamps) as apply:
        for part in apply(extract, steps):
            parts.append(part)
            progress(len(parts) / len(steps))
    return dict(zip(extractors, map(np.concatenate, zip(*parts, strict=True)), strict=True))


def _mapper(uses_torch: bool) -> AbstractContextManager[Callable[..., Iterable[Any]]]:
    if not uses_torch:
        return nullcontext(map)
    from skyglean.ml.device import side_by_side  # A table need not wait seconds for torch to load.

    return side_by_side()
