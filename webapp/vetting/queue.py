"""Deal candidates to browser tabs, so that none is skipped and none is seen twice.

There is no position to keep. Each deal takes the best candidates of the lineup that
nobody has answered and no other tab holds, so a ranking can change at any moment.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice

from django.db import transaction
from django.utils import timezone

from skyglean.webapp.hunts.models import Hold
from skyglean.webapp.vetting.lineups import Lineup, Offer

LEASE = timedelta(minutes=3)  # Browsers let a hidden tab run only once a minute.


@dataclass(frozen=True)
class Hand:
    kept: list[int]  # Those of the rows asked for that are still this tab's to answer.
    offers: list[Offer]
    held_elsewhere: int


@transaction.atomic
def deal(lineup: Lineup, tab: str, *, keep: Sequence[int], want: int) -> Hand:
    """Leave the tab holding `keep` and the next `want` candidates, and nothing else."""
    hunt = lineup.hunt
    hunt.lock()
    now = timezone.now()
    hunt.holds.filter(renewed_at__lt=now - LEASE).delete()
    elsewhere = set(hunt.holds.exclude(tab=tab).values_list("row", flat=True))

    unanswered = lineup.still_open([*keep, *elsewhere])
    kept = [row for row in dict.fromkeys(keep) if row in unanswered and row not in elsewhere]
    offers = list(islice(lineup.offers(elsewhere | set(kept), len(kept)), want))

    holding = dict.fromkeys(kept, "") | {offer.row: offer.reason for offer in offers}
    own = hunt.holds.filter(tab=tab)
    # A tab that only asks for news should cost no write.
    if set(own.filter(renewed_at__gt=now - LEASE / 4).values_list("row", flat=True)) != set(
        holding
    ):
        own.delete()
        Hold.objects.bulk_create(
            Hold(hunt=hunt, row=r, tab=tab, reason=why, renewed_at=now)
            for r, why in holding.items()
        )
    return Hand(kept, offers, len(elsewhere & unanswered))
