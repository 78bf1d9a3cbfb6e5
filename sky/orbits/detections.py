"""Measured places of moving objects, as arrays."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from skyglean.sky.errors import InputError
from skyglean.sky.orbits.observers import Observers, locate
from skyglean.sky.orbits.sphere import Floats, to_direction

PLACE_COLUMNS = ("mjd_utc", "ra_deg", "dec_deg")
RATE_COLUMNS = ("rate_ra_arcsec_per_hour", "rate_dec_arcsec_per_hour")
OBSERVER_COLUMNS = ("observer_x_km", "observer_y_km", "observer_z_km")  # Geocentric, ICRS axes.
ERROR_COLUMNS = ("position_error_arcsec", "rate_error_arcsec_per_hour", "mag_error")

# What is assumed, on each axis, of a detection that states no error.
POSITION_ERROR_ARCSEC = 0.1
RATE_ERROR_ARCSEC_PER_HOUR = 0.3
MAG_ERROR = 0.15


def stated_or(stated: Floats, default: float) -> Floats:
    """Fill in the errors that are missing, zero or negative."""
    return np.where(stated > 0, stated, default)


@dataclass(frozen=True, eq=False)
class Detections:
    """One entry per detection. What is unknown is NaN, or empty text."""

    mjd_utc: Floats
    ra_deg: Floats
    dec_deg: Floats
    position_error_arcsec: Floats
    rate_error_arcsec_per_hour: Floats
    mag_error: Floats
    mag: Floats
    rate_arcsec_per_hour: Floats  # (n, 2): east, as RA × cos(Dec), and north.
    geocentric_km: Floats  # (n, 3): a spacecraft's position.
    obscode: NDArray[np.str_]
    band: NDArray[np.str_]

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        """Take the rows of a catalogue, in order. Any column may be absent."""
        return cls(
            **{name: _numbers(table, name) for name in (*PLACE_COLUMNS, *ERROR_COLUMNS, "mag")},
            rate_arcsec_per_hour=_vectors(table, RATE_COLUMNS),
            geocentric_km=_vectors(table, OBSERVER_COLUMNS),
            obscode=_text(table, "obscode", digits=3),
            band=_text(table, "band"),
        )

    def __len__(self) -> int:
        return len(self.mjd_utc)

    def __getitem__(self, rows: slice | list[int] | NDArray[Any]) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __add__(self, other: Self) -> Self:
        names = (field.name for field in fields(self))
        return type(self)(*(np.concatenate([getattr(self, n), getattr(other, n)]) for n in names))

    @property
    def placed(self) -> NDArray[np.bool_]:
        """Which detections have both a time and a position."""
        return np.isfinite(self.mjd_utc + self.ra_deg + self.dec_deg)

    @property
    def has_rate(self) -> NDArray[np.bool_]:
        return np.isfinite(self.rate_arcsec_per_hour.sum(axis=1))

    @property
    def direction(self) -> Floats:
        return to_direction(self.ra_deg, self.dec_deg)

    def observers(self) -> Observers:
        return locate(self.mjd_utc, self.obscode, self.geocentric_km)


def _numbers(table: pa.Table, name: str) -> Floats:
    if name not in table.column_names:
        return np.broadcast_to(np.nan, len(table))  # Takes no memory, however long the archive.
    try:
        return table[name].cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid as error:
        raise InputError(f"The column {name} must hold numbers. {error}") from error


def _vectors(table: pa.Table, names: tuple[str, ...]) -> Floats:
    if set(names).isdisjoint(table.column_names):
        return np.broadcast_to(np.nan, (len(table), len(names)))
    return np.column_stack([_numbers(table, name) for name in names])


def _text(table: pa.Table, name: str, digits: int = 0) -> NDArray[np.str_]:
    """Restore to `digits` any number that a spreadsheet has robbed of zeros, or given a point."""
    if name not in table.column_names:
        return np.broadcast_to("", len(table))
    text = table[name].cast(pa.string()).fill_null("")
    distinct = pc.unique(text)
    bare = (word.strip().removesuffix(".0") for word in distinct.to_pylist())
    words = [word.zfill(digits) if word.isdigit() else word for word in bare]
    return np.array(words, dtype=str)[pc.index_in(text, distinct).to_numpy()]
