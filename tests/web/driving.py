"""Do in a test what a worker, a command or a vetter would."""

from skyglean.sky.errors import InputError
from skyglean.webapp.accounts.tokens import local_user
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.datasets.orders import ImportOrder
from skyglean.webapp.hunts import labels
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.hunts.rankings import request_ranking
from skyglean.webapp.jobs.models import Job, Lane
from skyglean.webapp.vetting import queue
from skyglean.webapp.vetting.lineups import LINEUPS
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
    responses = [
        labels.Response(row, answer=str(answer), ranking_number=1)
        for row, answer in answers.items()
    ]
    return labels.record(hunt, user or local_user(), responses)


def answers_of(hunt):
    return dict(hunt.verdicts.answered().values_list("row", "label__answer"))


def deal(hunt, tab, user=None, lineup="ranked", **wish):
    lineup = LINEUPS[lineup](hunt, user or local_user(), hunt.latest_ranking())
    return queue.deal(lineup, tab, **wish)


def configure(hunt, **settings):
    Hunt.objects.filter(pk=hunt.pk).update(**settings)
    request_ranking(hunt)
    work()
    hunt.refresh_from_db()


def settings_of(hunt, **changes):
    """The settings form as its page would send it."""
    names = ("question", "ranker", "audit_share", "overlap_share", "repeats", "repeat_arcsec")
    return {name: getattr(hunt, name) for name in names} | changes


def vet(hunt, user, answer_for, views=99, lineup="ranked"):
    """Answer what the queue offers, one at a time, and return the rows in the order seen."""
    seen = []
    while len(seen) < views and (offers := deal(hunt, "tab", user, lineup, keep=[], want=1).offers):
        row, reason = offers[0].row, offers[0].reason
        response = labels.Response(
            row, answer=str(answer_for(row)), ranking_number=1, reason=reason
        )
        labels.record(hunt, user, [response])
        seen.append(row)
    return seen
