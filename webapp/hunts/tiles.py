"""Candidates as galleries show them."""

from dataclasses import dataclass

from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.hunts.schemes import Answer
from skyglean.webapp.hunts.standing import rescued_rows


@dataclass(frozen=True)
class Tile:
    row: int
    id: str
    answer: Answer | None
    is_rescued: bool


def hunt_tiles(hunt: Hunt, rows: list[int]) -> list[Tile]:
    given = hunt.verdicts.answered().filter(row__in=rows).values_list("row", "label__answer")
    answers = {row: hunt.answer_named(name) for row, name in given}
    rescued = set(rescued_rows(hunt))
    ids = hunt.dataset.store.ids(rows)
    return [Tile(r, name, answers.get(r), r in rescued) for r, name in zip(rows, ids, strict=True)]
