"""The answers that a hunt offers."""

from dataclasses import dataclass

from skyglean.ml.rankers.base import FIND_SCORE
from skyglean.sky.stamps import are_bands
from skyglean.sky.store.dataset import Store


@dataclass(frozen=True)
class Answer:
    name: str
    key: str
    score: float
    hint: str

    @property
    def is_find(self) -> bool:
        return self.score >= FIND_SCORE

    @property
    def rejects(self) -> bool:
        return self.score == 0


def usual_scheme(store: Store) -> str:
    """Difference images and stacks are vetted as real or bogus, and the rest by interest."""
    return "interest" if are_bands(store.channels) else "real-bogus"
