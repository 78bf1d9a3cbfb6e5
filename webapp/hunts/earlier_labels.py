"""Bring labels that were made elsewhere into a hunt."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, mode

from django.contrib.auth.models import User

from skyglean.ml.rankers.base import TOP_SCORE
from skyglean.sky import formats
from skyglean.sky.errors import InputError
from skyglean.webapp.hunts.labels import Response, fill_in
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.hunts.schemes import Answer

# What other tools call the best and the worst.
_WORDS = {
    **dict.fromkeys(("anomaly", "real", "valid (1)", "yes", "true", "good"), TOP_SCORE),
    **dict.fromkeys(("normal", "bogus", "noise (2)", "no", "false", "bad"), 0.0),
    **dict.fromkeys(("unsure", "unknown (3)"), TOP_SCORE / 2),
}


@dataclass(frozen=True)
class Outcome:
    labelled: int
    left_out: Mapping[str, int]  # Rows, by reason.

    def __str__(self) -> str:
        reasons = "".join(f" {n:,} left out: {reason}." for reason, n in self.left_out.items())
        return f"Labelled {self.labelled:,} candidates.{reasons}"


def import_labels(
    hunt: Hunt, user: User, path: Path, options: formats.ReadOptions, meanings: str = ""
) -> Outcome:
    """Record a file as one step. Answers that the hunt already has are never replaced.

    Each voter's last word on a candidate counts once, and the label is the answer nearest to the
    mean, or the commonest class. `meanings` translates the file's words, as in "Yes=5, No=0".
    """
    store = hunt.dataset.store
    found = formats.read_labels(path, options).matched(store.catalogue["id"].to_pylist())
    meant = _meanings(hunt, {vote.answer for vote in found.votes}, meanings, path.name)
    left_out = Counter(remark.reason for remark in found.skipped)

    ballots: dict[int, dict[str | None, Answer]] = defaultdict(dict)
    rows = store.rows_of([vote.id for vote in found.votes]).tolist()
    replaced: Counter[int] = Counter()
    for row, vote in zip(rows, found.votes, strict=True):
        replaced[row] += vote.voter in ballots[row]
        ballots[row][vote.voter] = meant[vote.answer]

    responses = [
        Response(row, answer=_consensus(hunt, list(votes.values())).name)
        for row, votes in ballots.items()
    ]
    action = fill_in(hunt, user, responses, path.name)
    labelled = set(action.labels.values_list("row", flat=True) if action else ())
    left_out["Already labelled in this hunt"] = sum(row not in labelled for row in rows)
    left_out["Replaced by a later row"] = sum(replaced[row] for row in labelled)
    return Outcome(len(labelled), +left_out)


def _meanings(hunt: Hunt, words: set[str], meanings: str, file_name: str) -> dict[str, Answer]:
    """The answer that each of the file's words stands for."""
    given = {}
    for pair in filter(str.strip, meanings.split(",")):
        word, _, name = pair.rpartition("=")
        given[word.strip().casefold()] = hunt.answer_named(name.strip())
    named = {answer.name.casefold(): answer for answer in hunt.answers} | given
    numbers = {word: _number(word) for word in words if word.casefold() not in given}
    best, worst = hunt.answers[-1].name, hunt.answers[0].name

    if numbers and all(0 <= number <= 1 for number in numbers.values()) and any(numbers.values()):
        raise InputError(
            f"{file_name}: its answers lie between 0 and 1, so 1 may mean the best or nearly the "
            f"worst. Say what each means, as in --answers 1={best},0={worst}."
        )
    # A score cannot tell one named class from another.
    scores = {
        word: math.nan if _has_classes(hunt) else _WORDS.get(word.casefold(), _number(word))
        for word in words
        if word.casefold() not in named
    }
    if unknown := sorted(word for word, score in scores.items() if not 0 <= score <= TOP_SCORE):
        raise InputError(
            f"{file_name}: it is not clear what these answers mean: {', '.join(unknown[:8])}. "
            f'Say so, as in --answers "{unknown[0]}={best}".'
        )
    return {word: named.get(word.casefold()) or _nearest(hunt, scores[word]) for word in words}


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        return math.nan


def _consensus(hunt: Hunt, votes: list[Answer]) -> Answer:
    return mode(votes) if _has_classes(hunt) else _nearest(hunt, mean(vote.score for vote in votes))


def _has_classes(hunt: Hunt) -> bool:
    return any(answer.is_class for answer in hunt.answers)


def _nearest(hunt: Hunt, score: float) -> Answer:
    return min(hunt.answers, key=lambda answer: abs(answer.score - score))
