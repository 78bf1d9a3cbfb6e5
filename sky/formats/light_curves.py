"""Long tables of light curves: a row for each measurement, and a candidate for each id."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from skyglean.sky.candidates import LIGHT_CURVE, STANDARD_COLUMNS, Chunk, Remark, unit_of, with_unit
from skyglean.sky.errors import InputError
from skyglean.sky.formats.catalogues import own_options
from skyglean.sky.formats.columns import id_text, put, remarks, standardise
from skyglean.sky.formats.names import IDS, TIMES, find, key
from skyglean.sky.formats.options import ReadOptions
from skyglean.sky.formats.roles import Roles, guess_roles, pick, require_numbers
from skyglean.sky.formats.source import Pile, Source
from skyglean.sky.formats.tables.table import Table, spans
from skyglean.sky.store.columns import floats

_TIMES = (*TIMES, "hjd", "hmjd", "bjd", "time", "t", "epoch", "date")
_VALUES = ("mag", "magnitude", "magpsf", "flux", "psfflux", "fluxcal", "pdcsapflux", "value")
_ERRORS = ("{}err", "{}error", "e{}", "err{}", "d{}", "{}unc", "sigmapsf", "error", "err", "sigma")
_POINT = ("mjd_utc", "mag", "snr", "band")  # The standard columns that carry a point, in order.


@dataclass(frozen=True)
class _Curves:
    """A long table. Its value and error are read in the roles of `mag` and `snr`."""

    table: Table
    roles: Roles
    scratch: Path

    def source(self) -> Source:
        ids = self._ids(self.table.head, 0)
        is_estimate = len(ids) < self.table.rows
        rows = round(len(pc.unique(ids)) * self.table.rows / max(len(ids), 1))
        point = [name for role, name in self.roles.columns.items() if role in _POINT]
        described = {k: v for k, v in self.roles.described().items() if k not in _POINT}
        described["light_curve"] = ", ".join(point)
        return Source("light-curves", rows, self._chunks(), described, is_estimate)

    def _ids(self, batch: pa.Table, start: int) -> pa.ChunkedArray:
        if not self.roles.ids:  # The whole file is one light curve.
            return pa.chunked_array([pa.repeat(self.table.file.stem, len(batch))], pa.string())
        return id_text(batch, self.roles.ids, self.table.places(start))

    def _chunks(self) -> Iterator[Chunk]:
        """One id's rows may lie anywhere, so all of them go to disk before any is grouped."""
        yield from self._spill()
        points = pa.ipc.open_file(pa.memory_map(str(self.scratch))).read_all()
        ids = pc.unique(points["id"])
        codes = pc.index_in(points["id"], ids)
        for span in spans(len(ids), points.nbytes / max(len(ids), 1)):
            is_now = pc.and_(pc.greater_equal(codes, span.start), pc.less(codes, span.stop))
            if len(ids):
                yield self._grouped(points.filter(is_now), np.asarray(codes.filter(is_now)))

    def _spill(self) -> Iterator[Chunk]:
        head = standardise(self.table.head[:0], self.roles, self._ids(self.table.head[:0], 0), str)
        none, skipped, amended = head.catalogue.select(["id"]), [], [*self.table.remarks]
        with pa.ipc.new_file(self.scratch, head.catalogue.schema) as writer:
            for rows, batch in self.table.slices():
                place = self.table.places(rows.start)
                chunk = standardise(batch, self.roles, self._ids(batch, rows.start), place)
                points = chunk.catalogue.select(head.catalogue.column_names)
                is_whole = pc.and_(points["id"].is_valid(), points["mag"].is_valid())
                skipped += remarks(~np.asarray(is_whole), place, "A point with no id or no value")
                amended += chunk.amended
                writer.write(points.filter(is_whole))
        yield Chunk(none, skipped=skipped, amended=amended)

    def _grouped(self, points: pa.Table, codes: NDArray[np.int32]) -> Chunk:
        order = np.lexsort((floats(points["mjd_utc"]), codes))
        points = points.take(order).combine_chunks()
        _, firsts, counts = np.unique(codes[order], return_index=True, return_counts=True)
        members = [
            points[role].chunk(0) if role in points.column_names else pa.nulls(len(points), f.type)
            for role, f in zip(_POINT, LIGHT_CURVE.value_type, strict=True)
        ]
        values = pa.StructArray.from_arrays(members, fields=list(LIGHT_CURVE.value_type))
        curves = pa.ListArray.from_arrays(np.append(firsts, len(points)), values)
        others = points.drop_columns([role for role in _POINT if role in points.column_names])
        repeated = others.take(np.repeat(firsts, counts))
        varying = [
            name
            for name in others.column_names
            if name not in ("ra_deg", "dec_deg") and not others[name].equals(repeated[name])
        ]
        reason = "A column that varies along a light curve is left out"
        amended = [Remark(f"{self.table.file.name}, column {name}", reason) for name in varying]
        value = self.table.head.field(self.roles.columns["mag"])
        unit = "mag" if "mag" in key(value.name) else unit_of(value)
        field = with_unit(STANDARD_COLUMNS.field("light_curve"), unit)
        return Chunk(put(others.take(firsts).drop_columns(varying), field, curves), amended=amended)


def sources(pile: Pile) -> Iterator[Source]:
    for table in pile.tables():
        if roles := _roles(table, own_options(table, pile.options)):
            yield _Curves(pile.take_table(table), roles, pile.unpacker.scratch()).source()
        elif pile.options.format and table.file.named:
            raise InputError(f"{table.file.name}: Name the --time-column and the --value-column.")


def _roles(table: Table, options: ReadOptions) -> Roles | None:
    """Return roles if the table has times and values, and, unless told, its ids mostly repeat."""
    time = pick(table, options, "time_column", _TIMES)
    value = pick(table, options, "value_column", _VALUES)
    if not (time and value):
        return None
    roles = guess_roles(table, replace(options, time_column=time))
    if not (options.format or options.value_column):
        if not (roles.ids and _repeats(table, roles.ids[0])):
            return None
    elif not options.id_column:  # Each measurement may have an id of its own, too.
        names = [name for each in IDS if (name := find(table.names, [each]))]
        repeating = [name for name in names if _repeats(table, name)]
        roles = replace(roles, ids=repeating[:1] or roles.ids)
    columns = {k: v for k, v in roles.columns.items() if k not in ("mag", "snr") and v != value}
    error = find(table.names, [pattern.format(key(value)) for pattern in _ERRORS])
    band = columns.get("band") or find(table.names, ["fid"])
    point = {"mag": value, "snr": error, "band": band}
    require_numbers(table, *filter(None, (value, error)))
    return replace(roles, columns=columns | {k: v for k, v in point.items() if v})


def _repeats(table: Table, name: str) -> bool:
    return 0 < 1.5 * len(pc.unique(table.head[name])) <= len(table.head)
