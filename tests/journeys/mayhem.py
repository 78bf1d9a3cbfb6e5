"""Kill the server and its workers at random while clients label, and count what was lost."""

import json
import random
import subprocess
import sys
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import psutil
import urllib3

from tests.journeys.installation import CHECKOUT, Installation, wait_for
from tests.samples import brightest_object

CLIENTS = 4
STAMPS = 2500  # Two shards.
FAULTS = (
    "labels_lost",
    "labels_doubled",
    "verdicts_wrong",
    "labels_not_in_backup",
    "candidates_lost_or_doubled",
    "jobs_stuck",
)

CREDENTIALS = """
from skyglean.commands.session import find_hunt, open_data_folder
user = open_data_folder()
from skyglean.webapp.accounts import tokens
hunt = find_hunt("Noise", None)
print(tokens.issue(user, "api"), hunt.pk, *hunt.dataset.store.ids(range(400)))
"""
STORED_LABELS = """
SELECT a.key, l.row, l.answer FROM hunts_action a JOIN hunts_label l ON l.action_id = a.id
WHERE a.hunt_id = '{}'
"""


def run(skyglean, survey_files, scratch, *, kills, seed):
    _prepare(skyglean, survey_files, scratch)
    token, hunt, *ids = skyglean.python("-c", CREDENTIALS).split()
    skyglean.serve()
    vetters = Vetters(f"http://127.0.0.1:{skyglean.port}/api/hunts/{hunt}/labels", token, ids)
    feeder = subprocess.Popen(
        [sys.executable, "-m", "tests.journeys.feeder", scratch / "stamps.npy"],
        env=skyglean.environment,
        cwd=CHECKOUT,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    chance = random.Random(seed)
    with feeder, ThreadPoolExecutor(CLIENTS) as threads:
        clients = [threads.submit(vetters.vet, number, seed) for number in range(CLIENTS)]
        try:
            struck = Counter(_kill_one(skyglean, chance) for _ in range(kills))
            before_backup = set(vetters.acknowledged)
            skyglean("backup", scratch / "backup.zip")
        finally:
            vetters.leaving.set()
        for client in clients:
            client.result()
        jobs = json.loads(feeder.communicate()[0])

    restored = Installation(scratch / "restored", on_cluster=False)
    restored("restore", scratch / "backup.zip")
    stored = _stored_labels(skyglean, hunt)
    verdicts = f"""SELECT v.row, l.answer FROM hunts_verdict v
        JOIN hunts_label l ON v.label_id = l.id WHERE v.hunt_id = '{hunt}'"""
    last_words = {row: answer for _, row, answer in vetters.acknowledged}
    candidates = int(skyglean("list").split("Noise: ")[1].split()[0].replace(",", ""))
    return {
        "kills": struck.total(),
        "labels": len(vetters.acknowledged),
        "labels_lost": len(set(vetters.acknowledged) - set(stored)),
        "labels_doubled": (Counter(stored) - Counter(vetters.acknowledged)).total(),
        "verdicts_wrong": len(set(skyglean.query(verdicts)) ^ set(last_words.items())),
        "labels_not_in_backup": len(before_backup - set(_stored_labels(restored, hunt))),
        "candidates_lost_or_doubled": abs(candidates - STAMPS * (1 + jobs["done"]["import"])),
        "jobs_stuck": jobs["stuck"],
        "jobs_done": jobs["done"],
        "jobs_failed_and_retried": jobs["failures"],
        "struck": dict(sorted(struck.items())),
    }


def _prepare(skyglean, survey_files, scratch):
    np.save(scratch / "stamps.npy", np.random.default_rng(0).normal(size=(STAMPS, 9, 9)))
    skyglean("import", scratch / "stamps.npy", "--name", "Noise", "--features", "morphology")
    first, second, lost = (night["candidate"] for night in brightest_object(survey_files))
    options = ["--obscode", 568, "--zero-point", 30, "--features", "table"]
    skyglean(
        "import", *survey_files.results, "--name", "Survey", "--reject-if", f"id = {lost}", *options
    )
    (scratch / "labels.csv").write_text(f"id,label\n{first},real\n{second},real\n")
    skyglean("labels", "Survey", scratch / "labels.csv")


class Vetters:
    """Each has candidates of its own, and sends a label again until it is acknowledged."""

    def __init__(self, address, token, ids):
        self.address, self.ids = address, ids
        self.pool = urllib3.PoolManager(
            maxsize=CLIENTS, headers={"Authorization": f"Bearer {token}"}
        )
        self.acknowledged = []
        self.leaving = threading.Event()

    def vet(self, number, seed):
        chance = random.Random(f"{seed} {number}")
        while not self.leaving.wait(chance.uniform(0, 1)):
            row = chance.randrange(number, len(self.ids), CLIENTS)
            key, answer = uuid.uuid4(), chance.choice("012345")
            self._save({"key": str(key), "answers": {self.ids[row]: answer}})
            self.acknowledged.append((key.hex, row, answer))

    def _save(self, step):
        def is_saved():
            with suppress(urllib3.exceptions.HTTPError):
                reply = self.pool.request("POST", self.address, json=step, retries=False)
                assert reply.status == 200, reply.data
                return True
            time.sleep(0.2)
            return False

        wait_for(is_saved)


def _kill_one(skyglean, chance):
    """Returns the victim, and the work that it had last reported."""

    def running(lane):
        states = "state = 'running' AND (stage <> '' OR kind = 'rank')"
        return skyglean.query(
            f"SELECT kind, stage FROM jobs_job WHERE {states} AND lane = '{lane}'"
        )

    victim = chance.choices(["server", "batch", "interactive"], [2, 2, 1])[0]
    lane = "interactive" if victim == "interactive" else "batch"
    wait_for(lambda: running(lane))
    time.sleep(chance.uniform(0, 2 if lane == "batch" else 0))
    kind, stage = (running(lane) or [("between jobs", "")])[0]
    if victim == "server":
        skyglean.server.kill()
        skyglean.server.communicate()
        skyglean.serve()
    else:
        worker = wait_for(lambda: _worker(skyglean, lane))
        worker.kill()
        wait_for(lambda: _worker(skyglean, lane) not in (None, worker))
    return f"{victim}, in {kind} {stage.lower()}".strip()


def _worker(skyglean, lane):
    with suppress(psutil.Error):
        return next((each for each in skyglean.server.children() if lane in each.cmdline()), None)


def _stored_labels(skyglean, hunt):
    rows = skyglean.query(STORED_LABELS.format(hunt))
    return [(uuid.UUID(str(key)).hex, row, answer) for key, row, answer in rows]
