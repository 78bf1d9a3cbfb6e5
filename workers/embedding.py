"""Choose the feature sets of a new dataset, and compute them for each batch."""

import hashlib
from typing import Any

from django.conf import settings
from django.db import transaction
from filelock import FileLock

from skyglean.ml.features import (
    DEFAULT_BACKBONE,
    STAMP_SETS,
    TABLE_SETS,
    WeightsUnavailableError,
    check_set_name,
)
from skyglean.ml.features.byol import train_byol
from skyglean.ml.features.embedding import Space, embed_first, embed_more
from skyglean.ml.features.table import column_quantiles, feature_columns
from skyglean.sky.errors import InputError
from skyglean.sky.store.dataset import Store
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.datasets.orders import ImportOrder
from skyglean.webapp.hunts.rankings import request_ranking
from skyglean.workers.runner import Progress

PRETRAINED_SETS = ("backbone", "close_up")
NO_WEIGHTS = (
    "The pretrained network could not be downloaded, so this dataset is ranked on measures of "
    "shape and colour alone, which need no weights."
)


def embed_new_dataset(
    dataset: Dataset, batch: Store, order: ImportOrder, progress: Progress
) -> None:
    """Set the dataset's `feature_sets`, and its `notice` if they are not the usual ones."""
    was_chosen = bool(order.features or order.backbone)
    for name in dict.fromkeys(order.features or usual_sets(batch)):
        if dataset.notice == NO_WEIGHTS and name in PRETRAINED_SETS:
            continue
        recipe = _prepare(name, batch, order.backbone, progress)
        try:
            embed_first(batch, name, recipe, progress.stage(f"Embedding: {name}"))
        except WeightsUnavailableError:
            if was_chosen:
                raise
            dataset.notice = NO_WEIGHTS
        else:
            dataset.feature_sets.append(name)


def embed_further_batch(dataset: Dataset, earlier: Store, batch: Store, progress: Progress) -> None:
    if earlier.channels and not set(earlier.channels) & set(batch.channels):
        raise InputError(
            f"The stamps of {dataset.name} have the channels {', '.join(earlier.channels[:6])}, "
            f"and this batch has {', '.join(batch.channels[:6]) or 'no stamps'}. "
            "Import it under another name."
        )
    for name in dataset.feature_sets:
        space = Space.load(earlier.folders[0], name)
        embed_more(batch, space, progress.stage(f"Embedding: {name}"))


def add_feature_set(dataset: Dataset, name: str, progress: Progress) -> None:
    """Compute a further set for every batch, then re-rank. Run again, it goes on where it was."""
    check_set_name(name)
    # A batch that landed meanwhile would lack the set.
    with dataset_lock(dataset.name):
        dataset.refresh_from_db()
        if name in dataset.feature_sets:
            return
        store = Store(dataset.batch_folders())
        has_backbone = "backbone" in dataset.feature_sets
        model = Space.load(store.folders[0], "backbone").settings["model"] if has_backbone else ""
        recipe = _prepare(name, store, model, progress)
        embed_first(store, name, recipe, progress.stage(f"Embedding: {name}"))
        with transaction.atomic():
            dataset.feature_sets.append(name)
            dataset.save(update_fields=["feature_sets"])
            for hunt in dataset.hunts.all():
                request_ranking(hunt)


def dataset_lock(name: str) -> FileLock:
    """Held by whatever adds a batch or a feature set to the dataset of this name."""
    digest = hashlib.sha256(name.encode()).hexdigest()[:16]
    return FileLock(settings.HOME / "locks" / f"import-{digest}.lock")


def usual_sets(batch: Store) -> list[str]:
    if batch.channels:
        return ["backbone", "close_up", "morphology", "isophotes"]
    has_curves = "light_curve" in batch.catalogue.column_names
    return ["light_curve"] if has_curves else list(TABLE_SETS)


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
