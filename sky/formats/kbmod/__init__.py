"""KBMOD's shift-and-stack results: trajectories, with their coadds, epochs and fluxes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from skyglean.sky.candidates import LIGHT_CURVE, Chunk, Remark
from skyglean.sky.formats.catalogues import Part, own_options, parts
from skyglean.sky.formats.damage import Unreadable
from skyglean.sky.formats.files import Kind
from skyglean.sky.formats.kbmod.companions import Column, cells, take_companions
from skyglean.sky.formats.kbmod.geometry import Search, motion
from skyglean.sky.formats.roles import Roles, id_columns
from skyglean.sky.formats.source import Pile, Source
from skyglean.sky.formats.tables.table import Table
from skyglean.sky.formats.wcs import tangent_cards
from skyglean.sky.orbits.sphere import Floats
from skyglean.sky.stamps import COADD_PREFIX, EPOCH_PREFIX, Stamp
from skyglean.sky.store.columns import floats

Cells = Mapping[str, Sequence[NDArray[Any] | None]]  # For each array column, a cell for each row.

_REQUIRED = {"x", "y", "vx", "vy", "likelihood"}
_PER_EPOCH = {
    *("img_ra", "img_dec", "global_ra", "global_dec"),
    *("psi_curve", "phi_curve", "flux_curve", "obs_valid"),
}
_DEFAULT_SIDE = 21
_SIDE_FILE_BYTES = 2**17  # A guess at one result's epochs, to size the chunks.


def sources(pile: Pile) -> Iterator[Source]:
    wcs = pile.take_path(pile.options.wcs) if pile.options.wcs else None
    for table in pile.tables():
        if not set(table.names) >= _REQUIRED:
            continue
        companions = take_companions(pile, pile.take_table(table))
        search = Search.describe({**table.meta, **companions.meta}, wcs, pile.options)
        roles = Roles(id_columns(table, own_options(table, pile.options)), {"snr": "likelihood"})
        results = _Results(table, companions.columns, search, pile.options.zero_point)
        yield Source("kbmod", table.rows, results.chunks(roles), roles.described())
    for file in pile.take(pile.find(Kind.FITS, where=lambda f: b"NUMRES  =" in f.start(2880))):
        pile.skipped.append(Remark(file.name, "A KBMOD side file is read only with its table"))


@dataclass(frozen=True)
class _Results:
    table: Table
    companions: Mapping[str, Column]
    search: Search
    zero_point: float | None

    def chunks(self, roles: Roles) -> Iterator[Chunk]:
        arrays = [each.name for each in self.table.head.schema if pa.types.is_nested(each.type)]
        for part in parts(self.table, roles, _SIDE_FILE_BYTES if self.companions else 0, arrays):
            if len(part.batch):
                ids = part.chunk.catalogue["id"].to_pylist()
                ids = part.batch["uuid"].to_pylist() if "uuid" in self.table.names else ids
                found = {name: column(part.rows, ids) for name, column in self.companions.items()}
                yield self._chunk(part, found | {name: cells(part.batch[name]) for name in arrays})

    def _chunk(self, part: Part, found: Cells) -> Chunk:
        for name in found.keys() & _PER_EPOCH:
            lengths = {row: len(cell) for row, cell in enumerate(found[name]) if cell is not None}
            if len(set(lengths.values())) > 1:
                place = part.place(min(lengths, key=lengths.__getitem__))
                raise Unreadable(place, f"Its {name} has fewer epochs than other rows")
        sky = self._sky(part, found)
        curves = _curves(found, self.search.times)
        columns: dict[str, object] = {**sky, **({"light_curve": curves} if curves else {})}
        if self.zero_point is not None and "flux" in self.table.names:
            flux = floats(part.batch["flux"])
            columns["mag"] = self.zero_point - 2.5 * np.log10(np.where(flux > 0, flux, np.nan))
        part = part.with_columns(**columns)
        is_lost = np.isnan(sky.get("ra_deg", np.full(len(part.batch), np.nan)))
        part = part.noting(is_lost, "No position on the sky without --wcs")
        for name in filter(self.companions.__contains__, found):
            part = part.noting(
                np.array([cell is None for cell in found[name]]),
                f"Its side file has no {name} for it",
            )
        stamps = [self._stamp(found, row, part.place(row)) for row in range(len(part.batch))]
        if self.search.grid and "ra_deg" in sky:
            steps = self.search.grid.steps_deg(floats(part.batch["x"]), floats(part.batch["y"]))
            for row, stamp in enumerate(stamps):
                if stamp and not is_lost[row] and np.isfinite(steps[row]).all():
                    centre, side = (sky["ra_deg"][row], sky["dec_deg"][row]), stamp.pixels.shape[-1]
                    stamps[row] = replace(stamp, wcs=tangent_cards(centre, side // 2, steps[row]))
        return part.with_stamps(stamps)

    def _sky(self, part: Part, found: Cells) -> dict[str, Floats]:
        """Prefer the positions as observed, then those in the search frame, then the WCS."""
        search, days = self.search, self.search.days
        track = observed = _track(found, "img")
        track = track or _track(found, "global")
        if track is None:
            track = search.track(*(floats(part.batch[name]) for name in ("x", "y", "vx", "vy")))
        elif track[0].shape[1] != len(search.times):
            track, days = (track[0][:, :1], track[1][:, :1]), np.zeros(1)
        if track and search.reflex and not observed:
            if np.isnan(search.start):
                reason = "A reflex-corrected search needs its times; give --start-mjd"
                raise Unreadable(self.table.file.name, reason)
            track = search.reflex.observed(*track, search.start + days)
        columns = motion(*track, days, search.start) if track else {}
        columns.setdefault("mjd_utc", np.full(len(part.batch), search.start))
        return {name: values for name, values in columns.items() if np.isfinite(values).any()}

    def _stamp(self, found: Cells, row: int, place: str) -> Stamp | None:
        given = {name: cell for name in found if (cell := found[name][row]) is not None}
        coadds = {name: cell for name, cell in given.items() if name.startswith(COADD_PREFIX)}
        if not coadds and "stamp" in given:  # Beside named coadds, it only repeats one of them.
            coadds = {f"{COADD_PREFIX}stamp": given["stamp"]}
        epochs = given.get("all_stamps", np.empty(0))
        if not coadds and not len(epochs):
            return None
        count = len(self.search.times) or len(given.get("psi_curve", ()))
        area = len(next(iter(coadds.values()))) if coadds else count and len(epochs) // count
        declared = self.table.meta.get("image_column_shapes", {}).get("all_stamps", [_DEFAULT_SIDE])
        side = math.isqrt(area) or declared[-1]
        if any(len(cell) != side**2 for cell in coadds.values()) or len(epochs) % side**2:
            raise Unreadable(place, "Its stamps are not squares of one size")
        epochs = epochs.reshape(-1, side**2)
        if len(epochs) == len(self.search.times):
            epochs = epochs[np.argsort(self.search.times, kind="stable")]
        pixels = np.vstack([*coadds.values(), epochs], dtype=np.float32).reshape(-1, side, side)
        return Stamp(pixels, (*coadds, *(f"{EPOCH_PREFIX}{n + 1}" for n in range(len(epochs)))))


def _matrix(found: Cells, name: str) -> Floats | None:
    """Return a column of curves as (row, epoch), or None if there is none."""
    width = max((len(cell) for cell in found.get(name, ()) if cell is not None), default=0)
    blank = np.full(width, np.nan)
    return np.array([blank if cell is None else cell for cell in found[name]]) if width else None


def _track(found: Cells, frame: str) -> tuple[Floats, Floats] | None:
    """KBMOD writes zeros for positions that it did not work out."""
    ra, dec = _matrix(found, f"{frame}_ra"), _matrix(found, f"{frame}_dec")
    if ra is None or dec is None:
        return None
    ra = np.where((ra == 0) & (dec == 0), np.nan, ra)
    return (ra, np.where(np.isnan(ra), np.nan, dec)) if np.isfinite(ra).any() else None


def _curves(found: Cells, times: Floats) -> pa.Array | None:
    """Return flux ψ/φ and error 1/√φ for every epoch, null where the search left it out."""
    psi, phi, flux = (_matrix(found, f"{name}_curve") for name in ("psi", "phi", "flux"))
    if psi is not None and phi is not None:
        phi = np.where(phi > 0, phi, np.nan)
        flux, error = psi / phi, phi**-0.5
    elif flux is not None:
        error = np.full_like(flux, np.nan)
    else:
        return None
    rows, epochs = flux.shape
    is_valid = _matrix(found, "obs_valid")
    if "valid_epochs" in found:
        listed = [() if cell is None else cell for cell in found["valid_epochs"]]
        is_valid = np.array([np.isin(range(epochs), cell) for cell in listed])
    if is_valid is not None:
        flux, error = np.where(is_valid, [flux, error], np.nan)
    times = times if len(times) == epochs else np.full(epochs, np.nan)
    order = np.argsort(times, kind="stable")
    members = [np.tile(times[order], rows), flux[:, order].ravel(), error[:, order].ravel()]
    points = pa.StructArray.from_arrays(
        [*(pa.array(each, from_pandas=True) for each in members), pa.nulls(flux.size, pa.string())],
        fields=list(LIGHT_CURVE.value_type),
    )
    return pa.ListArray.from_arrays(np.arange(rows + 1) * epochs, points)
