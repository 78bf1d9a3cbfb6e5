"""Several workers, on real PostgreSQL and Redis."""

import re
import socket

import numpy as np
import pytest

from tests import servers
from tests.journeys.installation import Installation, wait_for
from tests.samples import write_features

STAMPS = 15_000  # More than the sample, in four shards.


def features_of(installation):
    return installation.contents()["Noise"]["features"]


def test_killing_one_of_two_workers_mid_job_changes_no_result(cluster, tmp_path):
    np.save(tmp_path / "s.npy", np.random.default_rng(0).normal(size=(STAMPS, 9, 9)).astype("f4"))
    calm = Installation(tmp_path / "calm", on_cluster=False)
    undisturbed = calm.start(
        "import", tmp_path / "s.npy", "--name", "Noise", "--features", "morphology"
    )
    workers = [cluster.start("worker") for _ in range(2)]
    assert all("Working for" in worker.stdout.readline() for worker in workers)
    order = f"ImportOrder('Noise', [{str(tmp_path / 's.npy')!r}], features=['morphology'])"
    cluster.python("-c", SUBMIT.format(order=order))

    def both_busy():
        busy = dict(cluster.query("SELECT kind, worker FROM jobs_job WHERE state = 'running'"))
        return len(busy) == 2 and busy

    leader = int(wait_for(both_busy)["import"].split(":")[-1])
    (victim,) = [each for each in workers if each.children()[0].pid == leader]
    victim.kill()

    state = "SELECT attempts FROM jobs_job WHERE kind = 'import' AND state = 'done'"
    assert wait_for(lambda: cluster.query(state)) == [(2,)]
    assert undisturbed.wait() == 0
    assert features_of(cluster) == features_of(calm)
    assert cluster("export", "Noise") == calm("export", "Noise")


SUBMIT = """
from skyglean.commands.session import open_data_folder
user = open_data_folder()
from skyglean.webapp.datasets.orders import ImportOrder
{order}.submit(user, "batch")
"""


def test_doctor_names_each_part_that_is_down_and_hides_passwords(cluster):
    well = cluster("doctor")
    assert "PostgreSQL 1" in well
    assert servers.broker().password not in well

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for name in ("SKYGLEAN_DATABASE_URL", "SKYGLEAN_BROKER_URL"):
            address = f"@127.0.0.1:{deaf.getsockname()[1]}"
            cluster.environment[name] = re.sub(r"@[\d.:]+", address, cluster.environment[name])
        ill, listing = cluster.attempt("doctor"), cluster.attempt("list")
    assert ill.returncode == 1
    assert "correct SKYGLEAN_DATABASE_URL" in ill.stdout
    assert "Start Redis" in ill.stdout
    assert listing.stderr.startswith("skyglean: PostgreSQL cannot be used")
    assert servers.postgresql().password not in ill.stdout + listing.stderr


def test_folder_and_database_that_do_not_belong_together_are_refused(cluster, tmp_path):
    cluster("import", write_features(tmp_path / "t.csv", "abc"), "--name", "T")
    without_database = Installation(cluster.home, on_cluster=False)
    assert "the database is empty" in without_database.attempt("list").stderr
    cluster.environment["SKYGLEAN_HOME"] = str(tmp_path / "not-mounted")
    assert "the folder that the server uses" in cluster.attempt("worker").stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SKYGLEAN_DATABASE_URL", "mysql://user:secret@127.0.0.1/x"),
        ("SKYGLEAN_DATABASE_URL", "postgresql://user:secret#@127.0.0.1/x"),
        ("SKYGLEAN_BROKER_URL", "127.0.0.1:secret"),
        ("SKYGLEAN_URL", "https://example.org/secret"),
    ],
)
def test_setting_that_cannot_work_is_named_and_not_repeated(skyglean, name, value):
    skyglean.environment[name] = value
    message = skyglean.attempt("list").stderr
    assert message.startswith(f"skyglean: {name} must read")
    assert "secret" not in message
