"""Measure the estimate of the finds still unfound, by replaying the real discovery tasks.

docs/audits.md explains each figure.
"""

import argparse
import json
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from discovery import import_task
from discovery_tasks import MAIN, Task, main_tasks

from skyglean.commands.session import open_data_folder
from skyglean.ml.audits.forecast import VIEWS as FORECAST_VIEWS
from skyglean.ml.audits.forecast import next_hundred
from skyglean.ml.audits.sampling import Draw, draw
from skyglean.ml.audits.unfound import Unfound, estimate
from skyglean.ml.rankers import DEFAULT_RANKER, RANKERS, make_ranker
from skyglean.ml.rankers.base import FIND_SCORE, TOP_SCORE, Labels, Ranker
from skyglean.ml.replay import replay

DATA = Path(__file__).parents[2] / "shared" / "data"
VIEWS = 200  # Ranked, and as many again of audits.
BATCH = 10  # Of each, between one ranking and the next.
STOCK = 30  # Audits drawn ahead, as in a hunt that gives them half of its views.
UNAUDITED_RUNS = 10


@dataclass(frozen=True)
class Outcome:
    finds: int
    unfound: int
    estimate: Unfound

    @property
    def is_covered(self) -> bool:
        return self.estimate.low <= self.unfound <= self.estimate.high

    @property
    def width(self) -> float:
        return self.estimate.high - self.estimate.low


def draw_uniformly(scores, eligible, archived, count, finds, rng) -> list[Draw]:
    rows = np.flatnonzero(eligible)
    return [
        Draw(row, 1 / (len(rows) - drawn), archived[row], 0, len(rows), len(rows), finds)
        for drawn, row in enumerate(rng.choice(rows, count, replace=False))
    ]


def estimate_uniformly(draws, is_find, finds, eligible) -> Unfound:
    """Jeffreys' interval, from the exact likelihood. It too knows of the finds since each draw."""
    unfound = np.arange(eligible + 1)
    since, rows = np.transpose([(finds - each.finds, each.eligible) for each in draws])
    chances = np.minimum((unfound[:, None] + since) / rows, 1)
    likelihood = np.where(is_find, chances, 1 - chances).prod(1)
    at_most = np.cumsum(likelihood * (np.sqrt(unfound + 1) - np.sqrt(unfound)))
    low, value, high = np.searchsorted(at_most / at_most[-1], [0.025, 0.5, 0.975]).tolist()
    return Unfound(value, low, high, can_tell=True, more_needed=0)


def hunt(ranker: Ranker, truth: np.ndarray, draw: Callable, estimate: Callable) -> Outcome:
    """Vet ranked views and audits by turns. The ranker learns from both."""
    rng, is_find = np.random.default_rng([ranker.random_state, 1]), truth >= FIND_SCORE
    eligible, archived = ~np.isnan(truth), np.zeros(len(truth), bool)
    viewed, draws = np.empty(0, np.int64), []
    for answered in range(0, VIEWS, BATCH):
        wanted = min(answered + STOCK, VIEWS) - len(draws)
        # The draws may take some of the leaders.
        ranking = ranker.rank(Labels(viewed, truth[viewed]), eligible, BATCH + wanted)
        draws += draw(ranking.scores, eligible, archived, wanted, is_find[viewed].sum(), rng)
        audits = [each.row for each in draws[answered:]]
        eligible[audits] = False
        leaders = ranking.leaders[eligible[ranking.leaders]][:BATCH]
        eligible[leaders] = False
        viewed = np.concatenate([viewed, leaders, audits[:BATCH]])
    finds, hits = int(is_find[viewed].sum()), [is_find[each.row] for each in draws]
    unfound = estimate(draws, hits, finds, int(eligible.sum()))
    return Outcome(finds, int(is_find[eligible].sum()), unfound)


def forecasts(found: list[int]) -> list[tuple[bool, int]]:
    """Whether the forecast after every fifty views held, and its width."""
    is_find = np.diff(found, prepend=0).astype(bool)
    return [
        (
            forecast.low <= is_find[views : views + FORECAST_VIEWS].sum() <= forecast.high,
            forecast.high - forecast.low,
        )
        for views in range(50, len(found) - FORECAST_VIEWS + 1, 50)
        if (forecast := next_hundred(is_find[:views]))
    ]


def with_hidden_finds(ranker: Ranker, truth: np.ndarray, share: float) -> np.ndarray:
    """Make `share` of all finds simulated ones, in the lower half of a trained ranking."""
    rng, is_find = np.random.default_rng([ranker.random_state, 2]), truth >= FIND_SCORE
    others = truth < FIND_SCORE
    taught = np.union1d(np.flatnonzero(is_find), rng.choice(np.flatnonzero(others), VIEWS))
    scores = ranker.rank(Labels(taught, truth[taught]), others, 1).scores
    low = np.flatnonzero(others & (scores <= np.median(scores)))
    truth = truth.copy()
    truth[rng.choice(low, round(is_find.sum() * share / (1 - share)), replace=False)] = TOP_SCORE
    return truth


@dataclass
class Runs:
    ours: list[Outcome]
    uniform: list[Outcome]
    unaudited: list[list[int]]  # The running total of finds, with every view ranked.

    @classmethod
    def replay(cls, task: Task, options: argparse.Namespace) -> "Runs":
        pool, answers, _ = import_task(task, None)
        runs = cls([], [], [])
        for seed in range(options.seed, options.seed + options.runs):
            ranker = make_ranker(options.ranker, random_state=seed).fit(pool)
            truth = with_hidden_finds(ranker, answers, options.hide) if options.hide else answers
            runs.ours.append(hunt(ranker, truth, draw, estimate))
            runs.uniform.append(hunt(ranker, truth, draw_uniformly, estimate_uniformly))
            if len(runs.unaudited) < UNAUDITED_RUNS:
                runs.unaudited.append(replay(ranker, truth, views=2 * VIEWS, batch=BATCH))
        return runs

    def figures(self) -> dict:
        told = [each.is_covered for each in self.ours if each.estimate.can_tell]
        held, widths = zip(
            *(each for run in self.unaudited for each in forecasts(run)), strict=True
        )
        return {
            "coverage": np.mean(told) if told else None,
            "cannot_tell": 1 - len(told) / len(self.ours),
            "coverage_with_cannot_tell": np.mean([each.is_covered for each in self.ours]),
            "uniform_coverage": np.mean([each.is_covered for each in self.uniform]),
            "unfound": np.median([each.unfound for each in self.ours]),
            "estimate": np.median([each.estimate.value for each in self.ours]),
            "width": median_width(self.ours),
            "uniform_width": median_width(self.uniform),
            "width_ratio": median_width(self.ours) / median_width(self.uniform),
            "finds": np.mean([each.finds for each in self.ours]),
            "uniform_finds": np.mean([each.finds for each in self.uniform]),
            "unaudited_finds": np.mean([run[-1] for run in self.unaudited]),
            "forecast_coverage": np.mean(held),
            "forecast_width": np.median(widths),
        }


def median_width(outcomes: list[Outcome]) -> float:
    """Those that cannot tell count too, or declining the hard cases would look like precision."""
    return np.median([each.width for each in outcomes])


def summarise(runs: dict[str, Runs]) -> dict:
    tasks = {name: each.figures() for name, each in runs.items()}

    def by_task(figure: str) -> list[float]:
        return [each[figure] for each in tasks.values() if each[figure] is not None]

    ours = [outcome for each in runs.values() for outcome in each.ours]
    uniform = [outcome for each in runs.values() for outcome in each.uniform]
    return {
        "coverage": min(by_task("coverage"), default=None),
        "width_ratio": median_width(ours) / median_width(uniform),
        "cannot_tell": np.mean(by_task("cannot_tell")),
        "share_of_finds_lost": 1 - sum(by_task("finds")) / sum(by_task("unaudited_finds")),
        "forecast_coverage": min(by_task("forecast_coverage")),
        "tasks": tasks,
    }


def report(figures: dict) -> None:
    def row(name: str, *values: float | None) -> None:
        print(f"{name:26}", *(f"{'-' if v is None else f'{v:.3g}':>15}" for v in values))

    tasks = figures["tasks"]
    print(" " * 26, *(f"{task:>15}" for task in tasks))
    for name in next(iter(tasks.values())):
        row(name, *(each[name] for each in tasks.values()))
    print("\nOver all tasks")
    for name, value in figures.items():
        if name != "tasks":
            row(name, value)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=MAIN, default=MAIN)
    parser.add_argument("--ranker", choices=RANKERS, default=DEFAULT_RANKER)
    parser.add_argument("--runs", type=int, default=100, help="replays of each task")
    parser.add_argument("--seed", type=int, default=1000, help="that of the first run")
    parser.add_argument(
        "--hide",
        type=float,
        metavar="SHARE",
        help="add simulated finds that the ranker scores low, as this share of all finds",
    )
    parser.add_argument("--home", type=Path, help="keep the imports here, and reuse them")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    options = parser.parse_args()
    if not DATA.is_dir():
        reason = f"needs the real tasks in {DATA}"
        print(json.dumps({"skipped": reason}) if options.json else f"Skipped: {reason}")
        return

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SKYGLEAN_HOME"] = str(options.home or scratch)
        open_data_folder()
        tasks = [task for task in main_tasks(DATA) if task.name in options.tasks]
        figures = summarise({task.name: Runs.replay(task, options) for task in tasks})
    if options.json:
        print(json.dumps({"ranker": options.ranker, "runs": options.runs, **figures}))
    else:
        print(f"{options.runs} runs of each task, with the ranker {options.ranker}")
        report(figures)


if __name__ == "__main__":
    main()
