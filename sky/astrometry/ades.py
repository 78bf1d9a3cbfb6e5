"""The IAU's Astrometry Data Exchange Standard: PSV and XML in, PSV out."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np

from skyglean.sky.astrometry.tracks import Track, is_magnitude, one_line, to_datetime
from skyglean.sky.errors import InputError
from skyglean.sky.orbits.detections import Detections

Record = tuple[str, dict[str, str]]  # Where in the file, and an observation by ADES field name.

# Fields that mark radar, an offset, an occultation or a withdrawn observation.
_PASSED_OVER = {"delay", "doppler", "obsCenter", "raStar", "deprecated"}
_MAX_REMARK = 300


@dataclass(frozen=True)
class Submitter:
    """What the Minor Planet Center needs beyond the measurements."""

    name: str
    aperture_m: float
    design: str = "Reflector"
    detector: str = "CCD"


def psv_records(text: str, name: str) -> Iterator[Record]:
    keys: list[str] = []
    for number, line in enumerate(text.splitlines(), 1):
        place, cells = f"{name}, line {number}", [cell.strip() for cell in line.split("|")]
        if not any(cells) or line.lstrip().startswith(("#", "!")):
            continue
        if "obsTime" in cells and not any(cell[:1].isdigit() for cell in cells):
            keys = cells
            continue
        if len(cells) != len(keys):
            raise InputError(f"{place}: {len(cells)} fields stand under {len(keys)} field names.")
        record = {key: cell for key, cell in zip(keys, cells, strict=True) if cell}
        if _PASSED_OVER.isdisjoint(record):
            yield place, record


def xml_records(text: str, name: str) -> Iterator[Record]:
    for number, optical in enumerate(ElementTree.fromstring(text).iter("optical"), 1):
        record = {element.tag: element.text.strip() for element in optical if element.text}
        if _PASSED_OVER.isdisjoint(record):
            yield f"{name}, observation {number}", record


def to_psv(
    tracks: Iterable[Track], *, star_catalogue: str = "UNK", submitter: Submitter | None = None
) -> str:
    """Return ADES PSV. With a submitter it has the headers that a submission needs."""
    if not re.fullmatch(r"[.\w]{1,8}", star_catalogue, re.ASCII):
        raise InputError(f"{star_catalogue!r} is no ADES star catalogue code, such as Gaia3.")
    by_station: dict[str, list[dict[str, str]]] = {}
    for track in tracks:
        for row, remark in track.rows():
            record = {"trkSub": track.name, **_fields(track.detections, row, star_catalogue)}
            record["remarks"] = remark[:_MAX_REMARK]
            by_station.setdefault(record["stn"], []).append(record)
    lines = ["# version=2022"]
    for station, records in by_station.items():
        lines += [*(_context(station, submitter) if submitter else ()), *_aligned(records)]
    return "\n".join(lines) + "\n"


def _fields(detections: Detections, row: int, star_catalogue: str) -> dict[str, str]:
    def number(value: float, decimals: int) -> str:
        return f"{value:.{decimals}f}" if np.isfinite(value) else ""

    def error(value: float) -> str:
        return number(np.clip(value, 0.001, 99), 3) if value > 0 else ""

    km, band = detections.geocentric_km[row], str(detections.band[row])
    in_space, has_mag = np.isfinite(km).all(), is_magnitude(detections.mag[row])
    band = band if re.fullmatch(r"[A-Za-z0-9]{1,3}", band) else "UNK"
    time = to_datetime(detections.mjd_utc[row] + 0.0005 / 86_400)  # So that cutting rounds.
    return {
        "mode": "CCD",
        "stn": str(detections.obscode[row]),
        "sys": "ICRF_KM" if in_space else "",
        "ctr": "399" if in_space else "",
        **{f"pos{axis + 1}": number(km[axis], 3) if in_space else "" for axis in range(3)},
        "obsTime": time.isoformat(timespec="milliseconds") + "Z",
        "ra": number(round(detections.ra_deg[row], 7) % 360, 7),
        "dec": number(detections.dec_deg[row], 7),
        **dict.fromkeys(("rmsRA", "rmsDec"), error(detections.position_error_arcsec[row])),
        "astCat": star_catalogue,
        "mag": number(detections.mag[row], 2) if has_mag else "",
        "rmsMag": error(detections.mag_error[row]) if has_mag else "",
        "band": band if has_mag else "",
    }


def _context(station: str, submitter: Submitter) -> list[str]:
    name = f"! name {one_line(submitter.name)}"
    return [
        *("# observatory", f"! mpcCode {station}", "# submitter", name, "# measurers", name),
        "# telescope",
        f"! design {one_line(submitter.design)}",
        f"! aperture {submitter.aperture_m:.2f}",
        f"! detector {one_line(submitter.detector)}",
    ]


def _aligned(records: Sequence[dict[str, str]]) -> list[str]:
    """Return a row of field names and the records under it, without the fields that none has."""
    columns = [[key, *(record[key] for record in records)] for key in records[0]]
    widths = [max(map(len, column)) if any(column[1:]) else 0 for column in columns]
    padded = ([cell.ljust(n) for cell in c] for c, n in zip(columns, widths, strict=True) if n)
    return ["|".join(cells).rstrip() for cells in zip(*padded, strict=True)]
