"""Count the finds that a ranker makes for a fixed number of views, beside published rankers.

Each task is imported with `skyglean import` and replayed as `skyglean replay` does it. The exit
status is 1 if a goal is missed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import discovery_report as report
import discovery_tasks as tasks
import numpy as np

from skyglean.commands.replay_report import read_truth
from skyglean.commands.session import find_dataset, open_data_folder
from skyglean.ml.rankers import DEFAULT_RANKER, RANKERS, make_ranker
from skyglean.ml.rankers.base import Pool
from skyglean.ml.replay import replay


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="the folder that holds discovery/ and ztf-triplets/")
    add("--ranker", choices=RANKERS, default=DEFAULT_RANKER)
    add("--features", nargs="+", help="the sets to rank on; by default, those of a plain import")
    add("--further", action="store_true", help="run the further tasks, which have no peers")
    add("--tasks", nargs="+", help="run only these")
    add("--seeds", type=int, default=10)
    add("--shuffles", type=int, default=3, help="how many seeds also run with shuffled answers")
    add("--views", type=int, default=200)
    add("--batch", type=int, default=10, help="views between one retraining and the next")
    add("--plot", type=Path, help="save the curves here")
    add("--home", type=Path, help="keep the imports in this folder, and reuse those already there")
    return parser.parse_args()


def import_task(task: tasks.Task, features: list[str] | None) -> tuple[Pool, np.ndarray, float]:
    """Its pool, the true score of each row, and the share of rows that are finds."""
    from skyglean.webapp.datasets.models import Dataset
    from skyglean.workers.embedding import usual_sets

    if not Dataset.objects.filter(name=task.dataset).exists():
        command = [sys.executable, "-m", "skyglean", "import", "--name", task.dataset]
        subprocess.run([*command, *task.inputs], check=True, stdout=sys.stderr)
    dataset = find_dataset(task.dataset)
    store = dataset.store
    names = features or usual_sets(store)
    for name in (name for name in names if name not in dataset.feature_sets):
        command = [sys.executable, "-m", "skyglean", "features", task.dataset, name]
        subprocess.run(command, check=True, stdout=sys.stderr)
    truth = read_truth(task.truth, store)
    pool = Pool({name: store.features(name) for name in names}, store.stamp)
    return pool, truth.scores, truth.find_rate


def run_task(task: tasks.Task, options: argparse.Namespace) -> report.Outcome:
    pool, truth, find_rate = import_task(task, options.features)
    found, shuffled = [], []
    for seed in range(options.seeds):
        ranker = make_ranker(options.ranker, random_state=seed).fit(pool)
        found.append(replay(ranker, truth, views=options.views, batch=options.batch))
        if seed < options.shuffles:
            dealt = np.random.default_rng([seed, 1]).permutation(truth)
            shuffled.append(replay(ranker, dealt, views=options.views, batch=options.batch))
    return report.Outcome(np.array(found), np.array(shuffled), find_rate)


def run(options: argparse.Namespace, home: Path) -> bool:
    """Returns whether every goal that these options can test is met."""
    os.environ["SKYGLEAN_HOME"] = str(home)
    open_data_folder()
    peers = report.read_peers(options.data / "discovery" / "peers.csv")
    if options.further:
        chosen = tasks.further_tasks(options.data, home / "further")
    else:
        chosen = tasks.main_tasks(options.data)
    outcomes = {
        task.name: run_task(task, options)
        for task in chosen
        if not options.tasks or task.name in options.tasks
    }

    for views in [count for count in (100, 200) if count < options.views] + [options.views]:
        print(report.table(outcomes, peers, views), end="\n\n")
    if options.plot:
        report.draw(outcomes, peers, options.ranker, options.plot)
    if outcomes.keys() != set(tasks.MAIN) or options.views < 200 or not options.shuffles:
        return True
    goals = report.goals(outcomes, peers)
    for goal, is_met in goals:
        print("Met   " if is_met else "Missed", goal)
    return all(is_met for _, is_met in goals)


if __name__ == "__main__":
    given = parse_options()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if run(given, given.home or Path(scratch)) else 1)
