"""The real cases that the rescue benchmark runs on, and the form of its figures."""

from dataclasses import dataclass
from functools import cache
from math import inf
from pathlib import Path

from skyglean.sky.astrometry.reading import read_astrometry, read_known
from skyglean.sky.orbits.detections import Detections

DATA = Path(__file__).parents[2] / "shared" / "data" / "orbits"


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    at_least: float = -inf
    at_most: float = inf

    @property
    def goal(self) -> str:
        limits = ("at least", self.at_least), ("at most", self.at_most)
        return ", ".join(f"{words} {limit:g}" for words, limit in limits if abs(limit) < inf)

    @property
    def is_met(self) -> bool:
        return bool(self.at_least <= self.value <= self.at_most)

    def described(self) -> dict[str, object]:
        goal = {"goal": self.goal, "met": self.is_met} if self.goal else {}
        return {"name": self.name, "value": float(self.value), **goal}

    def __str__(self) -> str:
        verdict = f"  {self.goal}: {'met' if self.is_met else 'MISSED'}" if self.goal else ""
        return f"{self.name:68} {self.value:>11.6g}{verdict}"


@dataclass(frozen=True)
class Case:
    """Two nights of one object, and its real position on a third."""

    name: str  # The object's, then a hyphen and the regime's letter.
    known: Detections
    target: Detections
    held_out: bool  # The defaults were set on every other object, and checked on these.

    @property
    def regime(self) -> str:
        return self.name[-1]


@cache
def cases(survey: str) -> list[Case]:
    known = read_known(DATA / survey / "known.csv")
    targets = read_astrometry(DATA / survey / "targets.csv")
    held_out = set(sorted({name[:-2] for name in known})[1::2])
    return [
        Case(name, known[name], targets.detections[[row]], name[:-2] in held_out)
        for row, name in enumerate(targets.objects)
    ]
