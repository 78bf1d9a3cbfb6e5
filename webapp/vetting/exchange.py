"""The JSON that the vetting pages send and receive."""

import uuid
from dataclasses import asdict
from typing import Annotated, Any, Literal, TypeVar

from django.contrib.auth.models import User
from django.db.models import Count
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_POST
from pydantic import BaseModel, Field, ValidationError

from skyglean.sky.errors import InputError
from skyglean.webapp.accounts.access import user_of
from skyglean.webapp.hunts import labels
from skyglean.webapp.hunts.access import hunt_view
from skyglean.webapp.hunts.models import Action, Hunt, Label
from skyglean.webapp.hunts.rankings import prediction
from skyglean.webapp.jobs.lifecycle import last_trouble
from skyglean.webapp.vetting.lineups import LINEUPS
from skyglean.webapp.vetting.queue import deal

MAX_STEP_LABELS = 200
UNDO_DEPTH = 200  # Of steps taken before the page was loaded. Later ones have no limit.
_REASONS = {"second-look": Label.SECOND_LOOK, "disputes": Label.SETTLEMENT}

Row = Annotated[int, Field(ge=0, lt=2**62)]
Message = TypeVar("Message", bound=BaseModel)


class Said(BaseModel):
    row: Row
    kind: Label.Kind = Label.Kind.ANSWER
    answer: str = ""
    ranking_number: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    reason: Annotated[str, Field(pattern="^[A-Z_]{0,20}$")] = ""


class Step(BaseModel):
    key: uuid.UUID
    labels: Annotated[list[Said], Field(max_length=MAX_STEP_LABELS)] = []
    undoes: uuid.UUID | None = None


class Wish(BaseModel):
    tab: uuid.UUID
    keep: Annotated[list[Row], Field(max_length=5000)]
    want: Annotated[int, Field(ge=0, le=2 * MAX_STEP_LABELS)]
    with_steps: bool = False
    lineup: Literal["ranked", "second-look", "disputes"] = "ranked"


@require_POST
@hunt_view
def step(request: HttpRequest, hunt: Hunt) -> JsonResponse:
    """Store one key press. The reply comes only once it is on disk."""
    sent = _parse(Step, request)
    if sent.undoes:
        labels.undo(hunt, user_of(request), sent.undoes, key=sent.key)
    else:
        responses = [labels.Response(**said.model_dump()) for said in sent.labels]
        labels.record(hunt, user_of(request), responses, key=sent.key)
    return JsonResponse({"saved": sent.key})


@require_POST
@hunt_view
def hand(request: HttpRequest, hunt: Hunt) -> JsonResponse:
    """Tell a tab what to show next, and how the hunt stands."""
    wish = _parse(Wish, request)
    ranking = hunt.latest_ranking()
    lineup = LINEUPS[wish.lineup](hunt, user_of(request), ranking)
    dealt = deal(lineup, f"{request.user.pk}:{wish.tab}", keep=wish.keep, want=wish.want)
    ids = hunt.dataset.store.ids(offer.row for offer in dealt.offers)
    is_stale = ranking is None or ranking.revision < hunt.revision
    offers = [
        {
            "row": offer.row,
            "id": name,
            "rank": offer.rank,
            "reason": offer.reason,
            "because": offer.because,
            "predicted": offer.because and prediction(ranking, offer.row),
            "ranking_number": ranking and ranking.number,
        }
        for offer, name in zip(dealt.offers, ids, strict=True)
    ]
    status = {
        **asdict(hunt.tally()),
        "ranking": ranking and ranking.number,
        "stale": is_stale,
        "failure": last_trouble("rank", hunt.pk) if is_stale else "",
        "held_elsewhere": dealt.held_elsewhere,
    }
    steps = _undoable_steps(hunt, user_of(request), wish.lineup) if wish.with_steps else None
    return JsonResponse({"kept": dealt.kept, "offers": offers, "status": status, "steps": steps})


def _undoable_steps(hunt: Hunt, user: User, lineup: str) -> list[dict[str, Any]]:
    """The user's latest steps in this lineup that still stand, oldest first."""
    own = hunt.standing_labels().filter(action__user=user, ranking_number__isnull=False)
    if lineup in _REASONS:
        own = own.filter(reason=_REASONS[lineup])
    else:
        own = own.exclude(reason__in=_REASONS.values())
    latest = hunt.actions.filter(pk__in=own.values("action")).order_by("-pk")[:UNDO_DEPTH]
    sized = Action.objects.filter(pk__in=latest).annotate(size=Count("labels"))
    said = Label.objects.filter(action__in=sized.filter(size__lte=MAX_STEP_LABELS)).order_by("pk")
    steps: dict[uuid.UUID, list[dict[str, Any]]] = {}
    for label in said.values("action__key", *Said.model_fields):
        steps.setdefault(label.pop("action__key"), []).append(label)
    return [{"key": key, "labels": given} for key, given in steps.items()]


def _parse(model: type[Message], request: HttpRequest) -> Message:
    try:
        return model.model_validate_json(request.body)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from error
