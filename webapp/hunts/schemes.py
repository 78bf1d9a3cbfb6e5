"""The answers that a hunt offers."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from skyglean.ml.rankers.base import FIND_SCORE, TOP_SCORE
from skyglean.sky.stamps import are_bands
from skyglean.sky.store.dataset import Store

MAX_CLASSES = 9  # One for each digit key.


@dataclass(frozen=True)
class Answer:
    name: str
    key: str
    score: float
    hint: str
    is_class: bool = False

    @property
    def is_find(self) -> bool:
        return self.score >= FIND_SCORE

    @property
    def side(self) -> str:
        """Two people disagree if their answers are on different sides."""
        if self.is_class:
            return self.name
        return "find" if self.is_find else "no find"


def class_answers(wanted: Sequence[str], others: Sequence[str]) -> list[dict[str, Any]]:
    scores = dict.fromkeys(others, 1.0) | dict.fromkeys(wanted, TOP_SCORE)
    return [
        asdict(Answer(name, str(key), score, name, is_class=True))
        for key, (name, score) in enumerate(scores.items(), 1)
    ]


def usual_scheme(store: Store) -> str:
    """Difference images and stacks are vetted as real or bogus, and the rest by interest."""
    return "interest" if are_bands(store.channels) else "real-bogus"
