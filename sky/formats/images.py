"""The images in a FITS file: their planes, bands, grid and time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from astropy.io import fits

from skyglean.sky.formats import hdus as fits_file
from skyglean.sky.formats.damage import Unreadable
from skyglean.sky.formats.files import File
from skyglean.sky.formats.times import header_mjd
from skyglean.sky.formats.wcs import Grid


@dataclass(frozen=True, eq=False)
class Image:
    """One extension. All its axes beyond the first two are flattened into planes."""

    hdu: Any
    label: str  # Tells it from the file's other extensions.
    bands: Sequence[str | None]  # One for each plane.
    grid: Grid | None
    mjd_utc: float

    @property
    def shape(self) -> tuple[int, int]:
        return self.hdu.shape[-2:]

    @property
    def pixels(self) -> Any:
        """Slices like an array, and reads only what is asked for."""
        is_scaled = any(card in self.hdu.header for card in ("BLANK", "BZERO", "BSCALE"))
        is_plain = not is_scaled and not isinstance(self.hdu, fits.CompImageHDU)
        return self.hdu.data if is_plain else self.hdu.section

    def overlays(self, other: "Image") -> bool:
        """Tell another band of the same field from another chip or another source."""
        if self.shape != other.shape or not (self.grid and other.grid):
            return self.shape == other.shape
        x, y = (self.shape[1] - 1) / 2, (self.shape[0] - 1) / 2
        there_x, there_y = other.grid.to_pixels(*self.grid.to_sky([x], [y]))
        return math.hypot(there_x[0] - x, there_y[0] - y) < 2


def images_in(file: File, hdus: fits.HDUList, extension: str | None) -> list[Image]:
    found = fits_file.images(hdus, extension)
    if not found:
        raise Unreadable(file.name, f"The file has no image in the extension {extension}")
    names = [hdu.name for hdu in found]
    images = []
    for hdu in found:
        header = hdu.header
        if hdu is not hdus[0] and not hdus[0].shape:  # An empty primary speaks for the whole file.
            header = header.copy()
            header.extend(hdus[0].header, unique=True)
        is_named = len(found) > 1 and hdu is not hdus[0] and names.count(hdu.name) == 1
        name = hdu.name if is_named else None
        label = name or str(hdus.index(hdu))
        bands = _bands(header, math.prod(hdu.shape[:-2]), name)
        images.append(Image(hdu, label, bands, Grid.of(hdu.header), header_mjd(header)))
    return images


def _bands(header: fits.Header, planes: int, extension: str | None) -> list[str | None]:
    def card(name: str) -> str | None:
        return next(iter(str(header.get(name) or "").split()), None)

    if planes > 1:
        first = 0 if "BAND0" in header else 1
        return [card(f"BAND{first + plane}") for plane in range(planes)]
    return [extension or card("BAND0") or card("BAND") or card("FILTER")]
