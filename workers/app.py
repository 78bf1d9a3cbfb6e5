"""The Celery app. Its one task runs whichever job it is given the id of."""

import warnings

from celery.exceptions import SecurityWarning
from django.db import close_old_connections

from skyglean.ml.rankers import DEFAULT_RANKER, make_ranker
from skyglean.sky.formats.offline import forbid_downloads
from skyglean.webapp.jobs.broker import TASK_NAME, celery_app
from skyglean.webapp.jobs.queues import Queue
from skyglean.workers.runner import Progress, run_job

app = celery_app()


@app.task(name=TASK_NAME)
def run(job_id: str) -> None:
    close_old_connections()
    run_job(job_id, Progress())


def work(queue: str) -> None:
    forbid_downloads()
    if queue == Queue.INTERACTIVE:
        make_ranker(DEFAULT_RANKER)  # Load its libraries now, and not on somebody's first label.
    # Celery warns root users on account of pickle, and this app accepts only JSON.
    warnings.simplefilter("ignore", SecurityWarning)
    # The solo pool, because a child forked after torch has run hangs.
    options = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
    app.Worker(pool="solo", queues=[queue], quiet=True, **options).start()
