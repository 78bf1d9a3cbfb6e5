"""Record labels as events, and keep each candidate's verdict in step with them."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, QuerySet

from skyglean.sky.errors import InputError
from skyglean.webapp.hunts import verdicts
from skyglean.webapp.hunts.models import Action, Hunt, Label
from skyglean.webapp.hunts.rankings import request_ranking


@dataclass(frozen=True)
class Response:
    """A label to be recorded."""

    row: int
    kind: Label.Kind = Label.Kind.ANSWER
    answer: str = ""
    ranking_number: int | None = None
    reason: str = ""


@transaction.atomic
def record(
    hunt: Hunt,
    user: User,
    responses: Sequence[Response],
    *,
    key: uuid.UUID | None = None,
    source: str = "",
) -> Action:
    """Store responses as one step. Sending the same `key` again stores nothing more."""
    labels = [_label(hunt, response) for response in responses]
    hunt.lock()
    action, is_new = hunt.actions.get_or_create(
        key=key or uuid.uuid4(), defaults={"user": user, "source": source}
    )
    if is_new:
        for label in labels:
            label.action = action
        Label.objects.bulk_create(labels)
        Hunt.objects.filter(pk=hunt.pk).update(label_count=F("label_count") + len(labels))
        _settle(hunt, action)
    return action


@transaction.atomic
def undo(hunt: Hunt, user: User, target: uuid.UUID, *, key: uuid.UUID | None = None) -> None:
    """Take back one of the user's own steps, by adding an event that says so."""
    hunt.lock()
    action = hunt.actions.filter(key=target, user=user, undoes=None).first()
    if action is None:
        raise InputError("There is no such step of yours to undo.")
    _, is_new = hunt.actions.get_or_create(
        undoes=action, defaults={"user": user, "key": key or uuid.uuid4()}
    )
    if is_new:
        _settle(hunt, action)


def restore(hunt: Hunt, user: User, rows: Sequence[int]) -> None:
    """Put candidates back at the front of the queue. Their earlier labels stay on record."""
    if rows:
        record(hunt, user, [Response(row, Label.Kind.RESTORE) for row in rows])


def history(hunt: Hunt, row: int) -> QuerySet[Label]:
    labels = Label.objects.filter(action__hunt=hunt, row=row).order_by("-pk")
    return labels.select_related("action__user", "action__undone_by")


def _label(hunt: Hunt, response: Response) -> Label:
    if not 0 <= response.row < len(hunt.dataset.store):
        raise InputError(f"The dataset has no row {response.row}.")
    answer = hunt.answer_named(response.answer) if response.kind == Label.Kind.ANSWER else None
    return Label(
        row=response.row,
        kind=response.kind,
        answer=answer.name if answer else "",
        score=answer.score if answer else None,
        ranking_number=response.ranking_number,
        reason=response.reason,
    )


def _settle(hunt: Hunt, action: Action) -> None:
    verdicts.refresh(hunt, action)
    request_ranking(hunt)
