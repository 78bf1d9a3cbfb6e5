"""Arrays of stamps or features, with a catalogue in row order."""

import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from skyglean.sky.candidates import Chunk, Remark
from skyglean.sky.errors import InputError
from skyglean.sky.formats import catalogues
from skyglean.sky.formats.bands import in_order, is_band
from skyglean.sky.formats.containers import Container, is_encoded, take_containers
from skyglean.sky.formats.damage import Unreadable
from skyglean.sky.formats.layouts import Layout
from skyglean.sky.formats.names import find, listed
from skyglean.sky.formats.options import ReadOptions
from skyglean.sky.formats.pictures import decode_picture
from skyglean.sky.formats.roles import Roles, guess_roles
from skyglean.sky.formats.source import Pile, Source
from skyglean.sky.formats.tables.table import Table, from_numpy, spans
from skyglean.sky.stamps import TRIPLET, Stamp

_USUAL = ("images", "image", "stamps", "cutouts", "triplets", "data", "x")
_ENCODED_BYTES = 2**19  # A guess at a decoded picture, to size the chunks.


def sources(pile: Pile) -> Iterator[Source]:
    for container in list(take_containers(pile)):
        stacks = _stacks(container, pile.options)
        rows = _length(container, stacks)
        columns = {
            name: array
            for name, array in container.arrays.items()
            if name not in stacks and 0 < len(array.shape) <= 2 and array.shape[0] == rows
        }
        pile.skipped += [
            Remark(f"{container.file.name}, {name}", "This array is not read; see --extension")
            for name in container.arrays
            if name not in stacks | columns
        ]
        table = _table(container, rows, columns, _catalogue(pile, container, rows))
        roles = guess_roles(table, pile.options)
        chunks = _chunks(table, roles, stacks, pile.options)
        yield Source(container.format, rows, chunks, roles.described())


def _stacks(container: Container, options: ReadOptions) -> dict[str, Any]:
    """Return the array of stamps, or one array for each channel."""
    found = {
        name: array
        for name, array in container.arrays.items()
        if len(array.shape) > 2 or is_encoded(array)
    }
    if options.extension and container.format != "fits-stack":
        if options.extension not in found:
            raise InputError(
                f"{container.file.name}: There is no array of stamps named {options.extension!r}. "
                f"Choose from {listed(list(found))}."
            )
        return {options.extension: found[options.extension]}
    bands = in_order([name for name in found if is_band(name) and len(found[name].shape) == 3])
    if len(bands) > 1 and len({found[band].shape for band in bands}) == 1:
        return {band: found[band] for band in bands}
    largest = max(found, key=lambda name: math.prod(found[name].shape), default=None)
    name = find(list(found), _USUAL) or largest
    return {name: found[name]} if name else {}


def _length(container: Container, stacks: Mapping[str, Any]) -> int:
    shapes = [array.shape for array in (stacks or container.arrays).values() if array.shape]
    if not shapes:
        raise Unreadable(container.file.name, "The file holds no array of stamps or features")
    return max(shapes, key=math.prod)[0]


def _catalogue(pile: Pile, container: Container, rows: int) -> Table | None:
    """Take the table that has a row for each stamp, and whose name is most like the array's."""
    file = container.file
    beside = pile.take_companions(file.name, rf"{re.escape(file.stem)}_(metadata)\.parquet")
    tables = [pile.table(each) for each in beside.values() if not pile.catalogue]
    tables = tables or pile.catalogues()
    tables = [each for each in tables if each.file.named or each.file.folder == file.folder]
    fitting = [table for table in tables if table.rows == rows]
    if tables and not fitting:
        raise InputError(
            f"{tables[0].file.name}: It has {tables[0].rows:,} rows, but {file.name} has {rows:,}. "
            "The catalogue needs one row for each, in the same order."
        )
    best = max(fitting, key=lambda table: file.stem in table.file.stem, default=None)
    return pile.take_table(best) if best else None


def _table(
    container: Container, rows: int, arrays: Mapping[str, Any], catalogue: Table | None
) -> Table:
    """Return the catalogue, if there is one, with the container's own columns added."""
    row_bytes = sum(8 * math.prod(array.shape[1:]) for array in arrays.values())

    def read() -> Iterator[pa.Table]:
        blanks = ((at, _no_columns(at)) for at in spans(rows, row_bytes))
        for span, batch in catalogue.slices(row_bytes) if catalogue else blanks:
            for name, array in arrays.items():
                values = np.asarray(array[span])
                for part in values.dtype.names or (name,):
                    if part not in batch.column_names:
                        column = values[part] if values.dtype.names else values
                        batch = batch.append_column(part, from_numpy(column))
            yield batch

    if catalogue is None:
        return Table(container.file, container.format, rows, read)
    file = replace(catalogue.file)
    # Two nights' catalogues may be alike; their pixels are not.
    file.digest = container.file.digest
    return replace(catalogue, file=file, read=read)


def _no_columns(span: slice) -> pa.Table:
    return pa.table({"": pa.nulls(span.stop - span.start)}).select([])


def _chunks(
    table: Table, roles: Roles, stacks: Mapping[str, Any], options: ReadOptions
) -> Iterator[Chunk]:
    if not stacks:
        yield from catalogues.chunks(table, roles)
        return
    first, *others = stacks.values()
    if is_encoded(first):
        for part in catalogues.parts(table, roles, _ENCODED_BYTES):
            files = enumerate(first[part.rows])
            yield part.with_stamps([_decoded(part.place(row), data) for row, data in files])
        return
    shape = (len(stacks), *first.shape[1:]) if others else first.shape[1:]
    if _is_ztf(table, shape):
        channels = options.channels or (None if others else ",".join(TRIPLET))
        options = replace(options, channels=channels, origin=options.origin or "upper")
    names = list(stacks) if others else []
    layout = Layout.guess(table.file.name, shape, first.dtype, options, names)
    for part in catalogues.parts(table, roles, 4 * math.prod(shape)):
        blocks = [np.asarray(stack[part.rows]) for stack in stacks.values()]
        yield part.with_stamps([*map(layout.stamp, np.stack(blocks, 1) if others else blocks[0])])


def _is_ztf(table: Table, shape: Sequence[int]) -> bool:
    """Triplets taken from ZTF's alerts keep their order of channels, and north in row 0."""
    return sorted(shape) == [3, 63, 63] and bool(find(table.names, ["candid"]))


def _decoded(place: str, data: Any) -> Stamp | Remark:
    try:
        return decode_picture(place, io.BytesIO(data.tobytes()))
    except Unreadable as failure:
        return failure.remark
