"""What earlier releases stored, and what a backup holds, opens whole."""

import json
import stat
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.journeys.installation import Installation

RELEASES = sorted((Path(__file__).parents[1] / "stored").glob("*.zip"))

USE_EVERYTHING = """
from skyglean.notebook import open_hunt
from django.test import Client
from skyglean.webapp.accounts.tokens import local_user
from skyglean.webapp.hunts.models import Hunt

client = Client(HTTP_HOST="localhost")
client.force_login(local_user())
for hunt in Hunt.objects.all():
    pages = ["", "finds/", "table/", "archive/", "progress/", "settings/", "candidates/0"]
    pages += [f"rescue/{track.number}/" for track in hunt.tracks.all()]
    for page in pages:
        assert client.get(f"/hunts/{hunt.pk}/{page}").status_code == 200, page
hunt = open_hunt("Stamps")
hunt.label({hunt.queue(1)["id"][0]: 5})
print(len(hunt.finds()))
"""

TYPE_WHAT_ONLY_SQLITE_TAKES = """
from skyglean.commands.session import open_data_folder
open_data_folder().tokens.create(digest="0", purpose="api", name="\\0" + "x" * 200)
"""


def stored_in(release):
    return json.loads(release.with_suffix(".json").read_text())


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_data_folder_of_a_release_opens_whole_and_can_be_worked_on(release, tmp_path):
    ZipFile(release).extractall(tmp_path)
    skyglean = Installation(tmp_path, on_cluster=False)
    assert skyglean.contents() == stored_in(release)
    assert skyglean.python("-c", USE_EVERYTHING) == "2\n"


def test_backups_carry_everything_from_sqlite_to_postgresql_and_back(cluster, tmp_path):
    first, last = (Installation(tmp_path / name, on_cluster=False) for name in ("first", "last"))
    ZipFile(RELEASES[-1]).extractall(first.home)
    first.python("-c", TYPE_WHAT_ONLY_SQLITE_TAKES)
    first("backup", tmp_path / "1.zip")
    assert "Stamps: 15 candidates, 5 labels" in cluster("restore", tmp_path / "1.zip")
    assert cluster.contents() == stored_in(RELEASES[-1])
    assert cluster.query("SELECT name FROM accounts_token") == [("\ufffd" + "x" * 99,)]
    assert cluster.python("-c", USE_EVERYTHING) == "2\n"

    cluster("backup", tmp_path / "2.zip")
    ((session,),) = cluster.query("SELECT session_key FROM django_session")
    assert session.encode() not in (tmp_path / "2.zip").read_bytes()
    last("restore", tmp_path / "2.zip")
    assert last.contents() == cluster.contents()
    assert stat.S_IMODE((tmp_path / "2.zip").stat().st_mode) == 0o600


def test_neither_command_can_destroy_anything(skyglean, tmp_path):
    whole = RELEASES[0].read_bytes()
    middle = len(whole) // 2
    (tmp_path / "bad.zip").write_bytes(whole[:middle] + bytes(50) + whole[middle + 50 :])
    assert "is damaged" in skyglean.attempt("restore", tmp_path / "bad.zip").stderr
    assert "no datasets to back up" in skyglean.attempt("backup", tmp_path / "new.zip").stderr

    skyglean("restore", RELEASES[0])
    assert "would replace" in skyglean.attempt("restore", RELEASES[0]).stderr
    assert "a name of its own" in skyglean.attempt("backup", tmp_path / "bad.zip").stderr
