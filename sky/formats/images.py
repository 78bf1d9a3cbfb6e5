"""The images in a FITS file: their planes, bands, grid and time."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from astropy.io import fits

from skyglean.sky.formats import hdus as fits_file
from skyglean.sky.formats.damage import Unreadable
from skyglean.sky.formats.files import File
from skyglean.sky.formats.limits import ENTRY_BYTES
from skyglean.sky.formats.times import header_mjd
from skyglean.sky.formats.wcs import Grid


@dataclass(frozen=True, eq=False)
class Image:
    """One extension. All its axes beyond the first two are flattened into planes."""

    hdu: Any
    number: int
    bands: Sequence[str | None]  # One for each plane.
    grid: Grid | None
    mjd_utc: float

    @property
    def shape(self) -> tuple[int, int]:
        return self.hdu.shape[-2:]

    @property
    def pixels(self) -> Any:
        return pixels_of(self.hdu)

    def overlays(self, other: "Image") -> bool:
        """Tell another band of the same field from another chip or another source."""
        if self.shape != other.shape or not (self.grid and other.grid):
            return self.shape == other.shape
        if self.grid.cards() == other.grid.cards():
            return True
        x, y = (self.shape[1] - 1) / 2, (self.shape[0] - 1) / 2
        there_x, there_y = other.grid.to_pixels(*self.grid.to_sky([x], [y]))
        return math.hypot(there_x[0] - x, there_y[0] - y) < 2


def pixels_of(hdu: Any) -> Any:
    """Return something that slices like an array, and reads only what is asked for."""
    is_scaled = "BLANK" in hdu.header or hdu.header.get("BZERO") or hdu.header.get("BSCALE", 1) != 1
    return hdu.section if is_scaled or isinstance(hdu, fits.CompImageHDU) else hdu.data


def fields_in(file: File, hdus: fits.HDUList, extension: str | None) -> list[list[Image]]:
    """Group a file's images by the sky they show. Chips, or separate cutouts, stay apart."""
    fields: list[list[Image]] = []
    for hdu in fits_file.images(hdus, extension):
        planes, area = math.prod(hdu.shape[:-2]), math.prod(hdu.shape[-2:])
        file.check_declared(planes * max(area, ENTRY_BYTES))
        image = _image(hdus, hdu)
        if fields and image.overlays(fields[-1][0]):
            fields[-1].append(image)
        else:
            fields.append([image])
    if not fields:
        raise Unreadable(file.name, f"The file has no image in the extension {extension}")
    return [_named_by_extension(field) for field in fields]


def _image(hdus: fits.HDUList, hdu: Any) -> Image:
    header = hdu.header
    if not hdus[0].shape:  # An empty primary speaks for the whole file, but not for its WCS.
        header = {**hdus[0].header, **header}
    bands = _bands(header, math.prod(hdu.shape[:-2]))
    return Image(hdu, hdus.index(hdu), bands, Grid.of(hdu.header), header_mjd(header))


def _named_by_extension(field: list[Image]) -> list[Image]:
    names = {image.hdu.name for image in field} - {"", "PRIMARY"}
    if len(field) == 1 or len(names) < len(field) or any(len(each.bands) > 1 for each in field):
        return field
    return [replace(image, bands=[image.hdu.name]) for image in field]


def _bands(header: Mapping[str, Any], planes: int) -> list[str | None]:
    def card(name: str) -> str | None:
        return next(iter(str(header.get(name) or "").split()), None)

    if planes > 1:
        first = 0 if "BAND0" in header else 1
        return [card(f"BAND{first + plane}") for plane in range(planes)]
    return [card("BAND0") or card("BAND") or card("FILTER")]
