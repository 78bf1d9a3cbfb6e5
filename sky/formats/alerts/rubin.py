"""Alerts from Rubin, and from Roman's RAPID pipeline, which borrows its names."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from skyglean.sky.formats.alerts.contents import Cutout, alert_id, light_curve, own_fields, triplet
from skyglean.sky.formats.alerts.packets import Packet
from skyglean.sky.formats.gathering import Row
from skyglean.sky.formats.pixels import cut
from skyglean.sky.formats.times import IMPOSSIBLE_TIME, mjd_utc
from skyglean.sky.formats.wcs import Grid
from skyglean.sky.stamps import Stamp

ROLES = {"id": "diaSourceId", "ra_deg": "ra", "dec_deg": "dec", "mjd_utc": "midpointMjdTai"}
_TODAY = {
    "decl": "dec",
    "midPointTai": "midpointMjdTai",
    "filterName": "band",
    "psFlux": "psfFlux",
    "psFluxErr": "psfFluxErr",
}
_UNITS = dict.fromkeys(("light_curve", "psfFlux", "psfFluxErr", "apFlux", "apFluxErr"), "nJy")
_NANOJANSKY_MAG = 31.4
_OBSCODE = "X05"
_CENTRED_PIXELS = 1.5


def recognises(packet: Packet) -> bool:
    return bool(packet.get("diaSource")) or "diaSourceId" in packet


def row(packet: Packet, place: str) -> Row:
    fields = _renamed(own_fields(packet, "diaSource"))
    # An absent id is 0 in real packets, though the schema says null.
    fields = {name: value for name, value in fields.items() if value or not name.endswith("Id")}
    earlier = (*(packet.get("prvDiaForcedSources") or ()), *(packet.get("prvDiaSources") or ()))
    history = [*map(_renamed, earlier), dict(fields)]
    times = mjd_utc([each.get("midpointMjdTai") or np.nan for each in history], "tai").tolist()
    curve = light_curve(
        (time, each.get("psfFlux"), each.get("psfFluxErr"), each.get("band"))
        for time, each in zip(times, history, strict=True)
    )
    values = {role: fields.pop(name, None) for role, name in ROLES.items()}
    stamp, lacks = triplet(packet, partial(_assemble, values))
    if values["mjd_utc"] is not None and math.isnan(times[-1]):
        lacks = [*lacks, IMPOSSIBLE_TIME]
    flux, is_roman = fields.get("psfFlux", 0), fields.get("band", "").startswith("F")
    values |= {
        "id": alert_id(values["id"], place),
        "mjd_utc": times[-1],
        "mag": _NANOJANSKY_MAG - 2.5 * math.log10(flux) if flux > 0 else None,
        "zero_point": None if is_roman else _NANOJANSKY_MAG,
        "obscode": None if is_roman else _OBSCODE,
        "light_curve": curve,
    }
    return Row(place, fields | values, stamp, lacks, _UNITS)


def _renamed(record: Packet) -> dict[str, Any]:
    """Give the fields of schemas 3 and 4 their present names."""
    return {_TODAY.get(name, name): value for name, value in record.items()}


def _assemble(values: Mapping[str, Any], cutouts: Mapping[str, Cutout]) -> Stamp:
    """Keep the camera's rotation, which the WCS records, and pad about a source at an edge."""
    first = next(iter(cutouts.values()))
    height, width = first.pixels.shape
    x, y, grid = _source(first, values)
    x0 = y0 = 0
    off_centre = max(abs(x - (width - 1) / 2), abs(y - (height - 1) / 2))
    if off_centre > _CENTRED_PIXELS and 0 <= x + 0.5 <= width and 0 <= y + 0.5 <= height:
        height = width = 2 * round(max(x, y, width - 1 - x, height - 1 - y)) + 1
        x0, y0 = math.ceil(x - width / 2), math.ceil(y - height / 2)
    planes = [cut(each.pixels, x0, y0, height, width) for each in cutouts.values()]
    return Stamp(np.concatenate(planes), tuple(cutouts), grid.cards(x0, y0) if grid else None)


def _source(cutout: Cutout, values: Mapping[str, Any]) -> tuple[float, float, Grid | None]:
    """Return the source's pixel, NaN if unknown, and the cutout's WCS."""
    header = cutout.header
    if "CRVAL1" in header and "CTYPE1" not in header:  # Rubin's: a tangent plane at the source.
        header.update(CTYPE1="RA---TAN", CTYPE2="DEC--TAN")
        return header.get("CRPIX1", np.nan) - 1, header.get("CRPIX2", np.nan) - 1, Grid.of(header)
    grid = Grid.of(header)
    if grid is None or values["ra_deg"] is None:
        return np.nan, np.nan, grid
    x, y = grid.to_pixels(np.array([values["ra_deg"]]), np.array([values["dec_deg"]]))
    return x[0], y[0], grid
