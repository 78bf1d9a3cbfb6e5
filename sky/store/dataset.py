"""Read a dataset's candidates by row number."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from skyglean.sky.errors import InputError
from skyglean.sky.stamps import Stamp
from skyglean.sky.store import columns
from skyglean.sky.store.batch import Manifest, Shard

FEW_IDS = 100  # Up to this many are looked up one by one, with no pass over the catalogue.


class Store:
    """Batches read as one. Rows count on from batch to batch, so a row's number never changes.

    `limits` says, for each batch, how many of its shards count; None is all of them.
    """

    def __init__(self, folders: Sequence[Path], limits: Sequence[int | None] = ()) -> None:
        self.folders, self.limits = tuple(folders), tuple(limits or [None] * len(folders))
        manifests = [Manifest.load(folder) for folder in folders]
        self.channels = tuple(dict.fromkeys(name for m in manifests for name in m.channels))
        self.shards: list[Shard] = []
        self.sizes: list[int] = []
        for folder, manifest, limit in zip(folders, manifests, self.limits, strict=True):
            sizes, stamped = manifest.shard_rows[:limit], set(manifest.stamp_shards)
            self.shards += [Shard(folder, n, n in stamped) for n in range(len(sizes))]
            self.sizes += sizes
        self.starts = np.cumsum([0, *self.sizes])

    def __add__(self, other: "Store") -> "Store":
        return Store(self.folders + other.folders, self.limits + other.limits)

    def __len__(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def catalogue(self) -> pa.Table:
        return columns.stack([shard.catalogue for shard in self.shards])

    def ids(self, rows: Iterable[int]) -> list[str]:
        return columns.take(self.catalogue.select(["id"]), rows)["id"].to_pylist()

    def rows_of(self, ids: Sequence[str] | pa.ChunkedArray) -> NDArray[np.int64]:
        """The row of each id, or -1 where the dataset lacks it."""
        if isinstance(ids, Sequence) and len(ids) <= FEW_IDS:
            return np.array([self._row_of(each) for each in ids], np.int64)
        wanted = ids if isinstance(ids, pa.ChunkedArray) else pa.array(ids, pa.string())
        # Hash the ids asked for, which are usually far fewer than the dataset's.
        known = self.catalogue["id"]
        rows = np.flatnonzero(pc.is_in(known, wanted).to_numpy())
        places = pc.index_in(wanted, known.take(rows)).fill_null(-1)
        return np.append(rows, -1)[np.asarray(places)]

    def require_rows(self, ids: Sequence[str]) -> NDArray[np.int64]:
        rows = self.rows_of(ids)
        if (rows < 0).any():
            raise InputError(f"No candidate has the id {ids[int(rows.argmin())]}.")
        return rows

    def numbers(self, column: str) -> NDArray[np.float64]:
        return columns.numbers(self.catalogue, column)

    def check_numeric(self, names: Iterable[str]) -> None:
        numeric = [field.name for field in self.catalogue.schema if columns.is_number(field.type)]
        if missing := set(names) - set(numeric):
            raise InputError(
                f"There is no column of numbers called {min(missing)}. "
                f"Choose from {', '.join(numeric)}."
            )

    def rows_in(self, shard_number: int) -> NDArray[np.int64]:
        return np.arange(*self.starts[shard_number : shard_number + 2])

    def stamp(self, row: int) -> Stamp | None:
        number = int(self.starts.searchsorted(row, side="right")) - 1
        return self.shards[number].stamp(int(row - self.starts[number]))

    def features(self, name: str) -> NDArray[np.float32]:
        """A feature set, of shape (row, component), read whole."""
        whole = np.empty((len(self), self.shards[0].features(name).shape[1]), np.float32)
        for shard, part in zip(self.shards, np.split(whole, self.starts[1:-1]), strict=True):
            part[:] = shard.read_features(name)
        return whole

    def write_features(self, name: str, features: NDArray[np.float32]) -> None:
        for shard, part in zip(self.shards, np.split(features, self.starts[1:-1]), strict=True):
            shard.write_features(name, part)

    def vectors(self, names: Sequence[str], rows: ArrayLike) -> NDArray[np.float32]:
        """Some rows of several feature sets, side by side."""
        parts, order = [], []
        for shard, places, indices in self.locate(np.asarray(rows)):
            parts.append(np.hstack([shard.features(name)[indices] for name in names]))
            order.append(places)
        return np.concatenate(parts)[np.argsort(np.concatenate(order))]

    def locate(
        self, rows: NDArray[np.int64]
    ) -> Iterator[tuple[Shard, NDArray[np.int64], NDArray[np.int64]]]:
        """Each shard that holds some of the rows, their places in `rows`, and theirs in it."""
        order = np.argsort(rows, kind="stable")
        groups = np.split(order, rows[order].searchsorted(self.starts[1:-1]))
        for shard, start, places in zip(self.shards, self.starts, groups, strict=False):
            if len(places):
                yield shard, places, rows[places] - start

    def ids_containing(self, text: str) -> NDArray[np.bool_]:
        """In any letter case."""
        wanted = pc.utf8_lower(text).as_py()
        return pc.match_substring(self._lowered_ids, wanted).to_numpy()

    @cached_property
    def _lowered_ids(self) -> pa.ChunkedArray:
        return pc.utf8_lower(self.catalogue["id"])

    @cached_property
    def _rows_by_id(self) -> NDArray[np.uint64]:
        return pc.sort_indices(self.catalogue["id"]).to_numpy()

    def _row_of(self, wanted: str) -> int:
        known, rows = self.catalogue["id"], self._rows_by_id
        place = bisect_left(rows, wanted, key=lambda row: known[row].as_py())
        is_known = place < len(rows) and known[rows[place]].as_py() == wanted
        return int(rows[place]) if is_known else -1
