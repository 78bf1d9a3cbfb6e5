"""Stamps cut from large images, at a catalogue's sky or pixel positions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from skyglean.sky.candidates import Chunk, Remark
from skyglean.sky.errors import InputError
from skyglean.sky.formats.angles import Floats, floats
from skyglean.sky.formats.bands import identify
from skyglean.sky.formats.catalogues import Part, parts
from skyglean.sky.formats.files import Kind, stem_of
from skyglean.sky.formats.joining import matching_roles
from skyglean.sky.formats.names import PIXELS, find, key
from skyglean.sky.formats.options import ReadOptions
from skyglean.sky.formats.pixels import channel_names, check_size
from skyglean.sky.formats.roles import guess_roles, pick
from skyglean.sky.formats.source import Pile, Source
from skyglean.sky.formats.tables.table import Table
from skyglean.sky.formats.tiles import Tile, layered, read_tiles
from skyglean.sky.stamps import Stamp

DEFAULT_SIZE = 64
_IMAGE_COLUMNS = ("originalimage", "image", "imagename", "mosaic", "filename", "file")

Locator = Callable[[Part, Tile], tuple[Floats, Floats]]  # Each row's x and y on a tile.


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
            names = part.batch[self.image].cast(pa.string()).fill_null("").to_pylist()
            x = np.where([stem_of(name) == tile.file.stem for name in names], x, np.nan)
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
    unplaced = [tile for tile in tiles if not tile.grid]
    if "ra_deg" in roles.columns and not unplaced and not options.x_column:
        layers, locate = layered(tiles, False), partial(_locate_by_sky, size)
    elif pixels:
        layers, locate = layered(tiles, bool(pixels.image)), partial(pixels.locate)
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
    channels = channel_names(tiles[0].file.name, bands, options)
    row_bytes = 4 * len(bands) * size**2
    chunks = (_cut(part, layers, locate, size, channels) for part in parts(table, roles, row_bytes))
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


def _cut(
    part: Part,
    layers: Sequence[Sequence[Tile]],
    locate: Locator,
    size: int,
    channels: tuple[str, ...],
) -> Chunk:
    """Cut each layer from the tile on which the source lies deepest. The first gives the WCS."""
    count = len(part.batch)
    pixels = np.full((count, len(channels), size, size), np.nan, np.float32)
    cards: list[str | None] = [None] * count
    found = {name: np.full(count, np.nan) for name in ("ra_deg", "dec_deg", "mjd_utc")}
    lacking = [name for name in found if name not in part.chunk.catalogue.column_names]
    layers_cut, plane = np.zeros(count, int), 0
    for layer in layers:
        positions = [locate(part, tile) for tile in layer]
        depths = np.array([tile.depth(*at) for tile, at in zip(layer, positions, strict=True)])
        best = np.where(depths.max(axis=0) > 1 - size / 2, depths.argmax(axis=0), -1)
        for number in np.unique(best[best >= 0]):
            tile, rows = layer[number], np.flatnonzero(best == number)
            x, y = (each[rows] for each in positions[number])
            x0, y0 = np.ceil([x - size / 2, y - size / 2]).astype(np.int64)
            pixels[rows, plane : plane + len(tile.bands)] = tile.cut(x0, y0, size)
            is_new = layers_cut[rows] == 0
            layers_cut[rows] += 1
            found["mjd_utc"][rows[is_new]] = tile.mjd_utc
            if tile.grid and is_new.any():
                for row, *corner in np.stack([rows, x0, y0], axis=1)[is_new].tolist():
                    cards[row] = tile.grid.cards(*corner)
                if "ra_deg" in lacking:
                    sky = tile.grid.to_sky(x[is_new], y[is_new])
                    found["ra_deg"][rows[is_new]], found["dec_deg"][rows[is_new]] = sky
        plane += len(layer[0].bands)
    part = part.with_columns(
        **{name: found[name] for name in lacking if np.isfinite(found[name]).any()}
    )
    part = part.noting(layers_cut < len(layers), "A band does not cover it, and is left blank")
    return part.with_stamps(
        [
            Stamp(pixels[row], channels, cards[row])
            if is_cut
            else Remark(part.place(row), "It has no position on any of the images")
            for row, is_cut in enumerate(layers_cut.tolist())
        ]
    )
