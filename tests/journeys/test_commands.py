import json
import sqlite3
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest

from tests.journeys.installation import Installation
from tests.samples import write_features

IDS = [f"{number:03}" for number in range(40)]


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    skyglean = Installation(folder / "home")
    assert "40 candidates" in skyglean(
        "import", write_features(folder / "t.csv", IDS), "--name", "T"
    )
    (folder / "labels.csv").write_text("id,label\n007,5\n")
    skyglean("labels", "T", folder / "labels.csv")
    yield skyglean
    skyglean.kill()


def test_replay_prints_only_json_and_changes_no_label(imported, tmp_path):
    truth, plot = tmp_path / "truth.csv", tmp_path / "curve.png"
    truth.write_text("id,score\n" + "".join(f"{name},{5 * (name < '010')}\n" for name in IDS))
    options = ["--ranker", "random", "--views", 50, "--seeds", 2, "--plot", plot, "--json"]
    (found,) = json.loads(imported("replay", "T", "--truth", truth, *options)).values()
    assert [(len(run), run[-1]) for run in found] == [(40, 10), (40, 10)]
    assert found[0] != found[1]
    assert plot.read_bytes().startswith(b"\x89PNG")
    assert imported.labels("T") == {"007": "5"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["import", "absent.csv", "--name", "X"], "absent.csv"),
        (["export", "X"], "The datasets are: T"),
        (["export", "T", "--output", "finds.docx"], "--format"),
    ],
)
def test_mistake_gets_a_message_and_no_traceback(imported, arguments, cause):
    finished = imported.attempt(*arguments)
    assert finished.returncode == 1
    assert cause in finished.stderr
    assert "Traceback" not in finished.stderr


def test_server_listens_on_loopback_and_refuses_a_second(imported):
    imported.serve()
    listening = [
        c.laddr.ip for c in imported.server.net_connections() if c.status == psutil.CONN_LISTEN
    ]
    assert listening == ["127.0.0.1"]
    assert "already serving" in imported.attempt("serve", "--no-browser").stderr
    assert imported.stop() == []


def test_folder_from_a_newer_version_is_refused(tmp_path):
    skyglean = Installation(tmp_path, on_cluster=False)
    skyglean("list")
    with sqlite3.connect(skyglean.home / "skyglean.sqlite3") as database:
        database.execute(
            "INSERT INTO django_migrations VALUES (999, 'hunts', '9999_new', '2030-01-01')"
        )
    assert "newer skyglean" in skyglean.attempt("list").stderr


def test_help_loads_no_heavy_library():
    script = "import sys, skyglean.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", script], text=True).split()
    assert not {"astropy", "django", "numpy", "pyarrow", "torch"} & set(loaded)


def test_deployed_settings_pass_djangos_checks_and_serve_behind_a_proxy(skyglean):
    skyglean.environment["SKYGLEAN_URL"] = "https://skyglean.example.org"
    checked = skyglean.python("manage.py", "check", "--deploy", "--fail-level", "WARNING")
    assert "no issues (0 silenced)" in checked

    link = urlsplit(skyglean.serve())
    proxied = HTTPConnection("127.0.0.1", skyglean.port)
    proxied.request("GET", f"{link.path}?{link.query}", headers={"Host": link.netloc})
    reply = proxied.getresponse()
    assert (link.scheme, reply.headers["Location"]) == ("https", "/")
    assert "Secure" in reply.headers["Set-Cookie"]
    assert "max-age" in reply.headers["Strict-Transport-Security"]
