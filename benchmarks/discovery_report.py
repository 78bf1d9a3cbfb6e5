"""The discovery benchmark's table, goals and figure."""

import csv
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy import stats

PEER_VIEWS = range(10, 201, 10)
PEERS = {
    "isolation_forest": "Forest alone",
    "astronomaly": "Astronomaly",
    "pineforest": "PineForest",
    "protege": "Protégé",
    "protege_xi3": "Protégé, ξ = 3",
}

Peers = Mapping[str, Mapping[str, Mapping[int, float]]]  # Finds by task, peer and views.


@dataclass(frozen=True)
class Outcome:
    """One ranker on one task."""

    found: NDArray[np.int64]  # (seed, view) running totals.
    shuffled: NDArray[np.int64]  # The same, with the answers dealt out at random.
    find_rate: float

    def at(self, views: int) -> NDArray[np.int64]:
        return self.found[:, views - 1]


def read_peers(path: Path) -> Peers:
    peers: dict[str, dict[str, dict[int, float]]] = defaultdict(dict)
    for row in csv.DictReader(path.read_text().splitlines()):
        peers[row["task"]][row["peer"]] = {n: float(row[f"found_{n}"]) for n in PEER_VIEWS}
    return dict(peers)


def table(outcomes: Mapping[str, Outcome], peers: Peers, views: int) -> str:
    """Markdown: mean ± standard deviation (lowest to highest) over the seeds."""
    names = PEERS if peers.keys() & outcomes.keys() else {}
    rows = [["Task", f"Finds in {views}", *names.values(), "Shuffled", "Chance"]]
    rows.append(["---"] * len(rows[0]))
    for task, outcome in outcomes.items():
        finds = outcome.at(views)
        ours = f"{finds.mean():.1f} ± {finds.std():.1f} ({finds.min()}–{finds.max()})"
        theirs = [f"{peers[task][peer][views]:.1f}" if task in peers else "" for peer in names]
        shuffled = f"{outcome.shuffled[:, views - 1].mean():.1f}" if len(outcome.shuffled) else ""
        rows.append([task, ours, *theirs, shuffled, f"{views * outcome.find_rate:.1f}"])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def goals(outcomes: Mapping[str, Outcome], peers: Peers) -> list[tuple[str, bool]]:
    """Each goal with its figure, and whether it is met."""
    gain = stats.gmean([o.at(100).mean() / peers[t]["protege"][100] for t, o in outcomes.items()])
    share, task, views = min(
        (o.at(views).mean() / max(curve[views] for curve in peers[task].values()), task, views)
        for task, o in outcomes.items()
        for views in (100, 200)
    )
    mgcls = outcomes["mgcls"].at(100).mean()
    fewest = min(outcome.at(100).min() for outcome in outcomes.values())
    # Under shuffling, finds are binomial to a good approximation, and so their sum is normal.
    lucky = sum(o.shuffled[:, 99].sum() for o in outcomes.values())
    trials = [(100 * len(o.shuffled), o.find_rate) for o in outcomes.values()]
    expected = sum(count * rate for count, rate in trials)
    sigma = sum(count * rate * (1 - rate) for count, rate in trials) ** 0.5
    return [
        (f"2.0 times Protégé (geometric mean): {gain:.2f}", gain >= 2),
        (f"0.95 of the best peer everywhere: {share:.2f}, on {task} at {views}", share >= 0.95),
        (f"More than 50 on mgcls: {mgcls:.1f}", mgcls > 50),
        (f"A find for every seed: the fewest is {fewest}", fewest > 0),
        (
            f"Shuffled answers give chance: {lucky} finds, against {expected:.0f} ± {sigma:.0f}",
            abs(lucky - expected) < 3 * sigma,
        ),
    ]


def draw(outcomes: Mapping[str, Outcome], peers: Peers, ranker: str, path: Path) -> None:
    figure = Figure((10, 6), layout="constrained")
    for number, (task, outcome) in enumerate(outcomes.items(), 1):
        axes = figure.add_subplot(-(-len(outcomes) // 3), 3, number, title=task)
        found = np.pad(outcome.found, ((0, 0), (1, 0)))
        views = np.arange(found.shape[1])
        axes.fill_between(views, found.min(0), found.max(0), color="black", alpha=0.12, lw=0)
        axes.plot(views, found.mean(0), color="black", lw=2, label=f"skyglean {ranker}")
        for peer, curve in peers.get(task, {}).items():
            axes.plot([0, *curve], [0, *curve.values()], lw=1, label=PEERS[peer])
    figure.supxlabel("Candidates seen")
    figure.supylabel("Finds")
    handles, names = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside upper center", ncols=len(names), frameon=False)
    figure.savefig(path, dpi=110)
