"""Choose the feature sets of a new dataset, and compute them for each batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from django.db import transaction

from skyglean.ml.features import (
    DEFAULT_BACKBONE,
    STAMP_SETS,
    TABLE_SETS,
    WeightsUnavailableError,
    check_set_name,
)
from skyglean.ml.features.byol import train_byol
from skyglean.ml.features.embedding import discard_sample, embed_shard, fit_spaces
from skyglean.ml.features.space import Space
from skyglean.ml.features.table import column_quantiles, feature_columns
from skyglean.sky.errors import InputError
from skyglean.sky.store.dataset import Store
from skyglean.webapp.datasets.locks import dataset_lock
from skyglean.webapp.datasets.models import Dataset, batch_folder
from skyglean.webapp.datasets.orders import ImportOrder
from skyglean.webapp.hunts.rankings import request_rankings
from skyglean.webapp.jobs.models import Job
from skyglean.workers.runner import Progress
from skyglean.workers.sharing import Report, Shared

PRETRAINED_SETS = ("backbone", "close_up")
NO_WEIGHTS = (
    "The pretrained network could not be downloaded, so this dataset is ranked on measures of "
    "shape and colour alone, which need no weights. Add the network later from the dataset's "
    "page, or with skyglean features."
)


@dataclass(frozen=True)
class Embedding(Shared):
    """Folders go by their keys, since hosts may mount the data folder in different places."""

    kind = "embed-shard"
    batches: list[str]
    limits: list[int | None]
    first_batch: str  # Of the dataset, which holds the spaces.
    sets: list[str]

    @property
    def sizes(self) -> Sequence[int]:
        return self._store.sizes

    def is_done(self, number: int) -> bool:
        return all(map(self._store.shards[number].has_features, self.sets))

    def do(self, number: int, report: Report) -> None:
        folder, shard = batch_folder(self.first_batch), self._store.shards[number]
        spaces = [Space.load(folder, name) for name in self.sets if not shard.has_features(name)]
        embed_shard(self._store, number, spaces, report)

    @cached_property
    def _store(self) -> Store:
        return Store([batch_folder(key) for key in self.batches], self.limits)


def embed(
    job: Job,
    store: Store,
    first_folder: Path,
    sets: list[str],
    progress: Progress,
    on_ready: Callable[[int], None] | None = None,
) -> None:
    """Give every shard of the store the sets whose spaces are in `first_folder`."""
    keys = [folder.name for folder in store.folders]
    work = Embedding(job.pk, keys, list(store.limits), first_folder.name, sets)
    work.lead(job, progress.stage("Embedding"), on_ready)
    discard_sample(store)


def embed_one_shard(job: Job, progress: Progress) -> str:
    Embedding(**job.arguments).help()
    return ""


def choose_spaces(dataset: Dataset, batch: Store, order: ImportOrder, progress: Progress) -> None:
    """Set a new dataset's `feature_sets`, and its `notice` if they are not the usual ones."""
    names = list(dict.fromkeys(order.features or usual_sets(batch)))
    try:
        _fit(names, batch, order.backbone, progress)
    except WeightsUnavailableError:
        if order.features or order.backbone:
            raise
        names, dataset.notice = [name for name in names if name not in PRETRAINED_SETS], NO_WEIGHTS
        _fit(names, batch, "", progress)
    dataset.feature_sets = names


def add_feature_set(job: Job, dataset: Dataset, name: str, progress: Progress) -> None:
    """Compute a further set for every batch, then re-rank. Run again, it goes on where it was."""
    check_set_name(name)
    # A batch that landed meanwhile would lack the set.
    with dataset_lock(dataset.name):
        dataset.refresh_from_db()
        if name in dataset.feature_sets:
            return
        store = dataset.open_store()
        has_backbone = "backbone" in dataset.feature_sets
        model = Space.load(store.folders[0], "backbone").settings["model"] if has_backbone else ""
        _fit([name], store, model, progress)
        embed(job, store, store.folders[0], [name], progress)
        with transaction.atomic():
            dataset.lock()
            dataset.feature_sets.append(name)
            # Weights that were out of reach at import have now been had.
            dataset.notice = "" if name in PRETRAINED_SETS else dataset.notice
            dataset.save(update_fields=["feature_sets", "notice"])
            request_rankings(dataset)


def usual_sets(batch: Store) -> list[str]:
    if batch.channels:
        return ["backbone", "close_up", "morphology", "isophotes"]
    has_curves = "light_curve" in batch.catalogue.column_names
    return ["light_curve"] if has_curves else list(TABLE_SETS)


def _fit(names: list[str], store: Store, backbone: str, progress: Progress) -> None:
    settings = {name: _prepare(name, store, backbone, progress) for name in names}
    fit_spaces(store, settings, progress.stage("Embedding a sample"))


def _prepare(name: str, store: Store, backbone: str, progress: Progress) -> dict[str, Any]:
    """Check that the set can be made, learn what it needs, and return its extractor's settings."""
    if name in TABLE_SETS:
        columns = _table_columns(store)
        if name == "table":
            return {"columns": columns}
        return {"columns": columns, "quantiles": column_quantiles(store.catalogue, columns)}
    if name == "light_curve" and "light_curve" not in store.catalogue.column_names:
        raise InputError("light_curve features need light curves, and this input has none.")
    if name in STAMP_SETS and not store.channels:
        raise InputError(f"{name} features need stamps, and this input has none.")
    if name == "byol":
        train_byol(store, progress.stage("Training BYOL"))
    return {"model": backbone or DEFAULT_BACKBONE} if name in PRETRAINED_SETS else {}


def _table_columns(store: Store) -> list[str]:
    # A bare list of positions can still be worked through, with links to sky viewers.
    positions = [name for name in ("ra_deg", "dec_deg") if name in store.catalogue.column_names]
    if chosen := feature_columns(store.catalogue.schema) or positions:
        return chosen
    raise InputError("There is nothing to rank on: this input has no column of numbers.")
