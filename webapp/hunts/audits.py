"""Keep a stock of random audits for the queue, and estimate from them what is still unfound."""

import math
from dataclasses import asdict

import numpy as np
from django.db.models import QuerySet
from numpy.typing import NDArray

from skyglean.ml.audits.forecast import Forecast, next_hundred
from skyglean.ml.audits.sampling import Draw, draw
from skyglean.ml.audits.unfound import Unfound, estimate
from skyglean.ml.rankers.base import FIND_SCORE
from skyglean.webapp.datasets.cuts import cut_mask
from skyglean.webapp.hunts.models import Audit, Hunt, Label
from skyglean.webapp.hunts.scope import undecided_mask

STOCK_VIEWS = 60  # Audits are drawn this far ahead: enough for a grid page and the one after.


def waiting_audits(hunt: Hunt) -> QuerySet[Audit]:
    drawn = hunt.audits.filter(population=_population(hunt))
    return drawn.exclude(row__in=hunt.verdicts.values("row")).order_by("pk")


def draw_audits(hunt: Hunt, scores: NDArray[np.floating], number: int) -> None:
    """Top the stock up from ranking `number`. An audit is never redrawn, which would bias it."""
    if not hunt.audit_share:
        Audit.objects.filter(pk__in=waiting_audits(hunt).values("pk")).delete()
    waiting = list(waiting_audits(hunt).values_list("row", flat=True))
    wanted = math.ceil(hunt.audit_share * STOCK_VIEWS) - len(waiting)
    if wanted <= 0 or len(scores) != len(hunt.dataset.store):
        return
    eligible, archived = undecided_mask(hunt), cut_mask(hunt.dataset)
    eligible[waiting] = False
    # Audits of the archive alone would keep the queue from ever ending.
    to_deal = eligible & ~archived
    to_deal[[row for row in hunt.holds.values_list("row", flat=True) if row < len(scores)]] = False
    if not to_deal.any():
        return
    random = np.random.default_rng([int(hunt.pk, 16), number])
    drawn = draw(scores, eligible, archived & eligible, wanted, hunt.tally().finds, random)
    Audit.objects.bulk_create(
        Audit(hunt=hunt, row=each.row, population=_population(hunt), draw=asdict(each))
        for each in drawn
    )


def still_unfound(hunt: Hunt) -> tuple[Unfound, int]:
    """The estimate, and the number of audits that it rests on."""
    audits = hunt.audits.filter(population=_population(hunt)).order_by("pk")
    # One that was labelled in bulk or from a file was never looked at.
    answered = hunt.verdicts.answered().filter(
        row__in=audits.values("row"), label__action__source=""
    )
    scores = dict(answered.values_list("row", "score"))
    done = [audit for audit in audits if audit.row in scores]
    is_find = [(scores[audit.row] or 0) >= FIND_SCORE for audit in done]
    draws, eligible = [Draw(**audit.draw) for audit in done], int(undecided_mask(hunt).sum())
    return estimate(draws, is_find, hunt.tally().finds, eligible), len(done)


def likely_yield(hunt: Hunt) -> Forecast | None:
    """From the views that the ranker chose."""
    ranked = hunt.verdicts.answered().filter(label__ranking_number__isnull=False)
    ranked = ranked.exclude(label__reason__in=Label.UNRANKED_REASONS).order_by("label")
    return next_hundred(
        [(score or 0) >= FIND_SCORE for score in ranked.values_list("score", flat=True)]
    )


def _population(hunt: Hunt) -> str:
    """Audits speak only for the candidates that they could have been drawn from."""
    return f"{len(hunt.dataset.store)} {hunt.repeats} {hunt.repeat_arcsec:g} {hunt.restriction}"
