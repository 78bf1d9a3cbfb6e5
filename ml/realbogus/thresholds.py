"""Sort scored candidates into accepted, rejected and left to people, and preview the result."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray
from scipy import special

from skyglean.sky.errors import InputError


@dataclass(frozen=True, eq=False)
class Scores:
    """Both arrays are NaN for a candidate without a stamp."""

    probability: NDArray[np.float64]  # Of being real, at the model's prevalence.
    disagreement: NDArray[np.float64]  # The highest of the networks' probabilities less the lowest.

    def __len__(self) -> int:
        return len(self.probability)

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.int64]) -> "Scores":
        return Scores(self.probability[rows], self.disagreement[rows])


class Verdict(IntEnum):
    REJECT = 0
    REVIEW = 1
    ACCEPT = 2


@dataclass(frozen=True)
class Thresholds:
    """People see what lies between the two, what the networks dispute, and what has no score."""

    reject_below: float
    accept_from: float = 0.95
    most_disagreement: float = 0.5

    def __post_init__(self) -> None:
        if not 0 <= self.reject_below <= self.accept_from <= 1:
            raise InputError(
                "Thresholds lie from 0 to 1, with rejection no higher than acceptance."
            )

    def judge(self, scores: Scores) -> NDArray[np.int8]:
        """Each candidate's `Verdict`."""
        agreed = scores.disagreement <= self.most_disagreement
        verdicts = np.full(len(scores), Verdict.REVIEW, np.int8)
        verdicts[agreed & (scores.probability < self.reject_below)] = Verdict.REJECT
        verdicts[agreed & (scores.probability >= self.accept_from)] = Verdict.ACCEPT
        return verdicts

    def keeps(self, scores: Scores) -> NDArray[np.bool_]:
        return self.judge(scores) != Verdict.REJECT

    def for_cut(self, stream: Scores, fold: float) -> "Thresholds":
        """Move the lower threshold to keep one in `fold` of the stream, disputed ones included."""
        if fold < 1 or not len(stream):
            raise InputError("A cut needs some candidates, and a factor of at least 1.")
        ranks = np.where(stream.disagreement <= self.most_disagreement, stream.probability, 1)
        lowest_kept = float(np.sort(ranks)[-max(1, round(len(stream) / fold))])
        return replace(
            self, reject_below=lowest_kept, accept_from=max(self.accept_from, lowest_kept)
        )


@dataclass(frozen=True)
class Share:
    """A count out of a sample, with an exact (Clopper–Pearson) 95% upper bound on its rate."""

    count: int
    of: int

    @classmethod
    def true_in(cls, outcomes: NDArray[np.bool_]) -> "Share":
        return cls(int(outcomes.sum()), len(outcomes))

    @property
    def value(self) -> float:
        return self.count / self.of if self.of else np.nan

    @property
    def upper_bound(self) -> float:
        if self.count == self.of:
            return 1.0
        return float(special.betaincinv(self.count + 1, self.of - self.count, 0.95))

    def __str__(self) -> str:
        """None in a sample is not none at all, so it is given as a bound."""
        if not self.of:
            return "not measured"
        if not self.count:
            return f"under {100 * self.upper_bound:.3g}% (0 of {self.of:,}; 95% upper bound)"
        return f"{100 * self.value:.3g}% ({self.count:,} of {self.of:,})"


@dataclass(frozen=True)
class Preview:
    """What a pair of thresholds would keep and lose."""

    accepted: int
    for_review: int
    rejected: int
    purity: float  # The expected real share of what is kept, at the stream's prevalence.
    expected_real_rejected: float
    recall: Share  # Of the held-out real sources.
    false_positives: Share  # Of the held-out bogus ones.

    @property
    def fold(self) -> float:
        kept = self.accepted + self.for_review
        return (kept + self.rejected) / kept if kept else np.inf


def preview(thresholds: Thresholds, stream: Scores, real: Scores, bogus: Scores) -> Preview:
    """`real` and `bogus` are scores that the model was not trained on: its `held_out_` ones."""
    verdicts = thresholds.judge(stream)
    rejected, for_review, accepted = np.bincount(verdicts, minlength=len(Verdict)).tolist()
    kept = stream.probability[(verdicts != Verdict.REJECT) & np.isfinite(stream.probability)]
    return Preview(
        accepted,
        for_review,
        rejected,
        purity=float(kept.mean()) if len(kept) else np.nan,
        expected_real_rejected=float(stream.probability[verdicts == Verdict.REJECT].sum()),
        recall=Share.true_in(thresholds.keeps(real)),
        false_positives=Share.true_in(thresholds.keeps(bogus)),
    )
