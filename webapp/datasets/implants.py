"""Which candidates are implants.

Each implant has a `draw`, a fixed random number from 0 to 1. Those with the lowest draws are never
trained on, and are the first to be shown to people, so every stage is measured on a fair sample.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from skyglean.sky.store.files import read_arrow
from skyglean.webapp.datasets.cuts import row_mask
from skyglean.webapp.datasets.models import Dataset

WITHHELD = 0.4  # Implants with a lower draw are kept from every model.


def implant_mask(dataset: Dataset) -> NDArray[np.bool_]:
    paths = tuple(each.path("rows") for each in dataset.implant_lists.all())
    return row_mask(paths, len(dataset.store))


def draws(dataset: Dataset) -> NDArray[np.float64]:
    """The draw of each row's implant, and NaN for the other rows."""
    by_row = np.full(len(dataset.store), np.nan)
    for each in dataset.implant_lists.all():
        matched = read_arrow(each.path("rows"))
        by_row[matched["row"].to_numpy()] = matched["draw"].to_numpy()
    return by_row


def implants_of(dataset: Dataset) -> pa.Table | None:
    """`mag`, `draw` and `row`, which is -1 if the search missed it, for the nights searched."""
    tables = [read_arrow(each.path("implants")) for each in dataset.implant_lists.all()]
    searched = [table.filter(table["searched"]).select(["mag", "draw", "row"]) for table in tables]
    return pa.concat_tables(searched) if searched else None
