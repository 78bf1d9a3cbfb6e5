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
    """Leave the tab holding `keep` and the next `want` candidates.

    What it was last offered stays held until it asks again, since a key press may put one of those
    on screen before this reply arrives. A tab that wants nothing gives them back at once.
    """
    hunt = lineup.hunt
    hunt.lock()
    now = timezone.now()
    hunt.holds.filter(renewed_at__lt=now - LEASE).delete()
    elsewhere = set(hunt.holds.exclude(tab=tab).values_list("row", flat=True))
    own = hunt.holds.filter(tab=tab)
    last_offered = list(own.exclude(reason="").values_list("row", flat=True)) if want else []

    unanswered = lineup.still_open([*keep, *elsewhere, *last_offered])
    kept = [row for row in dict.fromkeys(keep) if row in unanswered and row not in elsewhere]
    offers = list(islice(lineup.offers(elsewhere | set(kept), len(kept)), want))

    lingering = [row for row in last_offered if row in unanswered]
    holding = dict.fromkeys(kept + lingering, "") | {offer.row: offer.reason for offer in offers}
    # A tab that only asks for news should cost no write.
    if dict(own.filter(renewed_at__gt=now - LEASE / 4).values_list("row", "reason")) != holding:
        own.delete()
        Hold.objects.bulk_create(
            Hold(hunt=hunt, row=r, tab=tab, reason=why, renewed_at=now)
            for r, why in holding.items()
        )
    return Hand(kept, offers, len(elsewhere & unanswered))
