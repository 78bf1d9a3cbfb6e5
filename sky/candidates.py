"""What every reader produces and the store keeps: chunks of candidates."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from skyglean.sky.stamps import Stamp

LIGHT_CURVE = pa.list_(
    pa.struct(
        [
            ("mjd_utc", pa.float64()),  # Null where a file gives epochs without their times.
            ("value", pa.float64()),
            ("error", pa.float64()),
            ("band", pa.string()),
        ]
    )
)


def with_unit(field: pa.Field, unit: str | None) -> pa.Field:
    """Return the field with a unit that astropy can parse, or unchanged for no unit."""
    return field.with_metadata({"unit": unit}) if unit else field


def unit_of(field: pa.Field) -> str:
    return (field.metadata or {}).get(b"unit", b"").decode()


# The columns that skyglean understands. Only `id` is required, and a missing value is null.
STANDARD_COLUMNS = pa.schema(
    [
        pa.field("id", pa.string()),
        with_unit(pa.field("ra_deg", pa.float64()), "deg"),  # ICRS, as observed at `mjd_utc`.
        with_unit(pa.field("dec_deg", pa.float64()), "deg"),
        with_unit(pa.field("mjd_utc", pa.float64()), "d"),  # Mid-exposure.
        with_unit(pa.field("rate_ra_arcsec_per_hour", pa.float64()), "arcsec / h"),  # × cos(Dec).
        with_unit(pa.field("rate_dec_arcsec_per_hour", pa.float64()), "arcsec / h"),
        pa.field("obscode", pa.string()),  # The Minor Planet Center's observatory code.
        pa.field("snr", pa.float64()),
        with_unit(pa.field("mag", pa.float64()), "mag"),
        with_unit(pa.field("zero_point", pa.float64()), "mag"),  # Of the stamp's pixel values.
        pa.field("band", pa.string()),
        pa.field("light_curve", LIGHT_CURVE),  # Its unit is "mag" for magnitudes; else it is flux.
    ]
)


@dataclass(frozen=True)
class Remark:
    """Something that befell one input row or file."""

    place: str  # "cands.csv, row 12", or a file's name.
    reason: str  # The same words for the same cause, so that remarks can be counted by reason.


@dataclass(frozen=True)
class Chunk:
    """Some consecutive candidates: few enough to hold in memory.

    `catalogue` has any of `STANDARD_COLUMNS`, then further columns of numbers, booleans or text.
    `stamps` is empty, or has one entry per row. Each input row is in `catalogue` or in `skipped`;
    `amended` lists the rows that were kept without something, such as an impossible time.
    """

    catalogue: pa.Table
    stamps: Sequence[Stamp | None] = ()
    skipped: Sequence[Remark] = ()
    amended: Sequence[Remark] = ()
