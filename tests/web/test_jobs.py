import ssl

import pytest
from django.urls import reverse
from django.utils import timezone

from skyglean.sky.errors import InputError
from skyglean.webapp.datasets.models import batch_folder
from skyglean.webapp.jobs import broker, lifecycle
from skyglean.webapp.jobs.models import Job, Lane, Worker
from skyglean.workers.housekeeping import tidy
from skyglean.workers.runner import Progress, run_job
from tests.web.driving import run_import


@pytest.fixture
def job(owner):
    broker.prepare()
    return lifecycle.enqueue(
        "import", {"name": "Later"}, title="Importing", lane=Lane.BATCH, user=owner
    )


def state_after_silence(job):
    Job.objects.update(alive_at=timezone.now() - lifecycle.SILENCE)
    tidy()
    job.refresh_from_db()
    return job.state


def test_only_one_worker_wins_a_job(job):
    assert [lifecycle.claim(job.pk, worker) for worker in "ab"] == [job, None]


def test_job_whose_worker_keeps_dying_fails_with_a_reason(job):
    states = []
    while lifecycle.claim(job.pk, "a"):
        states.append(state_after_silence(job))
    assert states == ["waiting", "waiting", "failed"]
    assert "died 3 times" in job.error


def test_stopping_the_server_does_not_use_up_attempts(job):
    for _ in range(5):
        assert lifecycle.claim(job.pk, "a")
        lifecycle.hand_back("a")
    job.refresh_from_db()
    assert (job.state, job.attempts) == ("waiting", 0)


def test_worker_given_up_for_dead_cannot_finish_the_job(job):
    stale = lifecycle.claim(job.pk, "a")
    state_after_silence(job)
    lifecycle.claim(job.pk, "b")
    lifecycle.report(stale, state=Job.State.DONE)
    assert Job.objects.get().state == "running"


def test_killed_command_fails_and_its_half_batch_is_removed(hunt, job):
    Job.objects.filter(pk=job.pk).update(lane=Lane.TERMINAL, state=Job.State.RUNNING)
    batch_folder(job.pk).mkdir(exist_ok=True)
    assert state_after_silence(job) == "failed"
    assert not batch_folder(job.pk).exists()
    assert hunt.dataset.batches.get().folder.exists()


def test_failed_job_shows_its_reason_and_can_be_tried_again(client, tmp_path):
    with pytest.raises(InputError):
        run_import(tmp_path / "absent.csv")
    assert "absent.csv" in client.get("/").text
    client.post(reverse("job-retry", args=[Job.objects.get().pk]))
    assert Job.objects.get().state == "waiting"


@pytest.fixture
def sent(monkeypatch):
    """The queue of each message that is sent from now on."""
    queues = []
    monkeypatch.setattr(broker, "send", lambda job_id, queue: queues.append(queue) or True)
    return queues


def test_work_goes_to_the_gpu_queue_only_while_a_worker_listens_to_it(job, sent):
    Worker("a", "gpu").save()
    state_after_silence(job)
    Worker.objects.update(alive_at=timezone.now() - lifecycle.SILENCE)
    state_after_silence(job)
    assert sent == ["gpu", "batch"]


def test_waiting_job_says_which_worker_it_lacks(client, job):
    Worker("a", "interactive").save()
    assert "skyglean worker --queue batch" in client.get(job.get_absolute_url()).text
    Worker("b", "batch").save()
    assert "Waiting for a worker" in client.get(job.get_absolute_url()).text


def test_stopped_job_ends_at_its_next_step(client, job):
    running, progress = lifecycle.claim(job.pk, "a"), Progress()
    advance = progress.stage("Reading")
    client.post(reverse("job-stop", args=[job.pk]))
    progress.is_wanted = lifecycle.report(running)
    with pytest.raises(InputError):
        advance(0.5)
    assert "Try again" in client.get(job.get_absolute_url()).text


def test_broker_is_ours_and_its_certificate_is_checked(settings, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", "memory://")
    settings.BROKER_URL = "rediss://127.0.0.1:1"
    link = broker.celery_app.__wrapped__().connection_for_write()  # Which does not connect yet.
    assert (link.hostname, link.ssl["ssl_cert_reqs"]) == ("127.0.0.1", ssl.CERT_REQUIRED)


def test_reason_that_quotes_damaged_bytes_is_still_recorded(job, monkeypatch):
    def fail(job, progress):
        raise InputError("a\0b\udcff")

    monkeypatch.setattr("skyglean.workers.importing.import_files", fail)
    run_job(job.pk, Progress())
    assert Job.objects.get().error == "a?b?"
