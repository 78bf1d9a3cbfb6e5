"""Where each candidate lies on the two maps, and the shade that a column gives it."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from django.conf import settings
from numpy.typing import NDArray

from skyglean.sky.errors import InputError, StorageError
from skyglean.sky.orbits.sphere import local_axes, to_direction, to_plane
from skyglean.sky.store.columns import floats, is_number
from skyglean.sky.store.dataset import Store
from skyglean.sky.store.files import read_arrow
from skyglean.webapp.datasets.models import Dataset

MAPS = ("features", "sky")
MAX_CLASSES = 8
SAMPLE_ROWS = 20_000


def layout_path(dataset: Dataset) -> Path:
    return settings.HOME / "maps" / f"{dataset.pk}.arrow"


def laid_out(dataset: Dataset) -> int:
    """How many rows the map of features has. A damaged one has none, and is laid out again."""
    try:
        return len(read_arrow(layout_path(dataset)))
    except StorageError:
        return 0


def map_points(dataset: Dataset, name: str) -> NDArray[np.float32]:
    """(row, 2), with y upward; NaN for a row that has no place."""
    if name == "sky":
        return _sky(dataset.store)
    if not laid_out(dataset):
        raise InputError("The map has not been laid out yet.")
    table = read_arrow(layout_path(dataset))
    return np.column_stack([table["x"], table["y"]])[: len(dataset.store)]


@functools.lru_cache(maxsize=2)
def _sky(store: Store) -> NDArray[np.float32]:
    """Lambert's equal-area projection, in degrees with east to the left, which suits one field and
    the whole sky alike. It is centred on the first shard, so that no later batch moves it."""
    directions = to_direction(store.numbers("ra_deg"), store.numbers("dec_deg"))
    middle = np.nansum(directions[: store.starts[1]], axis=0) + 1e-9
    return (to_plane(directions, local_axes(middle)) / [-3600, 3600]).astype(np.float32)


@dataclass(frozen=True)
class Shading:
    """A shade for each row: 0 for no value, and otherwise the higher are drawn on top."""

    shades: NDArray[np.uint8]
    classes: list[str]  # The names of shades 1, 2 and so on; or none, for a scale from 1 to 255,
    ticks: list[str]  # whose lowest, middle and highest values are these.


def shading(column: pa.Array | pa.ChunkedArray) -> Shading:
    if not is_number(column.type):
        text = column.cast(pa.string())
        counts = pc.value_counts(text.drop_null())
        common = counts.take(
            pc.sort_indices(counts.field("counts"), [("", "descending")])[:MAX_CLASSES]
        )
        names = common.field("values")
        shades = np.asarray(pc.index_in(text, names).fill_null(-1)) + 1
        return Shading(shades.astype(np.uint8), names.to_pylist(), [])

    # By percentile, since astronomical columns have long tails.
    values = floats(column)
    known = values[np.isfinite(values)]
    if not len(known):
        return Shading(np.zeros(len(values), np.uint8), [], [])
    sample = known[:: len(known) // SAMPLE_ROWS + 1]
    ticks, middle = np.quantile(sample, [0, 0.5, 1]), np.median(sample)
    edges = np.quantile(_rounded(_rounding_codes(sample - middle)), np.linspace(0, 1, 255))
    # Looking each of the 65,536 codes up once is much faster than a search for every row.
    by_code = (edges.searchsorted(_rounded(np.arange(2**16))).clip(max=254) + 1).astype(np.uint8)
    shades = by_code[_rounding_codes(values - middle)] * np.isfinite(values)
    return Shading(shades, [], [f"{tick:.3g}" for tick in ticks])


def _rounding_codes(values: NDArray[np.float64]) -> NDArray[np.uint32]:
    """The upper half of each value as a float32, which holds it to within 1%."""
    return values.clip(-1e38, 1e38).astype(np.float32).view(np.uint32) >> np.uint32(16)


def _rounded(codes: NDArray[np.integer]) -> NDArray[np.float32]:
    return np.nan_to_num((codes.astype(np.uint32) << np.uint32(16)).view(np.float32))
