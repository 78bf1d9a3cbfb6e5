"""A zip of FITS files, one per stamp, which `skyglean import` reads back."""

import hashlib
import io
import re
import zipfile
from typing import Any, BinaryIO

from astropy.io import fits

from skyglean.sky.errors import InputError
from skyglean.sky.export import Selection
from skyglean.sky.export.tables import as_fits_text
from skyglean.sky.stamps import Stamp

MAX_STEM_BYTES = 250
# A percent sign too, where it would pass for the encoding of another id.
_UNSAFE = re.compile(r"^\.|(?<=^.):|[/\\\x00-\x1f]|%(?=[0-9A-F]{2})")
CARDS = {
    "ra_deg": "RA_OBJ",
    "dec_deg": "DEC_OBJ",
    "mjd_utc": "MJD-AVG",
    "label": "LABEL",
    "outside_selection_function": "RESCUED",
}


def write_stamps(selection: Selection, stream: BinaryIO) -> None:
    names = [name for name in ("id", *CARDS) if name in selection.table.column_names]
    with zipfile.ZipFile(stream, "w") as archive:
        for index, values in enumerate(selection.table.select(names).to_pylist()):
            if stamp := selection.stamp(index):
                archive.writestr(f"{_file_stem(values['id'])}.fits", _as_fits(stamp, values))
        if len(selection.table) and not archive.filelist:
            raise InputError("None of these candidates has a stamp.")


def _file_stem(candidate_id: str) -> str:
    """The id, with whatever would make a folder, a drive or a hidden file percent-encoded."""
    stem = _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", candidate_id)
    if len(stem.encode()) <= MAX_STEM_BYTES:
        return stem
    return f"{stem[:40]}-{hashlib.sha256(stem.encode()).hexdigest()[:16]}"


def _as_fits(stamp: Stamp, values: dict[str, Any]) -> bytes:
    header = fits.Header.fromstring(stamp.wcs or "")
    header["OBJECT"] = as_fits_text(values["id"])
    for column, card in CARDS.items():
        if (value := values.get(column)) is not None:
            header[card] = as_fits_text(value) if isinstance(value, str) else value
    for number, channel in enumerate(stamp.channels):
        header[f"BAND{number}"] = as_fits_text(channel)
    pixels = stamp.pixels[0] if len(stamp.channels) == 1 else stamp.pixels
    content = io.BytesIO()
    fits.PrimaryHDU(pixels.copy(), header).writeto(content)
    return content.getvalue()
