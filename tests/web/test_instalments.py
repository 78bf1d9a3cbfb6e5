"""A large batch of stamps can be vetted while the rest of it is embedded."""

import numpy as np
import pytest
from django.urls import reverse

from skyglean.ml.features import embedding
from skyglean.sky.errors import InputError
from skyglean.sky.store import writer
from skyglean.webapp.datasets.cuts import cut_mask
from skyglean.webapp.datasets.models import Batch, Dataset
from skyglean.webapp.datasets.orders import ImportOrder
from skyglean.webapp.jobs import lifecycle
from skyglean.webapp.jobs.models import Job, Lane
from skyglean.workers import importing
from skyglean.workers.ranking import rerank
from skyglean.workers.runner import Progress, run_job
from tests.samples import write_features, write_noise
from tests.web.driving import answers_of, label, run_import, work

IDS = [f"s{number:02}" for number in range(60)]  # In shards of 4, 8, 16 and 32.


@pytest.fixture
def order(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "FIRST_SHARD_STAMPS", 4)
    for module in (embedding, importing):
        monkeypatch.setattr(module, "SAMPLE_ROWS", 10)
    write_noise(tmp_path / "stamps", IDS)
    reading = {"catalogue": str(write_features(tmp_path / "catalogue.csv", IDS))}
    return {"reading": reading, "features": ["morphology"], "reject_if": "drb = 0"}


@pytest.fixture
def interrupted(order, tmp_path, owner):
    """The job of an import whose worker died once twelve candidates were in."""

    def die(stage, fraction):
        if Batch.objects.filter(shards=2).exists():
            raise KeyboardInterrupt

    job = ImportOrder("Survey", [str(tmp_path / "stamps")], **order).submit(owner, Lane.BATCH)
    with pytest.raises(KeyboardInterrupt):
        run_job(job.pk, Progress(die))
    job.refresh_from_db()
    return job


def test_labels_given_during_the_import_stay_and_the_end_is_the_same(interrupted, order, tmp_path):
    hunt = Dataset.objects.get().hunts.get()
    rerank(hunt.pk)
    assert sorted(hunt.latest_ranking().leaders["row"].to_pylist()) == [*range(1, 10), 11]
    label(hunt, {3: 5})

    lifecycle.recover(interrupted.worker)
    work()
    dataset, calm = Dataset.objects.get(), run_import(tmp_path / "stamps", name="Calm", **order)
    assert dataset.store.catalogue["id"].to_pylist() == IDS
    assert np.array_equal(dataset.store.features("morphology"), calm.store.features("morphology"))
    assert np.flatnonzero(cut_mask(dataset)).tolist() == list(range(0, 60, 10))
    assert answers_of(hunt) == {3: "5"}
    assert (dataset.batches.get().shards, hunt.latest_ranking().pool_size) == (None, 60)


def test_stopped_import_keeps_what_is_in_and_the_same_files_add_the_rest(
    client, interrupted, order, tmp_path
):
    client.post(reverse("job-stop", args=[interrupted.pk]))
    assert "has 60 in all" in client.get(Dataset.objects.get().get_absolute_url()).text

    dataset = run_import(tmp_path / "stamps", **order)
    assert dataset.store.catalogue["id"].to_pylist() == IDS
    assert [batch.first_row for batch in dataset.batches.all()] == [0, 12]

    lifecycle.retry(interrupted)
    with pytest.raises(InputError, match="Another batch was added"):
        work()
    assert len(Dataset.objects.get().store) == 60


def test_deleting_the_dataset_stops_its_import(client, interrupted, home):
    client.post(reverse("delete-dataset", args=[Dataset.objects.get().pk]), {"name": "Survey"})
    assert Job.objects.get(pk=interrupted.pk).error == "Survey was deleted."
    assert not list((home / "batches").iterdir())


def test_sample_is_not_embedded_twice_and_changes_no_feature(order, tmp_path, monkeypatch):
    extract, counts = embedding._extract, []

    def counting(extractors, store, rows, progress):
        counts.append(len(rows))
        return extract(extractors, store, rows, progress)

    monkeypatch.setattr(embedding, "_extract", counting)
    run_import(tmp_path / "stamps", **order)
    assert sum(counts) == 60
    features = run_import(tmp_path / "stamps", id_prefix="again-").store.features("morphology")
    np.testing.assert_allclose(features[:60], features[60:], atol=1e-4)
