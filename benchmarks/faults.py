"""SIGKILL the real server and workers while clients label, and count the labels lost.

It runs on SQLite and on PostgreSQL with Redis, both at once. The exit status is 1 if anything was
lost, doubled or left stuck.
"""

import argparse
import json
import secrets
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from skyglean.sky.simulation.survey.design import Design
from skyglean.workers.stack_search import write_survey
from tests import servers
from tests.journeys import mayhem
from tests.journeys.installation import Installation

KILLS = 100  # On each kind of database.


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of the kills")
    parser.add_argument("--seed", type=int, default=secrets.randbits(32))
    parser.add_argument("--json", action="store_true")
    asked = parser.parse_args()
    if not servers.are_installed():
        sys.exit("This benchmark needs PostgreSQL's initdb and redis-server.")

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as threads:
        design = Design(seed=3, side_px=192, objects=5, implants=22, faintest_mag=25.0)
        survey = write_survey(design, Path(folder, "survey"))

        def run(name):
            scratch = Path(folder, name)
            scratch.mkdir()
            skyglean = Installation(scratch / "home", on_cluster=name == "postgresql")
            kills = KILLS // 10 if asked.quick else KILLS
            try:
                return mayhem.run(skyglean, survey, scratch, kills=kills, seed=asked.seed)
            finally:
                skyglean.kill()

        names = ["sqlite", "postgresql"]
        runs = dict(zip(names, threads.map(run, names), strict=True))

    totals = {key: sum(run[key] for run in runs.values()) for key in ("kills", *mayhem.FAULTS)}
    print(json.dumps(totals | {"seed": asked.seed} | runs, indent=None if asked.json else 2))
    sys.exit(any(totals[key] for key in mayhem.FAULTS))


if __name__ == "__main__":
    main()
