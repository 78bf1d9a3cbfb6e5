"""The user's own features: numeric columns of the catalogue."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from skyglean.ml.features import Extractor
from skyglean.sky.errors import InputError
from skyglean.sky.stamps import Stamp
from skyglean.sky.store.columns import is_number

# Where and when a candidate was seen, its row in an older table and an earlier verdict on it
# say nothing about what it is.
_NOT_FEATURES = re.compile(
    r"ra_deg|dec_deg|mjd_utc|zero_point|unnamed: .*|index|(human_)?label|class|score|", re.I
)


def feature_columns(schema: pa.Schema) -> list[str]:
    return [name for name in _numeric_columns(schema) if not _NOT_FEATURES.fullmatch(name)]


def _numeric_columns(schema: pa.Schema) -> list[str]:
    return [f.name for f in schema if is_number(f.type) or pa.types.is_boolean(f.type)]


class Columns(Extractor):
    standardise = True
    variance_kept = 1.0  # Somebody chose each column, and a rare kind may differ in only one.

    def __init__(self, *, columns: Sequence[str]) -> None:
        self.columns = columns

    def __call__(self, catalogue: pa.Table, stamps: Sequence[Stamp | None]) -> NDArray[np.floating]:
        if missing := set(self.columns) - set(_numeric_columns(catalogue.schema)):
            raise InputError(
                f"The dataset is ranked on the column {min(missing)}, "
                "which this batch lacks or gives as text."
            )
        values = [catalogue[name].cast(pa.float64(), safe=False) for name in self.columns]
        return np.column_stack([column.to_numpy() for column in values])
