"""What a file of earlier labels says."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from skyglean.sky.candidates import Remark
from skyglean.sky.formats.files import stem_of

_FILE_ENDING = re.compile(r"\.(png|jpe?g|tiff?|fits?|fts|npy)(\.\w{2,3})?$", re.IGNORECASE)


@dataclass(frozen=True)
class Vote:
    id: str
    answer: str  # A whole number has no point: "4", never "4.0".
    voter: str | None
    place: str


@dataclass(frozen=True)
class Labels:
    """Each row of the file is in `votes`, in the file's order, or in `skipped`."""

    votes: Sequence[Vote]
    skipped: Sequence[Remark]

    def matched(self, ids: Collection[str]) -> "Labels":
        """Keep the votes on these candidates, under their ids: a vote on a.jpeg is a vote on a."""
        names = {each: _stamp_name(each) for each in ids}
        namesakes = Counter(names.values())
        known = {name: each for each, name in names.items() if namesakes[name] == 1}
        known |= {each: each for each in ids}
        votes, skipped = [], [*self.skipped]
        for vote in self.votes:
            # An export puts an apostrophe before an id that would run as a formula.
            spellings = (vote.id, _stamp_name(vote.id), vote.id.removeprefix("'"))
            if found := next(filter(None, map(known.get, spellings)), None):
                votes.append(replace(vote, id=found))
            else:
                skipped.append(Remark(vote.place, "No candidate has this id"))
        return replace(self, votes=votes, skipped=skipped)


def _stamp_name(name: str) -> str:
    """Only a file's name loses its ending: NGC1.north is not NGC1."""
    return stem_of(name) if _FILE_ENDING.search(name) else name
