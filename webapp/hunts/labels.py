"""Record labels as events, and keep each candidate's verdict in step with them."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, QuerySet

from skyglean.sky.errors import InputError
from skyglean.webapp.datasets.cuts import cut_mask
from skyglean.webapp.datasets.models import Role
from skyglean.webapp.hunts import verdicts
from skyglean.webapp.hunts.models import Action, Hunt, Label
from skyglean.webapp.hunts.rankings import request_ranking

QUERY_ROWS = 10_000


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
    if key and (earlier := Action.objects.filter(key=key).first()):
        said = list(earlier.labels.order_by("pk").values_list("row", "kind", "answer"))
        asked = [(label.row, label.kind, label.answer) for label in labels]
        if (earlier.hunt, earlier.user, said) != (hunt, user, asked):
            raise InputError("That key was used for other labels. Give each step a key of its own.")
        return earlier

    action = hunt.actions.create(key=key or uuid.uuid4(), user=user, source=source)
    _note_rejections(hunt, labels)
    for label in labels:
        label.action = action
    Label.objects.bulk_create(labels)
    Hunt.objects.filter(pk=hunt.pk).update(label_count=F("label_count") + len(labels))
    _settle(hunt, action)
    return action


@transaction.atomic
def fill_in(hunt: Hunt, user: User, responses: Sequence[Response], source: str) -> Action | None:
    """Record those that replace no answer, if any. So a second click adds nothing."""
    hunt.lock()
    answered = set(hunt.verdicts.answered().rows())
    fresh = [response for response in responses if response.row not in answered]
    return record(hunt, user, fresh, source=source) if fresh else None


@transaction.atomic
def undo(hunt: Hunt, user: User, target: uuid.UUID, *, key: uuid.UUID | None = None) -> None:
    """Take back one of the user's own steps. An owner may also take back anybody's file or bulk."""
    hunt.lock()
    action = hunt.actions.filter(key=target, undoes=None).first()
    if action is None or not (
        action.user == user or (action.source and hunt.dataset.allows(user, Role.OWNER))
    ):
        raise InputError("There is no such step of yours to undo.")
    revoke(action, user, key)


def revoke(action: Action, user: User, key: uuid.UUID | None = None) -> None:
    """Add the event that undoes a step, if there is none yet. The hunt must be locked."""
    hunt = action.hunt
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


def _note_rejections(hunt: Hunt, labels: Sequence[Label]) -> None:
    """A find that had been rejected is a rescue, whatever becomes of the cut afterwards."""
    cut = cut_mask(hunt.dataset)
    before: dict[int, tuple[float | None, bool]] = {}
    for start in range(0, len(labels), QUERY_ROWS):
        standing = hunt.verdicts.decided().filter(
            row__in=[a.row for a in labels[start : start + QUERY_ROWS]]
        )
        before |= {
            row: (score, was)
            for row, score, was in standing.values_list("row", "score", "label__was_rejected")
        }
    for label in labels:
        score, was_rejected = before.get(label.row, (None, cut[label.row]))
        # A blind second opinion is part of the usual process, and so no rescue.
        label.was_rejected = bool(was_rejected or (score == 0 and label.reason != Label.OVERLAP))


def _settle(hunt: Hunt, action: Action) -> None:
    verdicts.refresh(hunt, action)
    request_ranking(hunt)
