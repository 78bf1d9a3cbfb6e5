"""Choose the feature sets of a new dataset, and compute them for each batch."""

from typing import Any

from skyglean.ml.features import DEFAULT_BACKBONE, WeightsUnavailableError
from skyglean.ml.features.embedding import Space, embed_first, embed_more
from skyglean.ml.features.table import feature_columns
from skyglean.sky.errors import InputError
from skyglean.sky.store.dataset import Store
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.datasets.orders import ImportOrder
from skyglean.workers.runner import Progress

NO_WEIGHTS = (
    "The pretrained network could not be downloaded, so this dataset is ranked on morphology "
    "alone, which needs no weights."
)


def embed_new_dataset(
    dataset: Dataset, batch: Store, order: ImportOrder, progress: Progress
) -> None:
    """Set the dataset's `feature_sets`, and its `notice` if they are not the usual ones."""
    was_chosen = bool(order.features or order.backbone)
    for name in dict.fromkeys(order.features or _usual_sets(batch)):
        settings = _settings(name, batch, order)
        try:
            embed_first(batch, name, settings, progress.stage(f"Embedding: {name}"))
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


def _usual_sets(batch: Store) -> list[str]:
    if batch.channels:
        return ["backbone", "morphology"]
    has_curves = "light_curve" in batch.catalogue.column_names
    return ["light_curve"] if has_curves else ["table"]


def _settings(name: str, batch: Store, order: ImportOrder) -> dict[str, Any]:
    columns = batch.catalogue.column_names
    if name == "table":
        # A bare list of positions can still be worked through, with links to sky viewers.
        positions = [column for column in ("ra_deg", "dec_deg") if column in columns]
        if chosen := feature_columns(batch.catalogue.schema) or positions:
            return {"columns": chosen}
        raise InputError("There is nothing to rank on: no column of numbers, and no stamps.")
    if name == "light_curve" and "light_curve" not in columns:
        raise InputError("light_curve features need light curves, and this input has none.")
    if name != "light_curve" and not batch.channels:
        raise InputError(f"{name} features need stamps, and this input has none.")
    return {"model": order.backbone or DEFAULT_BACKBONE} if name == "backbone" else {}
