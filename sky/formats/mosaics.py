"""Stamps cut from large images, at a catalogue's sky or pixel positions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from skyglean.sky.candidates import Chunk, Remark
from skyglean.sky.errors import InputError
from skyglean.sky.formats.bands import identify
from skyglean.sky.formats.catalogues import Part, parts
from skyglean.sky.formats.files import Kind, stems_of
from skyglean.sky.formats.joining import matching_roles
from skyglean.sky.formats.names import PIXELS, find, key
from skyglean.sky.formats.options import ReadOptions
from skyglean.sky.formats.pixels import channel_names, check_size
from skyglean.sky.formats.roles import guess_roles, pick, require_numbers
from skyglean.sky.formats.source import Pile, Source
from skyglean.sky.formats.tables.table import Table
from skyglean.sky.formats.tiles import Ints, Tile, layered, read_tiles
from skyglean.sky.orbits.sphere import Floats
from skyglean.sky.stamps import Stamp
from skyglean.sky.store.columns import floats

DEFAULT_SIZE = 64
_IMAGE_COLUMNS = ("originalimage", "image", "imagename", "mosaic", "filename", "file")

Locator = Callable[[Part, Tile], tuple[Floats, Floats]]  # Each row's x and y on a tile.


@dataclass(frozen=True)
class _Placed:
    """Some rows of a part, and where they lie on one tile."""

    tile: Tile
    rows: Ints
    x: Floats
    y: Floats

    def only(self, is_kept: NDArray[np.bool_]) -> "_Placed":
        return _Placed(self.tile, self.rows[is_kept], self.x[is_kept], self.y[is_kept])

    def corners(self, size: int) -> Ints:
        """Return x0 and y0 for each stamp."""
        return np.ceil([self.x - size / 2, self.y - size / 2]).astype(np.int64)


@dataclass(frozen=True)
class _Cutter:
    layers: Sequence[Sequence[Tile]]
    locate: Locator
    size: int
    channels: tuple[str, ...]

    def cut(self, part: Part) -> Chunk:
        count, size = len(part.batch), self.size
        pixels = np.full((count, len(self.channels), size, size), np.nan, np.float32)
        layers_cut, plane, firsts = np.zeros(count, int), 0, []
        for layer in self.layers:
            planes = slice(plane, plane + len(layer[0].bands))
            plane = planes.stop
            for placed in self._place(part, layer):
                x0, y0 = placed.corners(size)
                placed.tile.cut(x0, y0, [pixels[row, planes] for row in placed.rows.tolist()], size)
                firsts.append(placed.only(layers_cut[placed.rows] == 0))
                layers_cut[placed.rows] += 1
        stamps: dict[int, Stamp] = {}
        for placed in firsts:  # The first layer that covers a source gives its WCS.
            grid = placed.tile.grid
            for row, x0, y0 in np.vstack([placed.rows, placed.corners(size)]).T.tolist():
                stamps[row] = Stamp(
                    pixels[row], self.channels, grid.cards(x0, y0) if grid else None
                )
        part = _completed(part, firsts)
        part = part.noting(layers_cut < len(self.layers), "A band misses it, and is left blank")
        reason = "It has no position on any of the images"
        return part.with_stamps(
            [stamps.get(row) or Remark(part.place(row), reason) for row in range(count)]
        )

    def _place(self, part: Part, layer: Sequence[Tile]) -> Iterator[_Placed]:
        """Give each row to the tile on which it lies deepest, if its stamp touches any."""
        everywhere = [
            _Placed(tile, np.arange(len(part.batch)), *self.locate(part, tile)) for tile in layer
        ]
        depths = np.array([each.tile.depth(each.x, each.y) for each in everywhere])
        touches = depths.max(axis=0) >= min(0, 1 - self.size / 2)
        best = np.where(touches, depths.argmax(axis=0), -1)
        return (everywhere[number].only(best == number) for number in np.unique(best[touches]))


@dataclass(frozen=True)
class _Pixels:
    """The columns that give positions in pixels."""

    x: str
    y: str
    first: int
    image: str | None  # Names the file, where there are several.

    def locate(self, part: Part, tile: Tile) -> tuple[Floats, Floats]:
        x, y = (floats(part.batch[name]) - self.first for name in (self.x, self.y))
        if self.image:
            stems = stems_of(part.batch[self.image].cast(pa.string()).fill_null(""))
            x = np.where(pc.equal(stems, tile.file.stem), x, np.nan)
        return x, y


def sources(pile: Pile) -> Iterator[Source]:
    options = pile.options
    files = pile.find(Kind.FITS, where=pile.is_image)
    tables = (
        [table for table in pile.catalogues() if _has_positions(table, options)] if files else []
    )
    if files and options.format and not tables:
        raise InputError(
            f"{files[0].name}: A mosaic needs a --catalogue of sky or pixel positions."
        )
    if not tables:
        return
    ids = {name for name, _ in identify(files, options.file_pattern).values()}
    if not options.format and any(matching_roles(table, options, ids) for table in tables):
        return  # The catalogue names these files, so they are stamps already.
    tiles = read_tiles(pile.take(files), options.extension, pile.unpacker)
    for table in tables:
        yield _source(pile.take_table(table), tiles, options)


def _source(table: Table, tiles: Sequence[Tile], options: ReadOptions) -> Source:
    roles, size = guess_roles(table, options), options.stamp_size or DEFAULT_SIZE
    described, pixels = roles.described(), _pixel_columns(table, options, tiles)
    locate: Locator
    unplaced = [tile for tile in tiles if not tile.grid]
    if "ra_deg" in roles.columns and not unplaced and not options.x_column:
        layers, locate = layered(tiles, False), partial(_locate_by_sky, size)
    elif pixels:
        require_numbers(table, pixels.x, pixels.y)
        layers, locate = layered(tiles, bool(pixels.image)), pixels.locate
        described = {"ra_deg": pixels.x, "dec_deg": pixels.y} | described
        if not pixels.image and any(len(layer) > 1 for layer in layers):
            raise InputError(
                f"{table.file.name}: Its pixel positions could be on any of {len(tiles)} images. "
                "Choose one with --extension, or name the file in a column `original_image`."
            )
    else:
        raise InputError(
            f"{unplaced[0].file.name}: It has no celestial WCS, and {table.file.name} has no pixel "
            "positions. Name them with --x-column and --y-column."
        )
    bands = [band for layer in layers for band in layer[0].bands]
    check_size(tiles[0].file.name, (len(bands), size, size))
    cutter = _Cutter(layers, locate, size, channel_names(tiles[0].file.name, bands, options))
    chunks = map(cutter.cut, parts(table, roles, 4 * len(bands) * size**2))
    return Source("mosaic", table.rows, chunks, described)


def _has_positions(table: Table, options: ReadOptions) -> bool:
    return "ra_deg" in guess_roles(table, options).columns or bool(_pixel_columns(table, options))


def _pixel_columns(
    table: Table, options: ReadOptions, tiles: Sequence[Tile] = ()
) -> _Pixels | None:
    x = pick(table, options, "x_column", [x for x, _, _ in PIXELS])
    y = pick(table, options, "y_column", [y for _, y, _ in PIXELS])
    if not (x and y):
        return None
    first = next((first for name, _, first in PIXELS if name == key(x)), 0)
    image = find(table.names, _IMAGE_COLUMNS) if len({tile.file for tile in tiles}) > 1 else None
    return _Pixels(x, y, first if options.first_pixel is None else options.first_pixel, image)


def _locate_by_sky(size: int, part: Part, tile: Tile) -> tuple[Floats, Floats]:
    catalogue = part.chunk.catalogue
    return tile.locate(floats(catalogue["ra_deg"]), floats(catalogue["dec_deg"]), size)


def _completed(part: Part, placements: Sequence[_Placed]) -> Part:
    """Add the images' sky positions and times, if the catalogue has none."""
    given = part.chunk.catalogue.column_names
    ra, dec, mjd = np.full((3, len(part.batch)), np.nan)
    for each in placements:
        mjd[each.rows] = each.tile.mjd_utc
        if each.tile.grid and len(each.rows) and "ra_deg" not in given:
            ra[each.rows], dec[each.rows] = each.tile.grid.to_sky(each.x, each.y)
    found = {"ra_deg": ra, "dec_deg": dec, "mjd_utc": mjd}
    return part.with_columns(
        **{name: v for name, v in found.items() if name not in given and np.isfinite(v).any()}
    )
