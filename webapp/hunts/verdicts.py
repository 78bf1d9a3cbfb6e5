"""Work out from the labels where each candidate stands."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

from skyglean.webapp.datasets.implants import implant_mask
from skyglean.webapp.hunts.models import Action, Hunt, Label, Verdict

# An answer given for one of these reasons was given knowing the earlier ones, and overrules them.
_LAST_WORDS = (Label.SETTLEMENT, Label.SECOND_LOOK, Label.RESCUE)


def refresh(hunt: Hunt, action: Action) -> None:
    """Work out again the verdicts of the candidates that an action touched."""
    rows = action.labels.values("row")
    histories = defaultdict(list)
    for label in (
        hunt.standing_labels().filter(row__in=rows).select_related("action").order_by("pk")
    ):
        histories[label.row].append(label)

    implants = implant_mask(hunt.dataset)
    verdicts = [verdict for history in histories.values() if (verdict := _judge(hunt, history))]
    for verdict in verdicts:
        verdict.is_implant = implants[verdict.row]
    hunt.verdicts.filter(row__in=rows).delete()
    Verdict.objects.bulk_create(verdicts)


def luck(hunt: Hunt, purpose: str, number: int) -> float:
    """A number from 0 to 1 that looks random, and is the same whenever it is asked for."""
    digest = hashlib.blake2b(f"{hunt.pk} {purpose} {number}".encode(), digest_size=6).digest()
    return int.from_bytes(digest) / 2**48


def _judge(hunt: Hunt, history: Sequence[Label]) -> Verdict | None:
    """Each person's latest answer counts. Until a dispute is settled the higher answer stands,
    so that no find is lost to it."""
    opinions: dict[int, Label] = {}
    otherwise = None
    for label in history:
        # A skip is no opinion: it neither erases an answer nor takes a reject out of the archive.
        if label.kind == Label.Kind.SKIP:
            otherwise = otherwise if label.reason in _LAST_WORDS else label
        elif label.kind == Label.Kind.RESTORE:
            opinions, otherwise = {}, label
        elif label.reason in _LAST_WORDS:
            opinions = {label.action.user_id: label}
        else:
            opinions[label.action.user_id] = label

    standing = max(opinions.values(), key=lambda label: label.score or 0, default=otherwise)
    if standing is None:
        return None
    is_single = len(history) == 1 and bool(opinions) and bool(standing.ranking_number)
    return Verdict(
        hunt=hunt,
        row=standing.row,
        label=standing,
        kind=standing.kind,
        score=standing.score,
        is_disputed=len({hunt.answer_named(label.answer).side for label in opinions.values()}) > 1,
        overlap_luck=luck(hunt, "overlap", standing.row) if is_single else None,
    )
