"""Keep an import, a training and a rescue under way, and try again whichever fails.

    python -m tests.journeys.feeder STAMPS

Once standard input closes it starts no more, and prints how they all ended.
"""

import json
import select
import sys
import time
from collections import Counter

from skyglean.commands.session import find_hunt, open_data_folder

PATIENCE_SECONDS = 180


def main(stamps):
    user = open_data_folder()
    from skyglean.webapp.classifiers.orders import TrainingOrder
    from skyglean.webapp.datasets.orders import ImportOrder
    from skyglean.webapp.jobs import lifecycle
    from skyglean.webapp.jobs.models import Job, Lane
    from skyglean.webapp.rescue import tracks

    hunt, failures = find_hunt("Survey", None), Counter()
    training = TrainingOrder(recipe={"steps": 40, "examples": 200, "networks": 1})
    submit = {
        "import": lambda n: ImportOrder("Noise", [stamps], id_prefix=f"{n}-").submit(user, "batch"),
        "train": lambda n: training.submit(hunt, user, Lane.BATCH),
        "link": lambda n: tracks.request_everything(hunt, user, [], Lane.BATCH),
    }
    unfinished = Job.objects.exclude(state=Job.State.DONE)

    def retry_the_failed():
        for job in unfinished.filter(state=Job.State.FAILED):
            failures[job.error] += 1
            lifecycle.retry(job)

    while not select.select([sys.stdin], [], [], 0.3)[0]:
        retry_the_failed()
        for kind in set(submit) - set(unfinished.values_list("kind", flat=True)):
            submit[kind](Job.objects.filter(kind=kind).count())

    deadline = time.monotonic() + PATIENCE_SECONDS
    while unfinished.exists() and time.monotonic() < deadline:
        retry_the_failed()
        time.sleep(0.3)
    done = Counter(Job.objects.filter(user=user, state="done").values_list("kind", flat=True))
    print(json.dumps({"stuck": unfinished.count(), "failures": failures, "done": done}))


if __name__ == "__main__":
    main(sys.argv[1])
