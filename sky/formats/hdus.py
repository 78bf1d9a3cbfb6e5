"""Open a FITS file, and tell its images and tables from their companions."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import SEEK_CUR
from typing import IO, Any

from astropy.io import fits

from skyglean.sky.formats.damage import DAMAGED, Unreadable, blaming
from skyglean.sky.formats.files import File

_COUNTS = ("NAXIS", "ZNAXIS", "TFIELDS")
_SIZE = re.compile(r"Z?NAXIS\d*|[PG]COUNT|TFIELDS")
_COMPANION = re.compile(
    r"(^|[^A-Z])(ERR|ERROR|DQ|WHT|WEIGHT|I?VAR|VARIANCE|INVVAR|MASK|MASKBITS|MSK|BPM|FLAGS?|CON|CTX"
    r"|RMS|SIGMA|UNC|UNCERT|PSF|PSFIMAGE|AREA|EXP|SAMP|TIME|SEGMAP|WCSDVARR|D2IMARR)($|[^A-Z])"
)


def check_headers(place: str, stream: IO[bytes]) -> None:
    """Astropy loops over any count that a header gives, and for ever if a size is negative."""
    # Whatever ends the walk, such as padding after the last extension, is left to astropy to judge.
    with suppress(EOFError, OSError, ValueError, KeyError, TypeError, fits.VerifyError):
        while header := fits.Header.fromfile(stream):
            for card in header.cards:
                most = 999 if card.keyword in _COUNTS else math.inf
                if _SIZE.fullmatch(card.keyword) and not 0 <= card.value <= most:
                    raise Unreadable(place, DAMAGED, f"{card.keyword} cannot be {card.value}.")
            stream.seek(header.data_size_padded, SEEK_CUR)
    stream.seek(0)


@contextmanager
def open_fits(file: File) -> Iterator[fits.HDUList]:
    with file.path.open("rb") as stream:
        with blaming(file.name):
            check_headers(file.name, stream)
            hdus = fits.open(stream, lazy_load_hdus=False, ignore_missing_simple=True)
            last = hdus.fileinfo(len(hdus) - 1)
        # Some writers leave out the padding of the last block, which holds no data.
        if last["datLoc"] + last["datSpan"] - file.path.stat().st_size >= 2880:
            raise Unreadable(file.name, DAMAGED, "Its header promises more data than it holds.")
        with hdus:
            yield hdus


def images(hdus: fits.HDUList, extension: str | None = None) -> list[Any]:
    """Return the science images: not the errors, weights or masks, unless there is nothing else."""
    found = [hdu for hdu in _chosen(hdus, extension) if hdu.is_image and len(hdu.shape) >= 2]
    found = [hdu for hdu in found if all(hdu.shape)]
    return [hdu for hdu in found if not _is_companion(hdu)] or found[:1]


def tables(hdus: fits.HDUList, extension: str | None = None) -> list[Any]:
    """Return the tables of rows: an LDAC catalogue also keeps its image's header as a table."""
    return [
        hdu
        for hdu in _chosen(hdus, extension)
        if isinstance(hdu, fits.BinTableHDU | fits.TableHDU) and hdu.name != "LDAC_IMHEAD"
    ]


def is_image(file: File) -> bool:
    if re.match(rb"NAXIS   = +[2-9]", file.start(240)[160:]):
        return True
    with open_fits(file) as hdus:
        return bool(images(hdus))


def _chosen(hdus: fits.HDUList, extension: str | None) -> list[Any]:
    return [
        hdu
        for number, hdu in enumerate(hdus)
        if extension is None or extension.upper() in (hdu.name.upper(), str(number))
    ]


def _is_companion(hdu: Any) -> bool:
    names = (hdu.name, hdu.header.get("IMAGETYP", ""), hdu.header.get("EXTTYPE", ""))
    return any(_COMPANION.search(str(name).upper()) for name in names)
