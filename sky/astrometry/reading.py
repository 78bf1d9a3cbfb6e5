"""Read detections from ADES, 80-column lines or any table."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import erfa
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from skyglean.sky.astrometry import ades, obs80
from skyglean.sky.errors import InputError
from skyglean.sky.formats.columns import Place, standardise
from skyglean.sky.formats.damage import blaming
from skyglean.sky.formats.files import File, Kind
from skyglean.sky.formats.limits import check_columns
from skyglean.sky.formats.names import find, key, listed
from skyglean.sky.formats.options import NO_COLUMN, ReadOptions
from skyglean.sky.formats.roles import Roles, guess_roles
from skyglean.sky.formats.tables import open_table
from skyglean.sky.formats.unpacking import Unpacker
from skyglean.sky.orbits.detections import (
    ERROR_COLUMNS,
    OBSERVER_COLUMNS,
    RATE_COLUMNS,
    Detections,
)
from skyglean.sky.orbits.observers import AU_KM, earth_orientation
from skyglean.sky.orbits.sphere import Floats

# A pattern for the start of a text file, and its reader. Anything else is read as a table.
_RECORD_FORMATS: tuple[tuple[re.Pattern[str], Callable[[str, str], Iterator[ades.Record]]], ...] = (
    (re.compile(r"(?s)\A\s*(?=<).*<ades\b"), ades.xml_records),
    (re.compile(r"\|\s*obsTime\b"), ades.psv_records),
    (obs80.OBSERVATION, obs80.records),
)
_NAMES = ("object", "objectname", "permid", "provid", "trksub", "designation", "name", "objectid")
_ADES_ROLES = {"ra_deg": "ra", "dec_deg": "dec", "mjd_utc": "obsTime", "obscode": "stn"}
_MAX_NUMBER = 1e100  # Its square must not overflow.
_NO_MAG = 90  # Catalogues write 99 or -99 where nothing was measured.


@dataclass(frozen=True)
class Astrometry:
    """A file's rows, in order. Each has a time and an observer, but perhaps no position."""

    objects: list[str]  # Empty text where a row names none.
    detections: Detections
    place: Place  # Names a row in a message.

    def rows_by_object(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, name in enumerate(self.objects):
            rows.setdefault(name, []).append(row)
        return rows


def read_astrometry(path: Path) -> Astrometry:
    with Unpacker() as unpacker, blaming(path.name):
        return _astrometry(unpacker.file(path))


def _astrometry(file: File) -> Astrometry:
    table, roles, place = _from_records(file) or _from_table(file)
    if not len(table):
        raise InputError(f"{file.name}: The file holds no optical observations.")
    if "mjd_utc" not in roles.columns:
        raise InputError(
            f"{file.name}: No column of times, such as mjd_utc, is among "
            f"{listed(table.column_names)}."
        )
    detections = _detections(_Columns(table, place), roles)
    _refuse(np.isnan(detections.mjd_utc), place, "The time is not an MJD, JD or ISO date.")
    _check_observers(detections, place)
    names = np.array([_Columns(table, place).text(name) for name in _NAMES])
    objects = names[(names != "").argmax(axis=0), np.arange(len(table))]
    return Astrometry(objects.tolist(), detections, place)


def read_known(path: Path) -> dict[str, Detections]:
    """Return each object's detections. A file that names no object is of one, with no name."""
    known = read_astrometry(path)
    _refuse(~known.detections.placed, known.place, "A known detection needs ra_deg and dec_deg.")
    if any(known.objects):
        _refuse(np.array(known.objects) == "", known.place, "The object has no name.")
    return {name: known.detections[rows] for name, rows in known.rows_by_object().items()}


def _from_records(file: File) -> tuple[pa.Table, Roles, Place] | None:
    if file.kind is not Kind.TEXT:
        return None
    start = file.first_text(2**14)
    read = next((read for sign, read in _RECORD_FORMATS if sign.search(start)), None)
    if read is None:
        return None
    records = list(read(file.whole_text(), file.name))
    fields = {*_ADES_ROLES.values(), "band"}.union(*(record for _, record in records))
    check_columns(file.name, len(fields))
    table = pa.table({name: [record.get(name, "") for _, record in records] for name in fields})
    return table, Roles((), _ADES_ROLES | {"band": "band"}), lambda row: records[row][0]


def _from_table(file: File) -> tuple[pa.Table, Roles, Place]:
    table = open_table(file, ReadOptions(), (*_NAMES, "stn"))
    return table.whole(), guess_roles(table, ReadOptions(id_column=NO_COLUMN)), table.place


@dataclass(frozen=True)
class _Columns:
    """Columns by any spelling of their names. An absent one is blank."""

    table: pa.Table
    place: Place

    def text(self, name: str) -> NDArray[np.str_]:
        if not (found := find(self.table.column_names, [key(name)])):
            return np.full(len(self.table), "")
        return np.strings.strip(self.table[found].cast(pa.string()).fill_null("").to_pylist())

    def numbers(self, name: str) -> Floats:
        values, text = np.full(len(self.table), np.nan), self.text(name)
        for row in np.flatnonzero(text != "").tolist():
            with suppress(ValueError):
                values[row] = float(text[row])
            if not abs(values[row]) < _MAX_NUMBER and text[row].lower() != "nan":
                problem = f"{name} is {str(text[row])!r}, which is not a number that it can be."
                raise InputError(f"{self.place(row)}: {problem}")
        return values


def _detections(columns: _Columns, roles: Roles) -> Detections:
    blank_ids = pa.chunked_array([pa.nulls(len(columns.table), pa.string())])
    used = columns.table.select(list(set(roles.columns.values())))
    detections = Detections.from_table(standardise(used, roles, blank_ids, columns.place).catalogue)
    for name in RATE_COLUMNS:
        columns.numbers(name)  # A column with a mistyped cell is not taken as rates: name the cell.
    position_error, rate_error, mag_error = map(columns.numbers, ERROR_COLUMNS)
    rms = np.hypot(columns.numbers("rmsRA"), columns.numbers("rmsDec")) / np.sqrt(2)
    mag, km = columns.numbers("mag"), np.column_stack([*map(columns.numbers, OBSERVER_COLUMNS)])
    return replace(
        detections,
        position_error_arcsec=np.fmax(position_error, rms),
        rate_error_arcsec_per_hour=rate_error,
        mag_error=np.fmax(mag_error, columns.numbers("rmsMag")),
        mag=np.where(np.abs(mag) < _NO_MAG, mag, np.nan),
        geocentric_km=np.where(np.isnan(km), _ades_observers(columns, detections.mjd_utc), km),
    )


def _ades_observers(columns: _Columns, mjd_utc: Floats) -> Floats:
    """Return geocentric positions in km on ICRS axes, and NaN for fixed sites."""
    system, centre = columns.text("sys"), columns.numbers("ctr")
    is_read = np.isin(system, ["ICRF_KM", "ICRF_AU", "WGS84"]) & (centre == 399)
    problem = "The observer's position must be in ICRF_KM, ICRF_AU or WGS84, with ctr 399."
    _refuse((system != "") & ~is_read, columns.place, problem)
    position = np.column_stack([columns.numbers(f"pos{axis}") for axis in (1, 2, 3)])
    km = (
        position
        * np.select([system == "ICRF_KM", system == "ICRF_AU"], [1, AU_KM], np.nan)[:, None]
    )
    roving = (system == "WGS84") & np.isfinite(mjd_utc + position.sum(axis=1))
    longitude, latitude, height_m = position[roving].T
    fixed_km = erfa.gd2gc(erfa.WGS84, np.radians(longitude), np.radians(latitude), height_m) / 1000
    km[roving] = np.einsum("ni,nij->nj", fixed_km, earth_orientation(mjd_utc[roving]))
    return km


def _check_observers(detections: Detections, place: Place) -> None:
    ground = np.flatnonzero(np.isnan(detections.geocentric_km).any(axis=1))
    for row in np.sort(ground[np.unique(detections.obscode[ground], return_index=True)[1]]):
        try:
            detections[[row]].observers()
        except InputError as error:
            raise InputError(f"{place(row)}: {error}") from None


def _refuse(rows: NDArray[np.bool_], place: Place, problem: str) -> None:
    if rows.any():
        raise InputError(f"{place(int(rows.argmax()))}: {problem}")
