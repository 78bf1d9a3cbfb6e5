"""CLASSY's .det files, in the tracking and discovery layouts. Each detection is a row."""

import pyarrow as pa

from skyglean.sky.formats.damage import Unreadable
from skyglean.sky.formats.files import File
from skyglean.sky.formats.tables.table import Request, Table, in_memory, with_units

_RATES = ("rate_ra_arcsec_per_hour", "rate_dec_arcsec_per_hour")
_TRACKING = ("chip", "index", "mjd", "x", "y", "dx", "dy", "mag", "snr", "ra", "dec", *_RATES)
_OBJECT = ("index", "distance", "object_mag", "visit", "chip", "detections")
_DISCOVERY = ("x", "y", "dx", "dy", "mag", "mjd", "ra", "dec", *_RATES, "snr")
_COUNTS = ("chip", "index", "visit", "detections")
_UNITS = {"x": "pix", "y": "pix", "dx": "pix/d", "dy": "pix/d", "distance": "AU"}

# A file starts with its header, with an object and its first detection, or with a tracked row.
SIGNATURE = (
    r"#\s*chip,?\s+index,?\s+mjd"
    r"|\d+([ \t]+[-\d.]+){5}\s*\n\s*[-\d.]+([ \t]+[-\d.]+){10}\s*\n"
    r"|\d+[ \t]+\d+[ \t]+\d{5}\.\d+([ \t]+[-\d.]+){10}\s*\n"
)


def open_classy(file: File, request: Request) -> Table:
    layouts = {len(layout): layout for layout in (_TRACKING, _OBJECT, _DISCOVERY)}
    rows: list[dict[str, float]] = []
    parent: dict[str, float] = {}
    file.check_whole()
    with file.open_text() as stream:
        for number, line in enumerate(stream, 1):
            if not (words := line.partition("#")[0].split()):
                continue
            place = f"{file.name}, line {number}"
            try:
                pairs = zip(layouts[len(words)], words, strict=True)
                row = {name: int(word) if name in _COUNTS else float(word) for name, word in pairs}
            except (KeyError, ValueError):
                raise Unreadable(place, "A CLASSY line has 6, 11 or 13 numbers") from None
            if len(row) == len(_OBJECT):
                parent = row
            elif rows and (parent | row).keys() != rows[0].keys():
                raise Unreadable(place, "The line is not like those above", "Is it cut short?")
            else:
                rows.append(parent | row)
    whole = pa.Table.from_pylist(rows) if rows else pa.table(dict.fromkeys(_TRACKING, ()))
    return in_memory(file, "classy", with_units(whole, _UNITS))
