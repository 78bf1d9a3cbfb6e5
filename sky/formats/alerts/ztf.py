"""Alerts from ZTF, and from WINTER, which follows its layout."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from skyglean.sky.formats.alerts.contents import Cutout, alert_id, light_curve, own_fields, triplet
from skyglean.sky.formats.alerts.packets import Packet
from skyglean.sky.formats.gathering import Row
from skyglean.sky.formats.pixels import cut
from skyglean.sky.formats.times import SECONDS_PER_DAY, mjd_utc
from skyglean.sky.stamps import Stamp

ROLES = {
    "id": "candid",
    "ra_deg": "ra",
    "dec_deg": "dec",
    "mjd_utc": "jd",
    "mag": "magpsf",
    "zero_point": "magzpsci",
    "band": "fid",
}
_ABSENT = (-999, "null")


@dataclass(frozen=True)
class _Camera:
    bands: Mapping[int, str]
    side: int
    obscode: str | None


_ZTF = _Camera({1: "g", 2: "r", 3: "i"}, 63, "I41")
_WINTER = _Camera({1: "Y", 2: "J", 3: "H"}, 81, None)


def recognises(packet: Packet) -> bool:
    return "candid" in packet or "candid" in (packet.get("candidate") or ())


def row(packet: Packet, place: str) -> Row:
    camera = _WINTER if "objectid" in packet else _ZTF
    fields = {k: v for k, v in own_fields(packet, "candidate").items() if v not in _ABSENT}
    # An alert's jd is the start of the exposure. Earlier detections give no length of their own.
    half = fields.get("exptime", 0) / 2 / SECONDS_PER_DAY
    history = [each for each in (*(packet.get("prv_candidates") or ()), fields) if each.get("jd")]
    times = mjd_utc([each["jd"] + half for each in history]).tolist()
    curve = light_curve(
        (time, each.get("magpsf"), each.get("sigmapsf"), camera.bands.get(each.get("fid", 0)))
        for time, each in zip(times, history, strict=True)
    )
    stamp, lacks = triplet(packet, partial(_assemble, camera, fields))
    values = {role: fields.pop(name, None) for role, name in ROLES.items()}
    values |= {
        "id": alert_id(values["id"], place),
        "mjd_utc": values["mjd_utc"] and values["mjd_utc"] + half,
        "band": camera.bands.get(values["band"]),
        "obscode": camera.obscode,
        "light_curve": curve,
    }
    if "isdiffpos" in fields:
        fields["isdiffpos"] = fields["isdiffpos"] in ("t", "1", True)
    return Row(place, fields | values, stamp, lacks, {"light_curve": "mag"})


def _assemble(camera: _Camera, fields: Mapping[str, Any], cutouts: Mapping[str, Cutout]) -> Stamp:
    """Pad a cutout on the side where the chip ended, then flip it: row 0 is north."""
    side = max(camera.side, *(max(each.pixels.shape) for each in cutouts.values()))

    def start(length: int, position: float | None) -> int:
        if position is None:
            return (length - side) // 2
        return length - side if position < side else 0

    planes = []
    for cutout in cutouts.values():
        height, width = cutout.pixels.shape
        x0, y0 = start(width, fields.get("xpos")), start(height, fields.get("ypos"))
        planes.append(cut(cutout.pixels, x0, y0, side, side)[:, ::-1])
    return Stamp(np.concatenate(planes), tuple(cutouts))
