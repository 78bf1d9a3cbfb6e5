"""The Minor Planet Center's 80-column lines."""

import re
import string
import textwrap
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

import numpy as np

from skyglean.sky.astrometry.ades import Record
from skyglean.sky.astrometry.tracks import Track, is_magnitude, to_datetime
from skyglean.sky.errors import InputError
from skyglean.sky.orbits.detections import Detections

OBSERVATION = re.compile(r"^.{15}\d{4} \d\d \d\d\.\d[\d ]{5}[\d+\- ].{44}\w{3}\s*$", re.MULTILINE)

_HEADER = re.compile(r"(COD|CON|OBS|MEA|TEL|NET|BND|COM|NUM|ACK|AC2) ")
_RADAR, _WITHDRAWN = "Rr", "Xx"
_TWO_LINES = "SV"  # From a satellite and from a roving observer. The second line's is lower-case.
_BASE_62 = string.digits + string.ascii_uppercase + string.ascii_lowercase


def records(text: str, name: str) -> Iterator[Record]:
    """Yield the optical observations, as ADES would give them."""
    lines = (
        (f"{name}, line {number}", line)
        for number, line in enumerate(text.splitlines(), 1)
        if line.strip() and not _HEADER.match(line)
    )
    for place, line in lines:
        if not OBSERVATION.match(line):
            raise InputError(f"{place}: This is no 80-column observation. Have its columns moved?")
        kind = line[14]
        if kind in _RADAR + _WITHDRAWN + _TWO_LINES.lower():
            continue
        record = {
            "trkSub": _unpacked(line[:12]),
            "obsTime": _iso_time(line[15:32], place),
            "ra": line[32:44].strip(),
            "dec": line[44:56].strip(),
            "mag": line[65:70].strip(),
            "band": line[70].strip(),
            "stn": line[77:80],
        }
        if kind in _TWO_LINES:
            _, second = next(lines, (place, ""))
            if second[14:32] != kind.lower() + line[15:32]:
                raise InputError(f"{place}: The second line, with the observer, is missing.")
            record |= _observer(second)
        yield place, record


def to_obs80(tracks: Iterable[Track]) -> str:
    """Return 80-column lines. The format has no room for remarks, so they head it as comments."""
    comments, lines = [], []
    for track in tracks:
        for row, remark in track.rows():
            written = _lines(track.name, track.detections, row)
            lines += written
            if remark:
                note = f"{track.name} {written[0][15:32]}: {remark}"
                note = note.encode("ascii", "backslashreplace").decode()  # Columns count bytes.
                comments += [f"COM {part}" for part in textwrap.wrap(note, 76)]
    return "".join(f"{line}\n" for line in comments + lines)


def _unpacked(designation: str) -> str:
    """Spell a minor planet's number or provisional designation out. Other names stay as given."""
    if re.fullmatch(r"[0-9A-Za-z]\d{4}", designation[:5]):
        return str(_BASE_62.index(designation[0]) * 10_000 + int(designation[1:5]))
    if packed := re.fullmatch(r" {5}([I-K])(\d\d)([A-Y])([0-9A-Za-z])(\d)([A-Z])", designation):
        century, year, half_month, tens, units, letter = packed.groups()
        cycle = 10 * _BASE_62.index(tens) + int(units)
        return f"{_BASE_62.index(century)}{year} {half_month}{letter}{cycle or ''}"
    return designation[:5].strip() if designation[:4].isdigit() else designation.strip()


def _iso_time(written: str, place: str) -> str:
    try:
        midnight = datetime.strptime(written[:10], "%Y %m %d")
        return (midnight + timedelta(days=float(written[10:]))).isoformat()
    except ValueError as error:
        raise InputError(f"{place}: {written.strip()!r} is not a date.") from error


def _observer(line: str) -> dict[str, str]:
    if line[14] == "v":
        system, cells = "WGS84", (line[34:44], line[45:55], line[56:61])
    else:
        system = "ICRF_AU" if line[32] == "2" else "ICRF_KM"
        cells = line[34:46], line[46:58], line[58:70]
    position = {f"pos{axis}": cell.replace(" ", "") for axis, cell in enumerate(cells, 1)}
    return {"sys": system, "ctr": "399", **position}


def _lines(name: str, detections: Detections, row: int) -> list[str]:
    day, microdays = divmod(round(detections.mjd_utc[row] * 1e6), 10**6)
    date, station = f"{to_datetime(day):%Y %m %d}.{microdays:06}", detections.obscode[row]
    ra = _sexagesimal(round(detections.ra_deg[row] * 240_000) % 86_400_000, decimals=3)
    dec = _sexagesimal(round(abs(detections.dec_deg[row]) * 360_000), decimals=2)
    sign, mag, band = "-" if detections.dec_deg[row] < 0 else "+", detections.mag[row], ""
    if re.fullmatch(r"[A-Za-z]", detections.band[row]):
        band = detections.band[row]
    photometry = f"{mag:5.2f}{band}" if is_magnitude(mag) else ""
    start, rest = f"     {name:<7}  ", f"{date}{ra}{sign}{dec}{'':9}{photometry:<12}{station}"
    if not np.isfinite(detections.geocentric_km[row]).all():
        return [f"{start}C{rest}"]
    position = " ".join(
        f"{'-' if km < 0 else '+'}{abs(km):10.{4 if abs(km) < 99_999 else 2}f}"
        for km in detections.geocentric_km[row]
    )
    if np.abs(detections.geocentric_km[row]).max() > 9_999_999:
        raise InputError(f"{name} was seen from too far away for 80 columns in km. Use ADES.")
    return [f"{start}S{rest}", f"{start}s{date}1 {position}{'':8}{station}"]


def _sexagesimal(ticks: int, decimals: int) -> str:
    """Write a count of the last decimal of a second."""
    seconds, fraction = divmod(ticks, 10**decimals)
    return f"{seconds // 3600:02} {seconds // 60 % 60:02} {seconds % 60:02}.{fraction:0{decimals}}"
