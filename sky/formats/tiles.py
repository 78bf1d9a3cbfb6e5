"""The images of a mosaic: tiles that cover the sky, in layers that become channels."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from astropy.coordinates import angular_separation
from numpy.lib.format import open_memmap
from numpy.typing import NDArray

from skyglean.sky.errors import InputError
from skyglean.sky.formats.bands import band_in_name, in_order
from skyglean.sky.formats.damage import blaming
from skyglean.sky.formats.files import File
from skyglean.sky.formats.hdus import open_fits
from skyglean.sky.formats.images import fields_in, pixels_of
from skyglean.sky.formats.pixels import cut
from skyglean.sky.formats.tables.table import spans
from skyglean.sky.formats.unpacking import Unpacker
from skyglean.sky.formats.wcs import Grid
from skyglean.sky.orbits.sphere import Floats

Ints = NDArray[np.int64]


@dataclass(eq=False)
class Tile:
    """One extension of one file. It is opened only while it is cut, as there may be thousands."""

    file: File
    number: int
    shape: tuple[int, int]
    bands: tuple[str | None, ...]
    grid: Grid | None
    mjd_utc: float
    unpacker: Unpacker
    _rows_decoded: int = field(default=0, init=False)
    _unpacked: Path | None = field(default=None, init=False)

    def locate(self, ra: Floats, dec: Floats, reach: int) -> tuple[Floats, Floats]:
        """Return the pixel positions of the sources that may lie within `reach` pixels of it."""
        assert self.grid
        height, width = self.shape
        centre = np.radians(self.grid.to_sky([(width - 1) / 2], [(height - 1) / 2]))
        radius = (height + width + 2 * reach) * np.abs(self.grid.wcs.pixel_scale_matrix).max()
        is_near = angular_separation(*np.radians([ra, dec]), *centre) < np.radians(radius)
        x, y = np.full((2, len(ra)), np.nan)
        if is_near.any():
            x[is_near], y[is_near] = self.grid.to_pixels(ra[is_near], dec[is_near])
        return x, y

    def depth(self, x: Floats, y: Floats) -> Floats:
        """Return the pixels from each position to the nearest edge: negative outside."""
        height, width = self.shape
        nearest = np.min([x + 0.5, y + 0.5, width - 0.5 - x, height - 0.5 - y], axis=0)
        return np.nan_to_num(nearest, nan=-np.inf)

    def cut(self, x0: Ints, y0: Ints, stamps: Sequence[NDArray[np.float32]], size: int) -> None:
        """Fill each stamp (plane, y, x), with NaN beyond the edges."""
        height, width = self.shape
        is_whole = (np.minimum(x0, y0) >= 0) & (x0 + size <= width) & (y0 + size <= height)
        with blaming(self.file.name), self._pixels(len(x0) * size) as pixels:
            is_whole &= isinstance(pixels, np.ndarray)
            for stamp, x, y, whole in zip(stamps, x0.tolist(), y0.tolist(), is_whole, strict=True):
                if whole:
                    stamp[:] = pixels[..., y : y + size, x : x + size]
                else:
                    stamp[:] = cut(pixels, x, y, size, size)

    @contextmanager
    def _pixels(self, rows_wanted: int) -> Iterator[Any]:
        """Decode a compressed image stamp by stamp, until decoding all of it once costs less."""
        with open_fits(self.file) as hdus:
            pixels = pixels_of(hdus[self.number])
            self._rows_decoded += rows_wanted
            if isinstance(pixels, np.ndarray) or self._rows_decoded < self.shape[0]:
                yield pixels
            else:
                self._unpacked = self._unpacked or self._unpack(pixels)
                yield np.load(self._unpacked, mmap_mode="r")

    def _unpack(self, pixels: Any) -> Path:
        (height, width), planes = self.shape, len(self.bands)
        self.unpacker.check_room(self.file.name, 4 * planes * height * width)
        path = self.unpacker.scratch()
        copy = open_memmap(path, "w+", np.float32, (planes, height, width))
        for strip in spans(height, 4 * planes * width):
            copy[:, strip] = cut(pixels, 0, strip.start, strip.stop - strip.start, width)
        return path


def read_tiles(files: Sequence[File], extension: str | None, unpacker: Unpacker) -> list[Tile]:
    are_named = all(map(band_in_name, files))  # Else field_b is a field, beside field_a.
    tiles = []
    for file in files:
        with blaming(file.name), open_fits(file) as hdus:
            for image in chain(*fields_in(file, hdus, extension)):
                bands = tuple(image.bands)
                bands = (band_in_name(file),) if are_named and bands == (None,) else bands
                tiles.append(
                    Tile(
                        file, image.number, image.shape, bands, image.grid, image.mjd_utc, unpacker
                    )
                )
    return tiles


def layered(tiles: Sequence[Tile], are_separate_fields: bool) -> list[list[Tile]]:
    """Group tiles by band. Another image of the same pixels in the same band is a new layer."""
    layers, repeats = defaultdict(list), Counter[object]()
    for tile in tiles:
        where = tile.file if are_separate_fields else tile.grid and tile.grid.cards()
        repeats[tile.bands, tile.shape, where] += 1
        layers[tile.bands, repeats[tile.bands, tile.shape, where]].append(tile)
    order = in_order([tile.bands[0] or "" for tile in tiles])
    result = sorted(layers.values(), key=lambda layer: order.index(layer[0].bands[0] or ""))
    first = result[0][0]
    for other, *_ in result:
        if first.grid and other.grid:
            own, its = first.grid.wcs.pixel_scale_matrix, other.grid.wcs.pixel_scale_matrix
            if np.abs(own - its).max() > 0.05 * np.abs(own).max():
                raise InputError(
                    f"{other.file.name}: Its pixels differ in scale or orientation from those of "
                    f"{first.file.name}. Reproject the bands to one grid, or import one of them."
                )
    return result
