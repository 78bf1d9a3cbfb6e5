"""How far the vetters agree, on the candidates that two of them saw blind."""

from collections import Counter
from dataclasses import dataclass

from skyglean.ml.rankers.base import FIND_SCORE
from skyglean.webapp.hunts.models import Hunt, Label


@dataclass(frozen=True)
class Agreement:
    pairs: int
    agreed: int
    kappa: float | None  # Cohen's: 1 is full agreement, and 0 is what chance would give.


def agreement(hunt: Hunt) -> Agreement:
    """Compare each blind second opinion with the answer that stood before it."""
    standing = hunt.standing_labels().filter(kind=Label.Kind.ANSWER)
    seconds = standing.filter(reason=Label.OVERLAP).values("row")
    before: dict[int, str] = {}
    pairs = []
    for label in standing.filter(row__in=seconds).order_by("pk"):
        side = hunt.answer_named(label.answer).side
        if label.reason == Label.OVERLAP and label.row in before:
            pairs.append((before[label.row], side))
        before[label.row] = side

    agreed = sum(first == second for first, second in pairs)
    firsts, others = (Counter(pair[place] for pair in pairs) for place in (0, 1))
    by_chance = sum(firsts[side] * others[side] for side in firsts) / max(len(pairs), 1)
    kappa = (agreed - by_chance) / (len(pairs) - by_chance) if by_chance < len(pairs) else None
    return Agreement(len(pairs), agreed, kappa)


def contributions(hunt: Hunt) -> list[tuple[str, int, int]]:
    """Each person's name, the candidates that they answered, and those that they called finds."""
    answers = hunt.standing_labels().filter(kind=Label.Kind.ANSWER).order_by("pk")
    given = answers.values_list("action__user__username", "row", "score")
    latest = {(name, row): score or 0 for name, row, score in given}
    finds = Counter(name for (name, _), score in latest.items() if score >= FIND_SCORE)
    return [(name, seen, finds[name]) for name, seen in Counter(n for n, _ in latest).most_common()]
