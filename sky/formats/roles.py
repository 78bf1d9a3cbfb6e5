"""Decide which of a table's columns are the id, the position and the time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from astropy.coordinates import FK4, FK5
from astropy.time import Time

from skyglean.sky.candidates import STANDARD_COLUMNS
from skyglean.sky.errors import InputError
from skyglean.sky.formats.angles import Frame
from skyglean.sky.formats.damage import Unreadable
from skyglean.sky.formats.names import ANSWERS, IDS, POSITIONS, TIMES, UNNAMED, choose, find, key
from skyglean.sky.formats.options import FRAMES, ReadOptions
from skyglean.sky.formats.tables.table import Table

_TRACTOR_ID = ("release", "brickid", "objid")  # OBJID starts again in every brick.
_ALIASES = {"band": ("filter", "passband", "filtercode"), "obscode": ("stn",)}
_GUESSED = ("id", "ra_deg", "dec_deg", "mjd_utc")


@dataclass(frozen=True)
class Roles:
    ids: Sequence[str]  # Joined with "_". With none, ids are made up.
    columns: Mapping[str, str]  # The source of each other standard column.
    frame: Frame = "icrs"
    time_scale: str = "utc"

    def described(self) -> dict[str, str]:
        return ({"id": "+".join(self.ids)} if self.ids else {}) | dict(self.columns)


def guess_roles(table: Table, options: ReadOptions) -> Roles:
    columns, usual = _position(table, options)
    if time := _time(table, options):
        columns["mjd_utc"] = time
    for field in STANDARD_COLUMNS:
        name = find(table.names, (key(field.name), *_ALIASES.get(field.name, ())))
        if name and field.name not in _GUESSED and _fits(table.head[name].type, field.type):
            columns[field.name] = name
    frame = options.frame or _declared_frame(table, columns.get("ra_deg", ""), usual)
    named_scale = "tai" if "tai" in key(time or "") else "utc"
    scale = options.time_scale or _declared(table, time or "").get("scale", named_scale)
    return Roles(id_columns(table, options), columns, frame, scale)


def pick(table: Table, options: ReadOptions, option: str, keys: Sequence[str]) -> str | None:
    """Return the column that an option names, or else the best of the usual names."""
    if wanted := getattr(options, option):
        return choose(table.names, wanted, option, table.file.name)
    return find(_scalars(table), keys)


def require_numbers(table: Table, *names: str) -> None:
    for name in names:
        if not _fits(table.head[name].type, pa.float64()):
            places = (each.place for each in table.remarks if each.place.endswith(f" {name}"))
            place = next(places, f"{table.file.name}, column {name}")
            raise InputError(f"{place}: This must be a number, or blank.")


def id_columns(table: Table, options: ReadOptions) -> list[str]:
    names = _scalars(table)
    if options.id_column:
        parts = [options.id_column] if options.id_column in names else options.id_column.split("+")
        chosen = [choose(names, part, "id_column", table.file.name) for part in parts]
        return [name for name in chosen if name]
    tractor = [name for part in _TRACTOR_ID if (name := find(names, [part]))]
    if len(tractor) == len(_TRACTOR_ID) and "id" not in names:
        return tractor
    name, designation = find(names, IDS), find(names, ["designation"])
    if name and designation and _counts_rows(table, name):
        return [designation]
    index = [*table.meta.get("index_columns", ())]
    if UNNAMED in names and not _counts_rows(table, UNNAMED):
        index = [UNNAMED]
    return [name] if name else index


def holds_labels(table: Table) -> bool:
    """Tell a table of answers, which must not pass for a catalogue or for features."""
    names = table.names
    is_small = len(names) <= 4 and not _position(table, ReadOptions())[0]
    return bool(find(names, ("humanlabel", "annotations") + (ANSWERS if is_small else ())))


def _time(table: Table, options: ReadOptions) -> str | None:
    """A date that is a number is a spreadsheet's count of days, which would pass for an MJD."""
    name = pick(table, options, "time_column", TIMES)
    if name and not options.time_column and key(name) == "dateobs":
        return None if _fits(table.head[name].type, pa.float64()) else name
    return name


def _position(table: Table, options: ReadOptions) -> tuple[dict[str, str], str]:
    lon, lat, frame = _usual_position(table)
    if options.ra_column:
        lon = choose(table.names, options.ra_column, "ra_column", table.file.name)
        if lon is None:
            return {}, frame
        frame = next((frame for each, _, frame in POSITIONS if each == key(lon)), "icrs")
    if options.dec_column:
        lat = choose(table.names, options.dec_column, "dec_column", table.file.name)
    if lon and lat:
        return {"ra_deg": lon, "dec_deg": lat}, frame
    if options.ra_column or options.dec_column:
        raise InputError(f"{table.file.name}: Give both --ra-column and --dec-column.")
    return {}, frame


def _usual_position(table: Table) -> tuple[str | None, str | None, str]:
    names = _scalars(table)
    # Astropy saves a SkyCoord column as NAME.ra and NAME.dec.
    by_key = {
        key(name.removeprefix(f"{mixin}.")): name
        for mixin in table.meta.get("__serialized_columns__", ())
        for name in names
    } | {key(name): name for name in reversed(names)}
    for lon, lat, frame in POSITIONS:
        is_colour = lat == "b" and by_key.get(lat) == "B"
        if lon in by_key and lat in by_key and not is_colour:
            return by_key[lon], by_key[lat], frame
    ucds = {key(ucd): name for name, ucd in table.meta.get("ucds", {}).items()}
    for suffix in ("metamain", "main", ""):
        if f"poseqra{suffix}" in ucds:
            return ucds[f"poseqra{suffix}"], ucds.get(f"poseqdec{suffix}"), "icrs"
    return None, None, "icrs"


def _declared(table: Table, name: str) -> Mapping[str, Any]:
    """Return what astropy saved of a SkyCoord or Time column, or a VOTable's COOSYS."""
    mixin = table.meta.get("__serialized_columns__", {}).get(name.partition(".")[0])
    return mixin or table.meta.get("frames", {}).get(name, {})


def _declared_frame(table: Table, lon: str, usual: str) -> Frame:
    declared = _declared(table, lon)
    frame, equinox = declared.get("frame") or usual, declared.get("equinox")
    if frame in ("fk4", "fk5") and equinox is not None:
        # By its year alone: a time in UTC would send astropy online for leap seconds.
        year = float(equinox.jyear if isinstance(equinox, Time) else equinox.lstrip("BJ"))
        is_besselian = frame == "fk4" and not isinstance(equinox, Time)
        epoch = Time(year, format="byear" if is_besselian else "jyear", scale="tt")
        return FK4(equinox=epoch) if frame == "fk4" else FK5(equinox=epoch)
    # Other frames depend on a time or a site, and some on tables that astropy would download.
    if frame not in (*FRAMES, "barycentricmeanecliptic"):
        reason = f"Its positions are in the frame {frame}, which is not read"
        raise Unreadable(table.file.name, reason, "Convert them to ICRS, or give --frame.")
    return frame


def _scalars(table: Table) -> list[str]:
    return [field.name for field in table.head.schema if not pa.types.is_nested(field.type)]


def _counts_rows(table: Table, name: str) -> bool:
    values = table.head[name].cast(pa.string()).to_pylist()
    return any(values == [str(start + row) for row in range(len(values))] for start in (0, 1))


def _fits(given: pa.DataType, standard: pa.DataType) -> bool:
    if pa.types.is_floating(standard):
        return pa.types.is_floating(given) or pa.types.is_integer(given)
    return not pa.types.is_nested(given) if standard == pa.string() else given == standard
