from dataclasses import dataclass

import pytest
from django.conf import settings
from filelock import FileLock

from skyglean.webapp.jobs import lifecycle
from skyglean.webapp.jobs.models import Job, Lane
from skyglean.workers.sharing import Shared


@dataclass(frozen=True)
class Tallying(Shared):
    kind = "tally"
    sizes = (10, 10, 20)

    def is_done(self, number):
        return number in done()

    def do(self, number, report):
        with (settings.HOME / "done").open("a") as stream:
            stream.write(str(number))


def done():
    (settings.HOME / "done").touch()
    return list(map(int, (settings.HOME / "done").read_text()))


@pytest.fixture
def job():
    return lifecycle.enqueue("import", {}, title="Importing", lane=Lane.BATCH)


def test_helper_does_one_shard_that_nobody_holds_and_leaves_one_invitation(home, job):
    lifecycle.claim(job.pk, "leader")
    with FileLock(home / "locks" / job.pk / "0.lock"):
        Tallying(job.pk).help()
        assert done() == [1]
    Tallying(job.pk).help()
    assert done() == [1, 0]
    assert Job.objects.get(kind="tally").arguments == {"name": job.pk}


def test_helper_does_nothing_for_a_job_that_has_ended(job):
    lifecycle.stop(Job.objects.all(), "Enough.")
    Tallying(job.pk).help()
    assert (done(), Job.objects.count()) == ([], 1)


def test_leader_waits_for_a_held_shard_and_does_it_if_its_holder_dies(home, job):
    holder, fractions, ready = FileLock(home / "locks" / "work" / "0.lock"), [], []
    holder.acquire()

    def report(fraction):
        fractions.append(fraction)
        if fractions.count(0.75) == 2:
            holder.release()

    Tallying("work").lead(job, report, ready.append)
    assert done() == [1, 2, 0]
    assert (fractions, set(ready)) == ([0, 0.25, 0.75, 0.75, 1], {0})
    assert list(Job.objects.all()) == [job]
