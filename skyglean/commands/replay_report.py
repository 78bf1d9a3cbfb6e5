"""The answers that a replay runs against, and its table and plot."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from skyglean.ml.rankers.base import FIND_SCORE, TOP_SCORE
from skyglean.sky import formats
from skyglean.sky.errors import InputError
from skyglean.sky.store.dataset import Store

PLOT_SUFFIXES = (".png", ".pdf", ".svg")
TABLE_VIEWS = (10, 20, 50, 100, 200, 500, 1000)


@dataclass(frozen=True)
class Truth:
    scores: NDArray[np.float64]  # For each row of the dataset; NaN where the file gives none.
    account: list[str]

    @property
    def find_rate(self) -> float:
        return float(np.mean(self.scores[~np.isnan(self.scores)] >= FIND_SCORE))


def read_truth(path: Path, store: Store) -> Truth:
    labels = formats.read_labels(path, formats.ReadOptions())
    labels = labels.matched(store.catalogue["id"].to_pylist())
    scores = np.full(len(store), np.nan)
    for row, vote in zip(store.rows_of([v.id for v in labels.votes]), labels.votes, strict=True):
        score = _score(vote)
        if not np.isnan(scores[row]) and scores[row] != score:
            raise InputError(
                f"{vote.place}: {vote.id} was given another score earlier in the file."
            )
        scores[row] = score

    if not labels.votes:
        raise InputError(
            f"{path.name}: none of its ids is in the dataset, whose first is {store.ids([0])[0]}."
        )
    skipped = Counter(remark.reason for remark in labels.skipped)
    account = [
        f"{path.name}: {count:,} rows left out: {reason}." for reason, count in skipped.items()
    ]
    if unanswered := np.isnan(scores).sum():
        account.append(f"{unanswered:,} candidates have no score in {path.name} and are not shown.")
    truth = Truth(scores, account)
    if truth.find_rate in (0, 1):
        raise InputError(
            f"{path.name} needs both finds, which score {FIND_SCORE:g} or more, and others. "
            "Give a score from 0 to 5 for every candidate."
        )
    return truth


def _score(vote: formats.Vote) -> float:
    try:
        if 0 <= float(vote.answer) <= TOP_SCORE:
            return float(vote.answer)
    except ValueError:
        pass
    raise InputError(f"{vote.place}: the score {vote.answer} is not a number from 0 to 5.")


def summary(found: list[list[int]], truth: Truth) -> str:
    totals = np.array(found)
    last = totals.shape[1]
    lines = [f"{'Views':>6} {'Finds':>8} {'Lowest':>8} {'Highest':>8} {'By chance':>10}"]
    for views in [*(count for count in TABLE_VIEWS if count < last), last]:
        finds = totals[:, views - 1]
        chance = views * truth.find_rate
        lines.append(
            f"{views:6} {finds.mean():8.1f} {finds.min():8} {finds.max():8} {chance:10.1f}"
        )
    return "\n".join(lines)


def check_plot_path(path: Path) -> None:
    if path.suffix.lower() not in PLOT_SUFFIXES or not path.parent.is_dir():
        raise InputError(
            f"{path}: give a file in an existing folder, ending {', '.join(PLOT_SUFFIXES)}."
        )


def save_plot(found: list[list[int]], truth: Truth, title: str, path: Path) -> None:
    totals = np.pad(found, ((0, 0), (1, 0)))
    views = np.arange(totals.shape[1])
    figure = Figure((6, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="Candidates seen", ylabel="Finds")
    axes.set_title(title, parse_math=False)
    axes.fill_between(views, totals.min(0), totals.max(0), alpha=0.2, label="Range over seeds")
    axes.plot(views, totals.mean(0), label=f"Mean of {len(found)} seeds")
    axes.plot(views, views * truth.find_rate, "--", color="grey", label="By chance")
    axes.legend(frameon=False)
    figure.savefig(path, dpi=150)
