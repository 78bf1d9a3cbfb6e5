"""Positions as ICRS degrees, however they were written."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from astropy import units
from astropy.coordinates import BaseCoordinateFrame, SkyCoord
from numpy.typing import NDArray

from skyglean.sky.errors import InputError
from skyglean.sky.formats.tables.cells import without_missing
from skyglean.sky.orbits.sphere import Floats
from skyglean.sky.store.columns import floats

Frame: TypeAlias = str | BaseCoordinateFrame

_PART = r"\d+(?:[.,]\d*)?"
_ANGLE = (
    rf"^(?P<sign>[-+−–]?)\s*(?P<whole>{_PART}(?:[eE][-+]?\d+)?)"
    rf"(?:\s*(?P<mark>deg|[hd°º:]|\s)\s*(?:(?P<minutes>{_PART})"
    rf"(?:\s*[m'′’:\s]\s*(?:(?P<seconds>{_PART})\s*(?:[s\"″”]|'')?)?)?)?)?$"
)
_DEGREES_PER = {"h": 15.0, "hourangle": 15.0} | {
    name: units.Unit(name).to(units.deg) for name in ("rad", "arcmin", "arcsec", "mas")
}


def degrees(column: pa.ChunkedArray, unit: str, is_ra: bool, place: Callable[[int], str]) -> Floats:
    """Read numbers in `unit`, or text. Sexagesimal RA is in hours unless marked as degrees."""
    scale = _DEGREES_PER.get(unit, 1.0)
    if not pa.types.is_string(column.type):
        return floats(column) * scale
    text = without_missing(pc.utf8_trim_whitespace(column))
    parts = pc.extract_regex(text, _ANGLE)
    whole, minutes, seconds = (_number(parts, name) for name in ("whole", "minutes", "seconds"))
    # Only the last part may have a fraction: 12.5 30 is more likely two numbers than one.
    is_wrong = (whole % 1 > 0) & (minutes >= 0) | (minutes % 1 > 0) & (seconds >= 0)
    is_wrong |= np.isnan(whole) | (minutes >= 60) | (seconds > 60)
    for row in np.flatnonzero(is_wrong & np.asarray(text.is_valid())).tolist():
        raise InputError(
            f"{place(row)}: {text[row].as_py()!r} is not an angle. "
            "Write degrees, or sexagesimal such as 12:34:56.7."
        )
    scales = np.select(
        [_among(parts, "mark", "h"), _among(parts, "mark", "deg", "d", "°", "º"), minutes >= 0],
        [15.0, 1.0, 15.0 if is_ra else 1.0],
        scale,
    )
    # The sign belongs to the whole angle: -00:01:30 is below zero.
    signs = np.where(_among(parts, "sign", "-", "−", "–"), -1, 1)
    return signs * scales * (whole + np.nan_to_num(minutes) / 60 + np.nan_to_num(seconds) / 3600)


def to_icrs(lon: Floats, lat: Floats, frame: Frame) -> tuple[Floats, Floats]:
    if getattr(frame, "name", frame) == "icrs":
        return lon % 360, lat
    frame = "barycentricmeanecliptic" if frame == "ecliptic" else frame
    position = SkyCoord(lon, lat, unit="deg", frame=frame).icrs
    return position.ra.deg, position.dec.deg


def _number(parts: pa.ChunkedArray, name: str) -> Floats:
    text = pc.replace_substring(pc.struct_field(parts, name), ",", ".")
    return floats(pc.if_else(pc.equal(text, ""), None, text))


def _among(parts: pa.ChunkedArray, name: str, *marks: str) -> NDArray[np.bool_]:
    return np.asarray(pc.is_in(pc.struct_field(parts, name), pa.array(marks)))
