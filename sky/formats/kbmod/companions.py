"""The files that KBMOD writes beside its results, seen as further columns."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from astropy.io import fits
from numpy.typing import NDArray

from skyglean.sky.errors import InputError
from skyglean.sky.formats.columns import MAX_VECTOR
from skyglean.sky.formats.damage import Unreadable, blaming
from skyglean.sky.formats.files import File, Kind
from skyglean.sky.formats.hdus import check_headers
from skyglean.sky.formats.layouts import load_npy
from skyglean.sky.formats.source import Pile
from skyglean.sky.formats.tables.table import Table

# Gives a flat array, or None, for each of some rows, which come with their ids.
Column = Callable[[slice, Sequence[str]], Sequence[NDArray[Any] | None]]

_COLUMNS = r"all_stamps|stamp|coadd_[\w-]+|psi_curve|phi_curve|obs_valid"
_LEGACY = {"ps": "stamp", "all_ps": "all_stamps", "psi": "psi_curve", "phi": "phi_curve"}


@dataclass
class Companions:
    columns: dict[str, Column] = field(default_factory=dict)
    meta: dict[str, Any] = field(default_factory=dict)


def take_companions(pile: Pile, table: Table) -> Companions:
    name, stem = table.file.name, table.file.stem
    if table.format == "kbmod-text":
        suffix = re.escape(stem.removeprefix("results_"))
        pattern = rf"({'|'.join(_LEGACY)}|lc_index|lc|times)_{suffix}\.(?:txt|npy)"
        return _legacy(table, pile.take_companions(name, pattern))
    found = Companions()
    for column, file in pile.take_companions(name, rf"{re.escape(stem)}_({_COLUMNS})\.\w+").items():
        if file.kind is Kind.FITS:
            with blaming(file.name), file.path.open("rb") as stream:
                check_headers(file.name, stream)
                hdus = pile.unpacker.enter_context(fits.open(file.path, memmap=False))
            found.columns[column] = _ImageColumn(file, hdus, "uuid" in table.names)
        else:
            found.columns[column] = _in_row_order(
                table, file, cells(pile.table(file).whole()[column])
            )
    return found


def cells(column: pa.ChunkedArray) -> list[NDArray[Any] | None]:
    """Return each cell of a list column as a flat array."""
    lists = column.combine_chunks()
    values, lengths = lists.flatten(), pc.list_value_length(lists).fill_null(0).to_numpy()
    size = len(values)
    while pa.types.is_nested(values.type):
        values = values.flatten()
    flat = values.cast(pa.float64()).to_numpy(zero_copy_only=False)
    ends = np.cumsum(lengths) * (len(flat) // max(size, 1))
    return [cell if len(cell) else None for cell in np.split(flat, ends)[:-1]]


@dataclass
class _ImageColumn:
    """An extension for each result. Users sort and filter the table, so they are joined by UUID."""

    file: File
    hdus: fits.HDUList
    has_uuids: bool

    def __call__(self, rows: slice, ids: Sequence[str]) -> list[NDArray[Any] | None]:
        with blaming(self.file.name):
            found = [self._find(row, uuid) for row, uuid in enumerate(ids, rows.start)]
            self.file.check_declared(sum(8 * math.prod(hdu.shape) for hdu in found if hdu))
            return [None if hdu is None else hdu.section[...].ravel() for hdu in found]

    def _find(self, row: int, uuid: str) -> Any:
        """Try the same row first: that spares a preview from reading every header."""
        for hdu in self.hdus[row + 1 : row + 2]:
            if not self.has_uuids or hdu.header.get("UUID", uuid) == uuid:
                return hdu
        return self._by_uuid.get(uuid)

    @cached_property
    def _by_uuid(self) -> Mapping[str, Any]:
        return {hdu.header.get("UUID"): hdu for hdu in self.hdus}


def _in_row_order(table: Table, file: File, values: Any) -> Column:
    if len(values) != table.rows:
        raise InputError(
            f"{file.name}: It has {len(values):,} rows, but {table.file.name} has {table.rows:,}. "
            "They must be from the same run, and in the same order."
        )
    return lambda rows, _: [None if cell is None else np.ravel(cell) for cell in values[rows]]


def _legacy(table: Table, files: Mapping[str, File]) -> Companions:
    arrays = {
        name: load_npy(file) if file.kind is Kind.NPY else _number_lines(file)
        for name, file in files.items()
    }
    columns = _LEGACY | {"lc": "flux_curve", "lc_index": "valid_epochs"}
    found = Companions()
    for name in arrays.keys() & columns.keys():
        found.columns[columns[name]] = _in_row_order(table, files[name], arrays[name])
    if {"times", "lc_index"} <= arrays.keys():  # Each row lists only the times of its valid epochs.
        known = dict(
            zip(*(np.concatenate(arrays[name]) for name in ("lc_index", "times")), strict=True)
        )
        epochs = max(
            [int(max(known)) + 1, *(len(arrays[n][0]) for n in ("psi", "lc") if n in arrays)]
        )
        if epochs > MAX_VECTOR:
            raise Unreadable(
                files["lc_index"].name, f"A search may not have over {MAX_VECTOR:,} epochs"
            )
        found.meta["mjd_mid"] = [known.get(epoch, np.nan) for epoch in range(epochs)]
    return found


def _number_lines(file: File) -> list[NDArray[Any]]:
    with blaming(file.name), file.open_text() as stream:
        return [np.array(line.replace(",", " ").split(), float) for line in stream if line.strip()]
