import pytest

from skyglean.ml.features import EXTRACTORS
from skyglean.sky.errors import InputError
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.jobs.models import Job
from skyglean.workers import runner
from skyglean.workers.embedding import add_feature_set
from skyglean.workers.runner import Progress
from tests.samples import write_noise
from tests.web.driving import run_import, work

JOB = Job()


@pytest.fixture
def dataset(db, settings, tmp_path, monkeypatch):
    """Two batches of stamps."""
    monkeypatch.setattr(runner, "HEARTBEAT_SECONDS", 3600)
    settings.HOME = tmp_path
    run_import(write_noise(tmp_path / "first", "abcd"), features=["morphology"])
    return run_import(write_noise(tmp_path / "second", "efg", seed=1))


def test_added_set_survives_a_crash_and_reaches_every_batch(dataset, tmp_path):
    def crash(stage, done):
        if stage.startswith("Embedding") and done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        add_feature_set(JOB, dataset, "byol", Progress(crash))
    assert Dataset.objects.get().feature_sets == ["morphology"]

    before = dataset.hunts.get().latest_ranking().number
    for _ in range(2):
        add_feature_set(JOB, dataset, "byol", Progress())
    work()
    assert dataset.hunts.get().latest_ranking().number == before + 1

    sets = run_import(write_noise(tmp_path / "third", "hi", seed=2)).load_pool().sets
    assert {name: len(features) for name, features in sets.items()} == {"morphology": 9, "byol": 9}


def test_byol_can_be_asked_for_at_import(dataset, tmp_path):
    learned = run_import(tmp_path / "first", name="Learned", features=["byol"])
    assert learned.load_pool().sets["byol"].var(0).sum() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "message"), [("table", "no column of numbers"), ("colour", ", ".join(EXTRACTORS))]
)
def test_set_that_cannot_be_made_is_refused(dataset, name, message):
    with pytest.raises(InputError, match=message):
        add_feature_set(JOB, dataset, name, Progress())
