"""Times as MJD in UTC, with NaN for any that cannot be right."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import erfa
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from skyglean.sky.errors import InputError
from skyglean.sky.formats.tables.cells import without_missing
from skyglean.sky.orbits.sphere import Floats
from skyglean.sky.store.columns import floats

IMPOSSIBLE_TIME = "The time is not a possible MJD or JD"
SECONDS_PER_DAY = 86_400
_LAST_MJD = 100_000  # In the year 2132.
_MJD_ZERO = datetime(1858, 11, 17, tzinfo=UTC)
_UNIX_MJD = 40_587
_SECONDS_AFTER_TAI = {"tai": 0, "tt": erfa.TTMTAI, "tdb": erfa.TTMTAI, "gps": -19}  # TDB to 2 ms.
# Python alone would read the decimal day 2023-02-25.1234 as 12:34, and 12:30.5 as 12:30:00.5.
_DATE = re.compile(
    r"(?P<day>\d{4}-\d\d-\d\d|\d{8})(?:(?P<fraction>\.\d+)"
    r"|(?P<clock>[T _]\d\d(:?\d\d(:?\d\d([.,]\d+)?)?)? ?(Z|[-+]\d\d(:?\d\d)?)?))?\s*(UTC?)?"
)


def mjd_utc(days: ArrayLike, scale: str = "utc") -> Floats:
    """Convert JD or MJD, told apart by size, in UTC, TAI, TT, TDB or GPS time."""
    days = np.asarray(days, np.float64)
    mjd = np.where(days > erfa.DJM0, days - erfa.DJM0, days)
    possible = (mjd > 0) & (mjd < _LAST_MJD)
    if scale in _SECONDS_AFTER_TAI:
        tai = np.where(possible, mjd, 0) - _SECONDS_AFTER_TAI[scale] / SECONDS_PER_DAY
        # ERFA, not astropy's Time, which may go online for leap seconds.
        day, fraction, _ = erfa.ufunc.taiutc(erfa.DJM0, tai)
        mjd = day - erfa.DJM0 + fraction
    return np.where(possible, mjd, np.nan)


def column_mjd(column: pa.ChunkedArray, scale: str, place: Callable[[int], str]) -> Floats:
    """Convert a column of JD, MJD, timestamps, or dates that begin with the year."""
    if pa.types.is_temporal(column.type):
        microseconds = floats(column.cast(pa.timestamp("us"), safe=False).cast(pa.int64()))
        return mjd_utc(microseconds / 1e6 / SECONDS_PER_DAY + _UNIX_MJD, scale)
    if column.type not in (pa.string(), pa.large_string()):
        return mjd_utc(floats(column), scale)
    column = without_missing(column.cast(pa.string()))
    distinct = pc.unique(column)
    days = np.array([_days(text) for text in distinct.to_pylist()])
    days = days[np.asarray(pc.index_in(column, distinct))]
    for row in np.flatnonzero(np.isnan(days) & np.asarray(column.is_valid())).tolist():
        raise InputError(
            f"{place(row)}: {column[row].as_py()!r} is not a time that can be read in only one "
            "way. Write an MJD or 2023-02-25T12:00:00, or give --time-column none."
        )
    return mjd_utc(days, scale)


def header_mjd(header: Mapping[str, Any]) -> float:
    """Return an exposure's middle. A date without a time of day gives NaN."""
    half = np.nan_to_num(_days(header.get("EXPTIME", ""))) / 2 / SECONDS_PER_DAY
    date = str(header.get("DATE-OBS", ""))
    if len(date) == len("2000-01-01"):
        date += f"T{header.get('TIME-OBS', header.get('UT', '?'))}"
    middles = [header.get(card, "") for card in ("MJD-AVG", "MJD-MID", "EXPMID", "DATE-AVG")]
    starts = [header.get(card, "") for card in ("MJD-BEG", "EXPSTART", "MJD-OBS", "OBSMJD")]
    guesses = [
        *map(_days, middles),
        *(_days(start) + half for start in starts),
        _days(date) + half if "T" in date else np.nan,
        _days(header.get("MJD", "")),
    ]
    times = mjd_utc(guesses, str(header.get("TIMESYS", "utc")).strip().lower())
    return next((float(time) for time in times if np.isfinite(time)), np.nan)


def _days(written: object) -> float:
    with suppress(ValueError):
        return float(str(written))
    if date := _DATE.fullmatch(str(written).strip().replace("/", "-")):
        with suppress(ValueError):
            time = datetime.fromisoformat(date["day"] + (date["clock"] or "").rstrip())
            days = (time.replace(tzinfo=time.tzinfo or UTC) - _MJD_ZERO) / timedelta(days=1)
            return days + float(date["fraction"] or 0)
    return np.nan
