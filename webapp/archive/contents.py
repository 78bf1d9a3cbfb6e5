"""What a hunt's archive holds: its own rejections, and the cuts on its dataset."""

from dataclasses import dataclass

import numpy as np
from django.db import transaction
from django.utils import timezone
from numpy.typing import NDArray

from skyglean.webapp.datasets.cuts import standing_cuts
from skyglean.webapp.datasets.models import Cut
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.hunts.rankings import request_rankings


@dataclass(frozen=True)
class Shelf:
    """The candidates that were set aside in one way."""

    rows: NDArray[np.int64]
    cut: Cut | None = None  # None for those that people rejected in this hunt.

    @property
    def key(self) -> str:
        return self.cut.pk if self.cut else "people"

    @property
    def title(self) -> str:
        if self.cut is None:
            return "Rejected by people in this hunt"
        return f"Cut by {self.cut}"

    @property
    def scores(self) -> NDArray[np.float64]:
        """What each row scored in the cut that rejected it, or NaN."""
        if self.cut is None:
            return np.full(len(self.rows), np.nan)
        places = self.cut.table["row"].to_numpy().searchsorted(self.rows)
        return self.cut.table["score"].to_numpy()[places]


def shelves(hunt: Hunt) -> list[Shelf]:
    """People's rejections, newest first, then each cut less what this hunt has labelled."""
    by_people = np.array(hunt.verdicts.rejected().order_by("-label").rows(), np.int64)
    labelled = hunt.verdicts.decided().rows()
    by_cuts = [
        Shelf(np.setdiff1d(cut.table["row"].to_numpy(), labelled, assume_unique=True), cut)
        for cut in standing_cuts(hunt.dataset)
    ]
    return [Shelf(by_people), *by_cuts]


@transaction.atomic
def undo_cut(cut: Cut) -> None:
    """Return a cut's candidates to every hunt's queue. The record of the cut stays."""
    cut.dataset.lock()
    cut.undone_at = timezone.now()
    cut.save(update_fields=["undone_at"])
    request_rankings(cut.dataset)
