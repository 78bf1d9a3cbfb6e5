"""Find the files of a dataset that no longer open."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from safetensors.numpy import load_file

from skyglean.ml.features import BYOL_CHECKPOINT
from skyglean.ml.features.space import Space
from skyglean.sky.errors import StorageError
from skyglean.sky.store.dataset import Store
from skyglean.sky.store.files import read_arrow, reading
from skyglean.webapp.datasets.models import Dataset


def damaged_files(dataset: Dataset) -> list[Path]:
    """Those that are missing or cut short. A changed value inside a file is not noticed."""
    damaged = []
    try:
        for open_one in _openers(dataset):
            try:
                open_one()
            except StorageError as error:
                damaged.append(error.path)
    except StorageError as error:  # In a manifest, without which the rest cannot be listed.
        damaged.append(error.path)
    return damaged


def _openers(dataset: Dataset) -> Iterator[Callable[[], object]]:
    batches = list(dataset.batches.all())
    store = Store([batch.folder for batch in batches], [batch.shards for batch in batches])
    for shard in store.shards:
        yield partial(getattr, shard, "catalogue")
        yield partial(shard.stamp, 0)
        yield from (partial(shard.features, name) for name in dataset.feature_sets)
    yield from (partial(Space.load, store.folders[0], name) for name in dataset.feature_sets)
    if "byol" in dataset.feature_sets:
        yield partial(_open_weights, store.folders[0] / BYOL_CHECKPOINT)
    tables = [each.path for each in dataset.cuts.all()]
    tables += [each.path for each in dataset.known_catalogues.all()]
    tables += [path for each in dataset.implant_lists.all() for path in each.paths]
    for hunt in dataset.hunts.all():
        tables += [each.path for each in hunt.acceptances.all()]
        tables += [each.scores_path for each in hunt.classifiers.all()]
        yield from (partial(getattr, each, "model") for each in hunt.classifiers.all())
        for each in hunt.example_sets.all():
            yield from (partial(Store([each.folder]).features, name) for name in each.feature_sets)
    yield from (partial(read_arrow, path) for path in tables)


def _open_weights(path: Path) -> None:
    with reading(path):
        load_file(path)
