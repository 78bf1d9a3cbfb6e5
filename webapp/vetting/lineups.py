"""What a queue has to offer one person, and in what order."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count

import numpy as np
from django.contrib.auth.models import User
from django.db.models import QuerySet

from skyglean.ml.rankers.base import Reason
from skyglean.webapp.archive.doubts import doubtful_rejects, looked_at_again
from skyglean.webapp.datasets.cuts import cut_mask
from skyglean.webapp.datasets.implants import draws
from skyglean.webapp.hunts.audits import waiting_audits
from skyglean.webapp.hunts.labels import history
from skyglean.webapp.hunts.models import Hunt, Label, Ranking, Verdict, VerdictQuerySet
from skyglean.webapp.hunts.standing import settled_mask
from skyglean.webapp.hunts.verdicts import luck

BLOCK = 200
DECOYS = 2  # For each blind check, this many ordinary candidates are shown without reasons too.


@dataclass(frozen=True)
class Offer:
    row: int
    reason: str  # As a label stores it,
    because: str = ""  # and as the page words it. Empty for one that is shown blind.
    rank: int | None = None


class Lineup(ABC):
    def __init__(self, hunt: Hunt, user: User, ranking: Ranking | None) -> None:
        self.hunt, self.user, self.ranking = hunt, user, ranking

    @abstractmethod
    def offers(self, taken: set[int], ahead: int) -> Iterator[Offer]:
        """Candidates not `taken` that need an answer, to follow the `ahead` that a tab keeps."""

    @abstractmethod
    def still_open(self, rows: Sequence[int]) -> set[int]:
        """Those of the rows that still need this person's answer."""


class Ranked(Lineup):
    """Restored candidates, then a ranking's leaders with the blind checks mixed in."""

    def __init__(self, hunt: Hunt, user: User, ranking: Ranking | None) -> None:
        super().__init__(hunt, user, ranking)
        self._settled = settled_mask(hunt)
        self._audits = list(waiting_audits(hunt).values_list("row", flat=True))

    def offers(self, taken: set[int], ahead: int) -> Iterator[Offer]:
        hunt = self.hunt
        restored = [
            row for row in hunt.verdicts.restored().order_by("label").rows() if row not in taken
        ]
        yield from (Offer(row, Reason.RESTORED.name, Reason.RESTORED) for row in restored)

        taken = taken.union(restored)
        seconds = self._wanting_second_opinions().values_list("row", flat=True)[
            : BLOCK + len(taken)
        ]
        waiting: dict[str, Iterable[int]] = {
            Label.AUDIT: self._audits,
            Label.IMPLANT: self._implants(),
            Label.OVERLAP: seconds,
        }
        checks = {reason: _blind(reason, rows, taken) for reason, rows in waiting.items()}
        # Second opinions get twice their share, so that somebody who joins late catches up.
        thresholds = np.cumsum([hunt.audit_share, hunt.implant_share, 2 * hunt.overlap_share])
        leaders = self._leaders(taken.union(self._audits))
        # What the hunt's nth view is does not change with the ranking.
        for view in count(hunt.label_count + ahead):
            due = [*checks.values(), leaders][thresholds.searchsorted(luck(hunt, "view", view))]
            offer = next(chain(due, leaders, *checks.values()), None)
            if offer is None:
                return
            yield offer

    def still_open(self, rows: Sequence[int]) -> set[int]:
        seconds = self._wanting_second_opinions().filter(row__in=rows).values_list("row", flat=True)
        return self._unanswered(rows).union(seconds)

    def _leaders(self, taken: set[int]) -> Iterator[Offer]:
        if self.ranking is None or self.ranking.restriction != self.hunt.restriction:
            return
        hunt, leaders = self.hunt, self.ranking.leaders
        decoy_share = DECOYS * (hunt.audit_share + hunt.implant_share + hunt.overlap_share)
        for start in range(0, len(leaders), BLOCK):
            rows, reasons = leaders.slice(start, BLOCK).to_pydict().values()
            free = self._unanswered(rows) - taken
            for rank, (row, reason) in enumerate(zip(rows, reasons, strict=True), start + 1):
                if row in free:
                    offer = Offer(row, reason, Reason[reason], rank)
                    is_decoy = luck(hunt, "decoy", row) < decoy_share
                    yield replace(offer, because="", rank=None) if is_decoy else offer

    def _implants(self) -> Iterator[int]:
        """In the order of their draws, so that those seen so far are always a fair sample."""
        if self.hunt.implant_share:
            by_row = draws(self.hunt.dataset)
            rows = np.flatnonzero(np.isfinite(by_row) & ~self._settled)
            rows = rows[np.argsort(by_row[rows], kind="stable")]
            yield from rows[~np.isin(rows, self.hunt.verdicts.rows())].tolist()

    def _wanting_second_opinions(self) -> QuerySet[Verdict]:
        chosen = self.hunt.verdicts.filter(overlap_luck__lt=self.hunt.overlap_share)
        return chosen.exclude(label__action__user=self.user).order_by("label")

    def _unanswered(self, rows: Sequence[int]) -> set[int]:
        known = [row for row in rows if row < len(self._settled)]
        kinds = dict(self.hunt.verdicts.filter(row__in=known).values_list("row", "kind"))
        fresh = {row for row in known if not self._settled[row] or row in self._audits}
        return (fresh - set(kinds)) | {row for row in kinds if kinds[row] == Label.Kind.RESTORE}


def _blind(reason: str, rows: Iterable[int], taken: set[int]) -> Iterator[Offer]:
    yield from (Offer(row, reason) for row in rows if row not in taken)


class SecondLook(Lineup):
    """The archive, most doubtful first. Each reject is offered once."""

    def __init__(self, hunt: Hunt, user: User, ranking: Ranking | None) -> None:
        super().__init__(hunt, user, ranking)
        self._doubts = doubtful_rejects(hunt)

    def offers(self, taken: set[int], ahead: int) -> Iterator[Offer]:
        free = self.still_open(list(self._doubts)) - taken
        for rank, row in enumerate((row for row in self._doubts if row in free), 1):
            yield Offer(row, Label.SECOND_LOOK, self._doubts[row], rank)

    def still_open(self, rows: Sequence[int]) -> set[int]:
        cut = cut_mask(self.hunt.dataset)
        known = [row for row in rows if row < len(cut)]
        decided = self.hunt.verdicts.decided().filter(row__in=known)
        scores = dict(decided.values_list("row", "score"))
        rejected = {row for row in known if (scores[row] == 0 if row in scores else cut[row])}
        return rejected.difference(looked_at_again(self.hunt))


class Disputes(Lineup):
    """Candidates on which people disagree, with what each said. A skip leaves one to others."""

    def offers(self, taken: set[int], ahead: int) -> Iterator[Offer]:
        for row in (row for row in self._disputed().rows() if row not in taken):
            answers = history(self.hunt, row).filter(kind=Label.Kind.ANSWER, action__undone_by=None)
            said = {label.action.user: label.answer for label in answers.reverse()}
            yield Offer(row, Label.SETTLEMENT, ", ".join(f"{u} said {a}" for u, a in said.items()))

    def still_open(self, rows: Sequence[int]) -> set[int]:
        return set(self._disputed().filter(row__in=rows).rows())

    def _disputed(self) -> VerdictQuerySet:
        own = self.hunt.standing_labels().filter(action__user=self.user)
        passed = own.filter(kind=Label.Kind.SKIP, reason=Label.SETTLEMENT).values("row")
        return self.hunt.verdicts.filter(is_disputed=True).exclude(row__in=passed).order_by("label")


LINEUPS: dict[str, type[Lineup]] = {
    "ranked": Ranked,
    "second-look": SecondLook,
    "disputes": Disputes,
}
