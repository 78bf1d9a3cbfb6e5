"""When the machine is at fault, people are told so, and a browser is not told to drop a label."""

import errno
import os
import uuid
from unittest import mock

import numpy as np
import pyarrow as pa
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.urls import reverse

from skyglean.sky.errors import InputError
from skyglean.sky.store.files import write_arrow
from skyglean.webapp.backups import archives
from skyglean.webapp.backups.lock import backup_lock
from skyglean.webapp.datasets import models
from skyglean.webapp.datasets.integrity import damaged_files
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.explore.maps import laid_out, layout_path
from skyglean.webapp.hunts import examples, labels
from skyglean.webapp.jobs import broker, lifecycle
from skyglean.webapp.jobs.models import Job
from skyglean.webapp.uploads.models import Upload
from skyglean.webapp.uploads.receiving import write_piece
from skyglean.workers.housekeeping import clear_abandoned, tidy
from tests.samples import write_features, write_noise
from tests.web.driving import answers_of, label, run_import, work


@pytest.fixture
def client(client):
    client.raise_request_exception = False
    return client


def send(client, hunt, key):
    step = {"key": str(key), "labels": [{"row": 1, "answer": "5"}]}
    return client.post(reverse("step", args=[hunt.pk]), step, "application/json")


def forget_open_files():
    models._open_store.cache_clear()


def test_label_that_meets_a_full_database_is_saved_when_sent_again(client, hunt, monkeypatch):
    def fill_the_disk(*arguments):
        cursor = connection.cursor()
        if connection.vendor == "postgresql":
            cursor.execute("DO $$ BEGIN RAISE disk_full; END $$")
        cursor.execute("PRAGMA max_page_count = 1")  # No more pages than it has.
        try:
            cursor.execute("CREATE TABLE ballast AS SELECT zeroblob(50000000)")
        finally:
            cursor.execute("PRAGMA max_page_count = 1000000")

    key = uuid.uuid4()
    with monkeypatch.context() as patch:
        patch.setattr(labels, "request_ranking", fill_the_disk)
        refused = send(client, hunt, key)
    assert (refused.status_code, refused.text[:17]) == (503, "The disk is full.")
    assert answers_of(hunt) == {}
    assert send(client, hunt, key).status_code == 200
    assert answers_of(hunt) == {1: "5"}


def test_import_that_meets_a_full_disk_says_so_and_can_be_tried_again(tmp_path):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with mock.patch("os.fsync", full), pytest.raises(InputError, match="disk is full"):
        run_import(write_features(tmp_path / "t.csv", "abc"))
    lifecycle.retry(Job.objects.get())
    work()
    assert len(Dataset.objects.get().store) == 3


@pytest.mark.parametrize("harm", ["remove", "empty", "halve"])
@pytest.mark.parametrize(
    "name",
    [
        "batch.json",
        "catalogue-00000.arrow",
        "stamps-00000.arrow",
        "morphology-00000.npy",
        "morphology.npz",
    ],
)
def test_damaged_file_is_named_and_costs_no_label(client, stamp_hunt, name, harm):
    label(stamp_hunt, {0: 5})
    path = stamp_hunt.dataset.store.folders[0] / name
    whole = path.read_bytes()
    path.unlink()
    if harm != "remove":
        path.write_bytes(whole[: len(whole) // 2] if harm == "halve" else b"")
    forget_open_files()

    assert damaged_files(stamp_hunt.dataset) == [path]
    assert client.get("/").status_code == 200
    for page in ("candidate", "similar"):
        reply = client.get(reverse(page, args=[stamp_hunt.pk, 1]), HTTP_ACCEPT="text/html")
        assert reply.status_code == 200 or f"{name} is damaged" in reply.text

    path.write_bytes(whole)
    assert damaged_files(stamp_hunt.dataset) == []
    assert answers_of(stamp_hunt) == {0: "5"}


def test_label_that_meets_a_damaged_file_is_not_refused_for_good(client, hunt):
    (hunt.dataset.store.folders[0] / "batch.json").write_text("")
    forget_open_files()
    reply = send(client, hunt, uuid.uuid4())
    assert reply.status_code == 503
    assert "batch.json is damaged" in reply.text


def test_damaged_ranking_is_made_again(hunt):
    broker.prepare()
    leaders = hunt.latest_ranking().leaders.to_pydict()
    hunt.latest_ranking().path("leaders").unlink()
    tidy()
    work()
    assert hunt.latest_ranking().leaders.to_pydict() == leaders


def test_only_long_abandoned_drafts_are_cleared(hunt):
    old, new = (hunt.dataset.store.folders[0] / f".{name}.part" for name in ("old", "new"))
    for path in (old, new):
        path.touch()
    for path in set(old.parent.iterdir()) - {new}:
        os.utime(path, (0, 0))
    clear_abandoned()
    assert (old.exists(), new.exists(), damaged_files(hunt.dataset)) == (False, True, [])


def test_nothing_is_deleted_while_a_backup_is_being_written(client, hunt, monkeypatch):
    monkeypatch.setattr("skyglean.webapp.backups.lock.PATIENCE_SECONDS", 0)
    with backup_lock():
        reply = client.post(reverse("delete-dataset", args=[hunt.dataset_id]), {"name": "Survey"})
    assert "A backup is being written" in reply.text
    assert Dataset.objects.exists()


def test_restore_drops_scores_and_places_of_rows_that_the_backup_lacks(hunt):
    write_arrow(pa.table({"x": np.arange(40.0)}), layout_path(hunt.dataset))
    archives._drop_later_rows(hunt.dataset)
    assert laid_out(hunt.dataset) == 30


def test_ranking_that_met_a_full_disk_is_made_once_there_is_room(hunt):
    broker.prepare()
    label(hunt, {0: 5})
    full = OSError(errno.ENOSPC, "No space left on device")
    with mock.patch("os.fsync", side_effect=full), pytest.raises(InputError, match="disk is full"):
        work()
    tidy()
    work()
    assert hunt.latest_ranking().number == 2


def test_damaged_map_is_laid_out_again(client, hunt):
    layout_path(hunt.dataset).parent.mkdir()
    layout_path(hunt.dataset).write_text("ARROW1")
    assert client.get(reverse("map", args=[hunt.pk])).status_code == 200
    work()
    assert laid_out(hunt.dataset) == 30


def test_damaged_example_stamps_are_named(stamp_hunt, owner, tmp_path):
    examples.add_stamps(stamp_hunt, owner, [write_noise(tmp_path / "examples", "ab")], "batch")
    work()
    path = stamp_hunt.example_sets.get().folder / "morphology-00000.npy"
    path.unlink()
    assert damaged_files(stamp_hunt.dataset) == [path]


def test_upload_that_fills_the_disk_is_taken_off_it(owner):
    upload, piece = Upload.objects.create(user=owner), SimpleUploadedFile("a", b"a")
    write_piece(upload, "input/a", 0, piece)
    full = mock.patch("shutil.copyfileobj", side_effect=OSError(errno.ENOSPC, "No space"))
    with full, pytest.raises(InputError, match="No space"):
        write_piece(upload, "input/b", 0, piece)
    assert not upload.folder.exists()
