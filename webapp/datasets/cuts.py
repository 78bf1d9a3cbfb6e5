"""Rejections that hold for a whole dataset: one SQL row and one array, however many they are."""

import functools
from pathlib import Path

import numpy as np
import pyarrow as pa
from django.contrib.auth.models import User
from numpy.typing import NDArray

from skyglean.sky.store.files import read_arrow, write_arrow
from skyglean.webapp.datasets.models import Cut, Dataset


def make_cut(
    dataset: Dataset,
    user: User,
    kind: Cut.Kind,
    reason: str,
    rows: NDArray[np.int64],
    scores: NDArray[np.floating],
) -> Cut:
    cut = Cut(dataset=dataset, user=user, kind=kind, reason=reason, count=len(rows))
    order = np.argsort(rows)
    table = pa.table({"row": rows[order], "score": pa.array(scores[order], from_pandas=True)})
    write_arrow(table, cut.path)
    cut.save()
    return cut


def standing_cuts(dataset: Dataset) -> list[Cut]:
    return list(dataset.cuts.filter(undone_at=None))


def cut_mask(dataset: Dataset) -> NDArray[np.bool_]:
    """True for each row that a standing cut rejects. The array is shared and read-only."""
    return row_mask(tuple(cut.path for cut in standing_cuts(dataset)), len(dataset.store))


def why_cut(dataset: Dataset, row: int) -> list[str]:
    """A line for each standing cut that rejects a row, with the row's score."""
    reasons = []
    for cut in standing_cuts(dataset):
        rows = cut.table["row"].to_numpy()
        place = int(rows.searchsorted(row))
        if place < len(rows) and rows[place] == row:
            score = cut.table["score"][place].as_py()
            reasons.append(f"Cut by {cut}" + ("" if score is None else f" (it has {score:.3g})"))
    return reasons


@functools.lru_cache(maxsize=16)
def row_mask(paths: tuple[Path, ...], size: int) -> NDArray[np.bool_]:
    """True for each `row` in any of these tables."""
    mask = np.zeros(size, bool)
    for path in paths:
        rows = read_arrow(path)["row"].to_numpy()
        mask[rows[rows < size]] = True  # A batch may have landed since `size` was read.
    mask.flags.writeable = False
    return mask
