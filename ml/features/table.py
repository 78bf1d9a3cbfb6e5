"""The user's own features: numeric columns of the catalogue."""

import re
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import special

from skyglean.ml.features import Extractor, Inputs
from skyglean.sky.errors import InputError
from skyglean.sky.store.columns import is_number, numbers

# Where and when a candidate was seen, its row in an older table and an earlier verdict on it
# say nothing about what it is.
_NOT_FEATURES = re.compile(
    r"ra_deg|dec_deg|mjd_utc|zero_point|unnamed: .*|index|(human_)?label|class|score|", re.I
)
_LEVELS = special.ndtr(np.linspace(-3.5, 3.5, 57))  # Even steps in a normal score.


def feature_columns(schema: pa.Schema) -> list[str]:
    return [name for name in _numeric_columns(schema) if not _NOT_FEATURES.fullmatch(name)]


def _numeric_columns(schema: pa.Schema) -> list[str]:
    return [f.name for f in schema if is_number(f.type) or pa.types.is_boolean(f.type)]


class Columns(Extractor):
    standardise = True
    variance_kept = 1.0  # Somebody chose each column, and a rare kind may differ in only one.

    def __init__(self, *, columns: Sequence[str]) -> None:
        self.columns = columns

    def __call__(self, inputs: Inputs) -> NDArray[np.floating]:
        catalogue = inputs.catalogue
        if missing := set(self.columns) - set(_numeric_columns(catalogue.schema)):
            raise InputError(
                f"The dataset is ranked on the column {min(missing)}, "
                "which this batch lacks or gives as text."
            )
        return np.column_stack([numbers(catalogue, name) for name in self.columns])


def column_quantiles(catalogue: pa.Table, columns: Sequence[str]) -> list[list[float]]:
    """The distribution of each column, which the sets below keep for later batches."""
    each = (numbers(catalogue, name) for name in columns)
    finite = (values[np.isfinite(values)] for values in each)
    return [np.quantile(values if len(values) else [0], _LEVELS).tolist() for values in finite]


class _ReshapedColumns(Columns):
    """Heavy tails squeeze most rows into a corner, and these sets spread them out again."""

    def __init__(self, *, columns: Sequence[str], quantiles: Sequence[Sequence[float]]) -> None:
        super().__init__(columns=columns)
        self.quantiles = quantiles

    def __call__(self, inputs: Inputs) -> NDArray[np.floating]:
        pairs = zip(super().__call__(inputs).T, np.array(self.quantiles), strict=True)
        return np.column_stack([self._reshape(values, quantiles) for values, quantiles in pairs])

    @abstractmethod
    def _reshape(
        self, values: NDArray[np.floating], quantiles: NDArray[np.floating]
    ) -> NDArray[np.floating]: ...


class RankedColumns(_ReshapedColumns):
    """Each value's rank in its column, as a normal score. Ties share their middle rank."""

    def _reshape(
        self, values: NDArray[np.floating], quantiles: NDArray[np.floating]
    ) -> NDArray[np.floating]:
        distinct, ties = np.unique(quantiles, return_inverse=True)
        scores = np.bincount(ties, special.ndtri(_LEVELS)) / np.bincount(ties)
        return np.interp(values, distinct, scores)


class CompressedColumns(_ReshapedColumns):
    """asinh((x − median) / interquartile range): linear in the bulk, logarithmic in the tails."""

    standardise = False

    def _reshape(
        self, values: NDArray[np.floating], quantiles: NDArray[np.floating]
    ) -> NDArray[np.floating]:
        lower, median, upper = np.interp([0.25, 0.5, 0.75], _LEVELS, quantiles)
        return np.arcsinh((values - median) / (upper - lower or quantiles.std() or 1))
