"""One stamp to a file, or to a file for each band: PNG, JPEG, FITS or NPY."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby

import numpy as np

from skyglean.sky.candidates import Remark
from skyglean.sky.formats.bands import Group, grouped, in_order
from skyglean.sky.formats.damage import Unreadable, blaming
from skyglean.sky.formats.files import File, Kind
from skyglean.sky.formats.gathering import Row, gathered
from skyglean.sky.formats.hdus import open_fits
from skyglean.sky.formats.images import Image, fields_in
from skyglean.sky.formats.joining import joined, matching_roles, mismatch
from skyglean.sky.formats.layouts import is_one_stamp, one_stamp
from skyglean.sky.formats.options import MAX_STAMP_SIZE, ReadOptions
from skyglean.sky.formats.pictures import decode_picture
from skyglean.sky.formats.pixels import centred_corner, channel_names, check_size, cut
from skyglean.sky.formats.source import Pile, Source, tally
from skyglean.sky.stamps import Stamp

_FORMATS = {Kind.PICTURE: "pictures", Kind.FITS: "fits-stamps", Kind.NPY: "npy-stamps"}
_TOO_LARGE = f"Only the central {MAX_STAMP_SIZE} pixels are kept; a catalogue would cut out sources"


def sources(pile: Pile) -> Iterator[Source]:
    options = pile.options
    files = pile.take(
        pile.find(Kind.PICTURE)
        + pile.find(Kind.FITS, where=pile.is_image)
        + pile.find(Kind.NPY, where=is_one_stamp)
    )
    if not files:
        return
    groups = grouped(files, options.file_pattern)
    bands = in_order([band for group in groups.values() for band in group if band])
    rows, is_estimate = tally(list(groups.values()), lambda group: _count(group, options))
    items = (item for each in groups.items() for item in _read(*each, bands, options))
    kinds = {file.kind for file in files}
    format = " + ".join(name for kind, name in _FORMATS.items() if kind in kinds)
    is_estimate &= Kind.FITS in kinds and not bands
    source = Source(format, rows, gathered(items), {"id": "file name"}, is_estimate)
    matched = []
    for table in pile.catalogues():
        if roles := matching_roles(table, options, groups):
            matched.append((pile.take_table(table), roles))
        elif table.file.named:
            raise mismatch(table, next(iter(groups)))
        else:
            pile.skipped.append(Remark(pile.take_table(table).file.name, "No id matches a stamp"))
    for _, alike in groupby(sorted(matched, key=lambda m: m[0].names), lambda m: m[0].names):
        source = joined(source, list(alike))
    yield source


def _count(group: Group, options: ReadOptions) -> int:
    file = group.get(None)
    if file is None or file.kind is not Kind.FITS:
        return 1
    with blaming(file.name), open_fits(file) as hdus:
        return len(fields_in(file, hdus, options.extension))


def _read(
    name: str, group: Group, bands: Sequence[str], options: ReadOptions
) -> Sequence[Row | Remark]:
    file = next(iter(group.values()))
    try:
        with blaming(file.name):
            if file.kind is Kind.PICTURE and None in group:
                return [Row(file.name, {"id": name}, decode_picture(file.name, file.path))]
            if file.kind is Kind.NPY and None in group:
                return [Row(file.name, {"id": name}, one_stamp(file, options))]
            if None in group:
                return _read_fits(name, file, options)
            return _read_bands(name, group, bands, options)
    except Unreadable as failure:
        return [replace(failure.remark, place=each.name) for each in group.values()]


def _read_fits(name: str, file: File, options: ReadOptions) -> list[Row]:
    with open_fits(file) as hdus:
        fields = fields_in(file, hdus, options.extension)
        if len(fields) == 1:
            return [_row(name, file.name, fields[0], options)]
        labels = [field[0].hdu.name for field in fields]
        if len(set(labels) - {""}) < len(fields):
            labels = [field[0].number for field in fields]
        return [
            _row(f"{name}_{label}", f"{file.name}, extension {label}", field, options)
            for label, field in zip(labels, fields, strict=True)
        ]


def _read_bands(
    name: str, group: Group, bands: Sequence[str], options: ReadOptions
) -> list[Row | Remark]:
    """A band that is absent or broken is left blank, so that every stamp has the same channels."""
    images: dict[str, Image] = {}
    skipped: list[Remark] = []
    with ExitStack() as stack:
        for band in filter(group.__contains__, bands):
            file = group[band]
            try:
                hdus = stack.enter_context(open_fits(file))
                images[band] = replace(fields_in(file, hdus, options.extension)[0][0], bands=[band])
            except Unreadable as failure:
                skipped.append(failure.remark)
        if not images:
            return [*skipped]
        place = group[next(iter(images))].name
        stamp, lacks = _stamp(list(images.values()), place, options)
        values = _header_values(next(iter(images.values())))
    pixels = np.full((len(bands), *stamp.pixels.shape[1:]), np.nan, np.float32)
    pixels[[bands.index(band) for band in images]] = stamp.pixels
    stamp = Stamp(pixels, channel_names(place, bands, options), stamp.wcs)
    lacks += ["A band is missing, and left blank"] * (len(images) < len(bands))
    return [Row(place, {"id": name, **values}, stamp, lacks), *skipped]


def _row(name: str, place: str, images: Sequence[Image], options: ReadOptions) -> Row:
    stamp, lacks = _stamp(images, place, options)
    channels = channel_names(place, [band for image in images for band in image.bands], options)
    values = {"id": name, **_header_values(images[0])}
    return Row(place, values, replace(stamp, channels=channels), lacks)


def _stamp(images: Sequence[Image], place: str, options: ReadOptions) -> tuple[Stamp, list[str]]:
    """Stack the images about their centres, as yet without channel names."""
    height, width = (max(image.shape[axis] for image in images) for axis in (0, 1))
    lacks = ["The bands differ in size, and are padded"] * (len({i.shape for i in images}) > 1)
    if options.stamp_size:
        height = width = options.stamp_size
    elif max(height, width) > MAX_STAMP_SIZE:
        height, width = min(height, MAX_STAMP_SIZE), min(width, MAX_STAMP_SIZE)
        lacks.append(_TOO_LARGE)
    check_size(place, (sum(len(image.bands) for image in images), height, width))
    corners = [centred_corner(image.shape, height, width) for image in images]
    pixels = np.concatenate(
        [cut(each.pixels, *at, height, width) for each, at in zip(images, corners, strict=True)]
    )
    lacks += ["Every pixel is blank"] * bool(np.isnan(pixels).all())
    if grid := images[0].grid:
        return Stamp(pixels, (), grid.cards(*corners[0])), lacks
    lacks += ["No celestial WCS can be made of its header"] * ("CRVAL1" in images[0].hdu.header)
    return Stamp(pixels[:, ::-1] if options.origin == "upper" else pixels, ()), lacks


def _header_values(image: Image) -> dict[str, object]:
    values: dict[str, object] = {"mjd_utc": image.mjd_utc}
    if image.grid:
        ra, dec = image.grid.to_sky([(image.shape[1] - 1) / 2], [(image.shape[0] - 1) / 2])
        values |= {"ra_deg": ra[0], "dec_deg": dec[0]}
    return values
