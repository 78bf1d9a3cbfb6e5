"""What a queue has to offer, and in what order."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from skyglean.ml.rankers.base import Reason
from skyglean.webapp.archive.doubts import doubtful_rejects, looked_at_again
from skyglean.webapp.datasets.cuts import cut_mask
from skyglean.webapp.hunts.models import Hunt, Label, Ranking
from skyglean.webapp.hunts.standing import settled_mask

BLOCK = 200


@dataclass(frozen=True)
class Offer:
    row: int
    reason: str  # As a label stores it,
    because: str  # and as the page words it.
    rank: int | None = None


class Lineup(ABC):
    hunt: Hunt

    @abstractmethod
    def offers(self) -> Iterator[Offer]:
        """The candidates that still need an answer, best first."""

    @abstractmethod
    def still_open(self, rows: Sequence[int]) -> set[int]:
        """Those of the rows that still need an answer."""


class Ranked(Lineup):
    """Restored candidates, then the leaders of a ranking."""

    def __init__(self, hunt: Hunt, ranking: Ranking | None) -> None:
        self.hunt, self._ranking = hunt, ranking
        self._settled = settled_mask(hunt)

    def offers(self) -> Iterator[Offer]:
        restored = self.hunt.verdicts.restored().order_by("label").rows()
        yield from (Offer(row, Reason.RESTORED.name, Reason.RESTORED) for row in restored)
        if self._ranking is None:
            return
        for start in range(0, len(self._ranking.leaders), BLOCK):
            rows, reasons = self._ranking.leaders.slice(start, BLOCK).to_pydict().values()
            free = self.still_open(rows).difference(restored)
            for rank, (row, reason) in enumerate(zip(rows, reasons, strict=True), start + 1):
                if row in free:
                    yield Offer(row, reason, Reason[reason], rank)

    def still_open(self, rows: Sequence[int]) -> set[int]:
        known = [row for row in rows if row < len(self._settled)]
        kinds = dict(self.hunt.verdicts.filter(row__in=known).values_list("row", "kind"))
        return {
            row
            for row in known
            if (kinds[row] == Label.Kind.RESTORE if row in kinds else not self._settled[row])
        }


class SecondLook(Lineup):
    """The archive, most doubtful first. Each reject is offered once."""

    def __init__(self, hunt: Hunt) -> None:
        self.hunt = hunt
        self._doubts = doubtful_rejects(hunt)

    def offers(self) -> Iterator[Offer]:
        free = self.still_open(list(self._doubts))
        for rank, row in enumerate((row for row in self._doubts if row in free), 1):
            yield Offer(row, Label.SECOND_LOOK, self._doubts[row], rank)

    def still_open(self, rows: Sequence[int]) -> set[int]:
        cut = cut_mask(self.hunt.dataset)
        known = [row for row in rows if row < len(cut)]
        decided = self.hunt.verdicts.decided().filter(row__in=known)
        scores = dict(decided.values_list("row", "score"))
        rejected = {row for row in known if (scores[row] == 0 if row in scores else cut[row])}
        return rejected.difference(looked_at_again(self.hunt))
