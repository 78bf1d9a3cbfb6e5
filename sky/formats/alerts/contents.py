"""What alerts of every survey hold: nested fields, a history, and FITS cutouts."""

import io
import math
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from astropy.io import fits

from skyglean.sky.formats.alerts.packets import Packet
from skyglean.sky.formats.damage import Unreadable, blaming
from skyglean.sky.formats.hdus import check_headers
from skyglean.sky.formats.names import key
from skyglean.sky.formats.pixels import MAX_STAMP_BYTES, check_size
from skyglean.sky.stamps import TRIPLET, Stamp

Point = tuple[float | None, float | None, float | None, str | None]  # As in LIGHT_CURVE.


@dataclass(frozen=True)
class Cutout:
    pixels: Any
    header: fits.Header


def scalars(record: Packet, prefix: str = "") -> dict[str, Any]:
    """Return a record's plain fields, with those of a nested record as `record.field`."""
    found: dict[str, Any] = {}
    for name, value in record.items():
        if isinstance(value, str | int | float):
            found[prefix + name] = value
        elif isinstance(value, dict) and not name.startswith("cutout"):
            found |= scalars(value, f"{prefix}{name}.")
        elif value is not None and not isinstance(value, list | bytes | dict):
            found[prefix + name] = str(value)
    return found


def own_fields(packet: Packet, source: str) -> dict[str, Any]:
    """Return the packet's plain fields, with those of its main record under their bare names."""
    rest = {name: value for name, value in packet.items() if name != source}
    return scalars(rest) | scalars(packet.get(source) or {})


def alert_id(value: object, place: str) -> str:
    if value in (None, ""):
        raise Unreadable(place, "The alert has no id")
    return str(value)


def light_curve(points: Iterable[Point]) -> list[Point] | None:
    """Return the points that have a value, once each, in order of time."""
    kept: dict[object, Point] = {}
    for time, value, error, band in points:
        if value is not None and math.isfinite(value):
            time = time if time is not None and math.isfinite(time) else None
            error = None if error is None else float(error)
            kept[time or -len(kept), band] = (
                time,
                float(value),
                error,
                str(band) if band else None,
            )
    return sorted(kept.values(), key=lambda point: point[0] or 0) or None


def triplet(
    packet: Packet, assemble: Callable[[Mapping[str, Cutout]], Stamp]
) -> tuple[Stamp | None, Sequence[str]]:
    """Return the stamp made of a packet's cutouts, and what it lacks."""
    fields = {key(name): value for name, value in packet.items() if name.startswith("cutout")}
    cutouts, lacks = {}, []
    for channel in (each for each in TRIPLET if f"cutout{each}" in fields):
        value = fields[f"cutout{channel}"]
        data = value.get("stampData") if isinstance(value, dict) else value
        try:
            if data:
                cutouts[channel] = _decode(data)
            else:
                lacks.append("A cutout is missing")
        except Unreadable:
            lacks.append("A cutout is damaged")
    return assemble(cutouts) if cutouts else None, lacks


def _decode(data: bytes) -> Cutout:
    with blaming("cutout"):
        if data.startswith(b"\x1f\x8b"):
            data = zlib.decompressobj(wbits=31).decompress(data, MAX_STAMP_BYTES)
        stream = io.BytesIO(data)
        check_headers("cutout", stream)
        with fits.open(stream, ignore_missing_simple=True) as hdus:
            hdu = next(each for each in hdus if each.is_image and len(each.shape) == 2)
            check_size("cutout", [max(hdu.shape)] * 2)  # It is padded to a square.
            return Cutout(np.asarray(hdu.data, np.float32), hdu.header)
