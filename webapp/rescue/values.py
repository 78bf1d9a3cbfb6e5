"""Detections as the database keeps them, and as the orbit code takes them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from skyglean.sky.orbits.detections import (
    ERROR_COLUMNS,
    OBSERVER_COLUMNS,
    PLACE_COLUMNS,
    RATE_COLUMNS,
    Detections,
)
from skyglean.sky.store.dataset import Store

Values = dict[str, Any]

_SCALARS = (*PLACE_COLUMNS, *ERROR_COLUMNS, "mag", "obscode", "band")
COLUMNS = (*_SCALARS, *RATE_COLUMNS, *OBSERVER_COLUMNS)


def detections_in(store: Store, rows: NDArray[np.int64]) -> Detections:
    present = [name for name in ("id", *COLUMNS) if name in store.catalogue.column_names]
    return Detections.from_table(store.catalogue.select(present).take(rows))


def to_values(detections: Detections, index: int) -> Values:
    """Only what is known, since JSON has no NaN."""
    values = {name: getattr(detections, name)[index].item() for name in _SCALARS}
    values |= zip(RATE_COLUMNS, detections.rate_arcsec_per_hour[index].tolist(), strict=True)
    values |= zip(OBSERVER_COLUMNS, detections.geocentric_km[index].tolist(), strict=True)
    return {k: v for k, v in values.items() if (v if isinstance(v, str) else np.isfinite(v))}


def from_values(rows: Sequence[Values]) -> Detections:
    return Detections.from_table(pa.table({name: [r.get(name) for r in rows] for name in COLUMNS}))
