"""Deal candidates to browser tabs, so that none is skipped and none is seen twice.

There is no position to keep. Each deal takes the best candidates of the newest ranking that
nobody has answered and no other tab holds, so a ranking can change at any moment.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice

from django.db import transaction
from django.utils import timezone

from skyglean.ml.rankers.base import Reason
from skyglean.webapp.datasets.cuts import cut_mask
from skyglean.webapp.hunts.models import Hold, Hunt, Label, Ranking

LEASE = timedelta(minutes=3)  # Browsers let a hidden tab run only once a minute.
BLOCK = 200


@dataclass(frozen=True)
class Offer:
    row: int
    reason: Reason
    rank: int | None = None


@dataclass(frozen=True)
class Hand:
    kept: list[int]  # Those of the rows asked for that are still this tab's to answer.
    offers: list[Offer]
    ranking: Ranking | None
    held_elsewhere: int


@transaction.atomic
def deal(hunt: Hunt, tab: str, *, keep: Sequence[int], want: int) -> Hand:
    """Leave the tab holding `keep` and the next `want` candidates, and nothing else."""
    hunt.lock()
    now = timezone.now()
    hunt.holds.filter(renewed_at__lt=now - LEASE).delete()
    elsewhere = set(hunt.holds.exclude(tab=tab).values_list("row", flat=True))

    unanswered = _unanswered(hunt, [*keep, *elsewhere])
    kept = [row for row in dict.fromkeys(keep) if row in unanswered and row not in elsewhere]
    ranking = hunt.latest_ranking()
    offers = list(islice(_offers(hunt, ranking, elsewhere | set(kept)), want))

    holding = {*kept, *(offer.row for offer in offers)}
    own = hunt.holds.filter(tab=tab)
    # A tab that only asks for news should cost no write.
    if set(own.filter(renewed_at__gt=now - LEASE / 4).values_list("row", flat=True)) != holding:
        own.delete()
        Hold.objects.bulk_create(Hold(hunt=hunt, row=r, tab=tab, renewed_at=now) for r in holding)
    return Hand(kept, offers, ranking, len(elsewhere & unanswered))


def _offers(hunt: Hunt, ranking: Ranking | None, taken: set[int]) -> Iterator[Offer]:
    restored = hunt.verdicts.restored().order_by("label").rows()
    yield from (Offer(row, Reason.RESTORED) for row in restored if row not in taken)
    if ranking is None:
        return

    taken = taken | set(restored)
    for start in range(0, len(ranking.leaders), BLOCK):
        leaders = ranking.leaders.slice(start, BLOCK).to_pydict()
        free = _unanswered(hunt, leaders["row"]) - taken
        for place, (row, reason) in enumerate(zip(leaders["row"], leaders["reason"], strict=True)):
            if row in free:
                yield Offer(row, Reason[reason], start + place + 1)


def _unanswered(hunt: Hunt, rows: Sequence[int]) -> set[int]:
    """Those of the rows that belong in the queue. A label in this hunt overrules a cut."""
    cut = cut_mask(hunt.dataset)
    kinds = dict(hunt.verdicts.filter(row__in=rows).values_list("row", "kind"))
    return {
        row
        for row in rows
        if (kinds[row] == Label.Kind.RESTORE if row in kinds else row < len(cut) and not cut[row])
    }
