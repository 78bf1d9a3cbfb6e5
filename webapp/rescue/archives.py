"""The rejects that a rescue searches: every cut and every hunt's own, in one dataset or more."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
from numpy.typing import NDArray

from skyglean.sky.orbits.detections import Detections
from skyglean.webapp.datasets.cuts import cut_mask, why_cut
from skyglean.webapp.datasets.implants import implant_mask
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.hunts.models import Hunt, Verdict
from skyglean.webapp.rescue.models import Detection
from skyglean.webapp.rescue.values import detections_in


@dataclass(frozen=True)
class Rejects:
    detections: Detections
    datasets: Sequence[Dataset]
    starts: NDArray[np.int64]  # Where each dataset's rejects begin.
    rows: NDArray[np.int64]

    def candidate(self, index: int) -> tuple[Dataset, int]:
        return self.datasets[bisect(self.starts, index) - 1], int(self.rows[index])


def gather(hunt: Hunt, others: Sequence[Dataset]) -> Rejects:
    datasets = [hunt.dataset, *others]
    rows = [_rejected_rows(hunt, dataset) for dataset in datasets]
    parts = [
        detections_in(dataset.store, some) for dataset, some in zip(datasets, rows, strict=True)
    ]
    starts = np.cumsum([0, *map(len, rows[:-1])])
    return Rejects(reduce(add, parts), datasets, starts, np.concatenate(rows))


def rows_in_tracks(hunt: Hunt, dataset: Dataset) -> list[int]:
    tracked = Detection.objects.filter(track__hunt=hunt, dataset=dataset)
    return [row for row in tracked.values_list("row", flat=True) if row is not None]


def why_rejected(dataset: Dataset, row: int) -> list[str]:
    reasons = why_cut(dataset, row)
    by_people = Verdict.objects.filter(hunt__dataset=dataset, row=row).rejected()
    return reasons + [f"Rejected by {v.label.action.user} in “{v.hunt}”" for v in by_people]


def _rejected_rows(hunt: Hunt, dataset: Dataset) -> NDArray[np.int64]:
    rejected = cut_mask(dataset).copy()
    rejected[Verdict.objects.filter(hunt__dataset=dataset).rejected().rows()] = True
    rejected[rows_in_tracks(hunt, dataset)] = False
    return np.flatnonzero(rejected & ~implant_mask(dataset))
