"""Do in a test what a worker, a command or a vetter would."""

from skyglean.sky.errors import InputError
from skyglean.webapp.accounts.tokens import local_user
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.datasets.orders import ImportOrder
from skyglean.webapp.hunts import labels
from skyglean.webapp.jobs.models import Job, Lane
from skyglean.webapp.vetting import queue
from skyglean.webapp.vetting.lineups import Ranked
from skyglean.workers.runner import Progress, run_job


def work():
    """Run every waiting job, and raise the error of one that fails."""
    while job := Job.objects.filter(state=Job.State.WAITING).order_by("created_at").first():
        run_job(job.pk, Progress())
        job.refresh_from_db()
        if job.error:
            raise InputError(job.error)


def run_import(*paths, name="Survey", **order):
    ImportOrder(name, [str(path) for path in paths], **order).submit(local_user(), Lane.BATCH)
    work()
    return Dataset.objects.get(name=name)


def label(hunt, answers, user=None):
    """Record `answers`, by row, as one step."""
    responses = [labels.Response(row, answer=str(answer)) for row, answer in answers.items()]
    return labels.record(hunt, user or local_user(), responses)


def answers_of(hunt):
    return dict(hunt.verdicts.answered().values_list("row", "label__answer"))


def deal(hunt, tab, **wish):
    return queue.deal(Ranked(hunt, hunt.latest_ranking()), tab, **wish)
