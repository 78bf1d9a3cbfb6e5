"""Turn a stream of chunks into a batch, accounting for every input row."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from skyglean.sky.candidates import Chunk, Remark
from skyglean.sky.errors import InputError
from skyglean.sky.export.spreadsheet import write_csv
from skyglean.sky.stamps import Stamp
from skyglean.sky.store import columns
from skyglean.sky.store.batch import Manifest, Shard, remarks_path
from skyglean.sky.store.dataset import Store
from skyglean.sky.store.files import replacing

SHARD_BYTES = 64 * 2**20
FIRST_SHARD_STAMPS = 2048  # Each after it may hold twice as many, so that vetting can start soon.


def write_batch(chunks: Iterable[Chunk], folder: Path, earlier: Store | None = None) -> Manifest:
    """Store the candidates that the `earlier` batches lack."""
    folder.mkdir(parents=True, exist_ok=True)
    shards: list[Shard] = []
    channels: dict[str, None] = {}
    skipped: list[Remark] = []
    amended: list[Remark] = []
    already_present = 0

    for chunk in _shard_sized(chunks):
        skipped += chunk.skipped
        amended += chunk.amended
        fresh = _without_known(chunk, earlier) if earlier and len(chunk.catalogue) else chunk
        already_present += len(chunk.catalogue) - len(fresh.catalogue)
        if len(fresh.catalogue):
            shards.append(Shard(folder, len(shards), any(fresh.stamps)))
            shards[-1].write(fresh.catalogue, fresh.stamps)
            channels.update({name: None for s in fresh.stamps if s for name in s.channels})

    catalogues = [shard.catalogue for shard in shards]
    _refuse_repeated_ids(pa.chunked_array([c["id"] for c in catalogues], pa.string()))
    # Units that clash are refused now, while the batch can still be dropped.
    columns.common_schema(c.schema for c in ([earlier.catalogue] if earlier else []) + catalogues)
    _write_remarks(skipped, amended, folder)
    manifest = Manifest(
        shard_rows=[len(catalogue) for catalogue in catalogues],
        channels=list(channels),
        skipped=dict(Counter(remark.reason for remark in skipped)),
        amended=dict(Counter(remark.reason for remark in amended)),
        already_present=already_present,
        stamp_shards=[shard.number for shard in shards if shard.has_stamps],
    )
    manifest.save(folder)
    return manifest


def _shard_sized(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    waiting: list[Chunk] = []
    size, stamps, most_stamps = 0, 0, FIRST_SHARD_STAMPS
    for chunk in (piece for whole in chunks for piece in _split(whole)):
        waiting.append(chunk)
        size += chunk.catalogue.nbytes + sum(stamp.pixels.nbytes for stamp in chunk.stamps if stamp)
        stamps += len(chunk.stamps)
        if size >= SHARD_BYTES or stamps >= most_stamps:
            yield _merge(waiting)
            waiting, size, stamps, most_stamps = [], 0, 0, 2 * most_stamps
    if waiting:
        yield _merge(waiting)


def _split(chunk: Chunk) -> Iterator[Chunk]:
    if not chunk.stamps:
        yield chunk
    for start in range(0, len(chunk.stamps), FIRST_SHARD_STAMPS):
        rows = slice(start, start + FIRST_SHARD_STAMPS)
        remarks = () if start else (chunk.skipped, chunk.amended)
        yield Chunk(chunk.catalogue[rows], chunk.stamps[rows], *remarks)


def _merge(chunks: Sequence[Chunk]) -> Chunk:
    stamps = [stamp for c in chunks for stamp in c.stamps or [None] * len(c.catalogue)]
    return Chunk(
        columns.stack([chunk.catalogue for chunk in chunks]),
        stamps if any(stamps) else (),
        [remark for chunk in chunks for remark in chunk.skipped],
        [remark for chunk in chunks for remark in chunk.amended],
    )


def _without_known(chunk: Chunk, earlier: Store) -> Chunk:
    rows = earlier.rows_of(chunk.catalogue["id"])
    known = rows >= 0
    if not known.any():
        return chunk

    # Ids that start again each night name new candidates, and dropping those would lose them.
    again, stored = chunk.catalogue.filter(known), earlier.catalogue.take(rows[known])
    changed = _changed_rows(again, stored)
    if chunk.stamps:
        changed |= [
            _changed_pixels(stamp, earlier.stamp(row))
            for stamp, row in zip(compress(chunk.stamps, known), rows[known], strict=True)
        ]
    if changed.any():
        raise InputError(
            f"The dataset already has a different candidate with the id "
            f"{again['id'][changed.argmax()]}. If ids start again in each batch, "
            "give this one an id prefix (--id-prefix night2-)."
        )
    return Chunk(chunk.catalogue.filter(~known), list(compress(chunk.stamps, ~known)))


def _changed_rows(again: pa.Table, stored: pa.Table) -> np.ndarray:
    """Which rows disagree in a number that both give, beyond what saving as text may round."""
    changed = np.zeros(len(again), bool)
    for name in set(again.column_names) & set(stored.column_names):
        pair = [again[name], stored[name]]
        if all(columns.is_number(column.type) for column in pair):
            new, old = map(columns.floats, pair)
            changed |= ~(np.isclose(new, old, rtol=1e-7, atol=0) | np.isnan(new) | np.isnan(old))
    return changed


def _changed_pixels(again: Stamp | None, stored: Stamp | None) -> bool:
    return bool(again and stored and not np.array_equal(again.pixels, stored.pixels, True))


def _refuse_repeated_ids(ids: pa.ChunkedArray) -> None:
    counts = pc.value_counts(ids)
    repeated = counts.filter(pc.greater(counts.field("counts"), 1))
    if len(repeated):
        raise InputError(
            f"The id {repeated[0]['values']} is given to {repeated[0]['counts']} candidates. "
            "Choose another id column, or import the files one by one, each with an id prefix."
        )


def _write_remarks(skipped: list[Remark], amended: list[Remark], folder: Path) -> None:
    remarks = skipped + amended
    table = {
        "place": [remark.place for remark in remarks],
        "outcome": ["left out"] * len(skipped) + ["kept"] * len(amended),
        "reason": [remark.reason for remark in remarks],
    }
    with replacing(remarks_path(folder)) as stream:
        write_csv(pa.table(table), stream)
