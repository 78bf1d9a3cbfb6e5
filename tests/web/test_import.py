import numpy as np
import pytest
import timm

from skyglean.sky.errors import InputError
from skyglean.sky.store.batch import remarks_path
from skyglean.webapp.datasets.models import Batch, Dataset
from skyglean.webapp.jobs.models import Job
from skyglean.workers import embedding
from tests.samples import write_features, write_noise
from tests.web.driving import answers_of, label, run_import, work


@pytest.fixture
def no_network(monkeypatch):
    def unreachable(*args, **kwargs):
        raise ConnectionError

    monkeypatch.setattr(timm, "create_model", unreachable)


def ids_of(dataset):
    return dataset.store.catalogue["id"].to_pylist()


def test_import_returns_a_ranked_hunt(hunt):
    assert len(hunt.latest_ranking().leaders) == 30


def test_ids_stay_as_they_were_typed(tmp_path):
    ids = ["007", "7", "170587115523932323", "1e5"]
    assert ids_of(run_import(write_features(tmp_path / "f.csv", ids))) == ids


def test_one_candidate_is_enough(tmp_path):
    dataset = run_import(write_noise(tmp_path / "one", ["a"]), features=["morphology"])
    assert dataset.hunts.get().latest_ranking().leaders["row"].to_pylist() == [0]


def test_broken_stamp_is_listed_and_the_rest_are_imported(tmp_path):
    folder = write_noise(tmp_path / "stamps", "abc")
    (folder / "b.png").write_bytes((folder / "b.png").read_bytes()[:60])
    dataset = run_import(folder, features=["morphology"])
    assert ids_of(dataset) == ["a", "c"]
    assert "b.png" in remarks_path(dataset.batches.get().folder).read_text()


def test_failed_import_leaves_nothing(tmp_path, home):
    with pytest.raises(InputError, match="need stamps"):
        run_import(write_features(tmp_path / "f.csv", "abc"), features=["table", "morphology"])
    assert not Dataset.objects.exists()
    assert not list((home / "batches").iterdir())


def test_without_weights_the_import_uses_morphology_and_says_so(tmp_path, no_network):
    dataset = run_import(write_noise(tmp_path / "stamps", "abc"))
    assert (dataset.feature_sets, dataset.notice) == (
        ["morphology", "isophotes"],
        embedding.NO_WEIGHTS,
    )


def test_backbone_that_was_asked_for_is_never_quietly_dropped(tmp_path, no_network):
    with pytest.raises(InputError, match="weights of resnet50"):
        run_import(write_noise(tmp_path / "stamps", "abc"), backbone="resnet50")


def test_job_that_is_run_again_adds_no_second_batch(hunt):
    Job.objects.filter(kind="import").update(state=Job.State.WAITING)
    work()
    assert Batch.objects.count() == 1


def test_further_batch_keeps_labels_and_lands_in_the_same_space(hunt, tmp_path):
    label(hunt, {3: 5})
    dataset = run_import(write_features(tmp_path / "night2.csv", [f"n{i}" for i in range(5)]))
    features = dataset.store.features("table")
    np.testing.assert_allclose(features[30:], features[:5], atol=1e-6)  # They have the same values.
    assert answers_of(hunt) == {3: "5"}
    assert set(hunt.latest_ranking().leaders["row"].to_pylist()) == set(range(35)) - {3}


def test_repeated_file_adds_nothing(hunt, tmp_path):
    dataset = run_import(tmp_path / "features.csv")
    assert len(dataset.store) == 30
    assert dataset.batches.last().manifest.account == ["30 already in the dataset"]


def test_new_candidate_under_an_old_id_needs_a_prefix(hunt, tmp_path):
    night = write_features(tmp_path / "night2.csv", ["c0", "c1"], seed=1)
    with pytest.raises(InputError, match="different candidate with the id c0"):
        run_import(night)
    assert ids_of(run_import(night, id_prefix="n2-"))[30:] == ["n2-c0", "n2-c1"]


def test_further_batch_must_have_the_columns_that_are_ranked_on(hunt, tmp_path):
    (tmp_path / "other.csv").write_text("id,size,drb\nx,1,0\n")
    with pytest.raises(InputError, match="column colour"):
        run_import(tmp_path / "other.csv")
    assert Batch.objects.count() == 1


def test_table_cannot_be_added_to_a_dataset_of_stamps(stamp_hunt, tmp_path):
    with pytest.raises(InputError, match="no stamps"):
        run_import(write_features(tmp_path / "f.csv", "xyz"), name="Stamps")


def test_light_curves_are_ranked_on_their_shape(tmp_path):
    rows = [
        f"{name},{60000 + day},{18 - flare * (day == 9) + 0.01 * (day % 3)},0.02,r"
        for name, flare in {"calm": 0, "quiet": 0.01, "flare": 3, "outburst": 2.5}.items()
        for day in range(20)
    ]
    (tmp_path / "curves.csv").write_text("\n".join(["id,mjd,mag,magerr,band", *rows]))
    dataset = run_import(tmp_path / "curves.csv")
    features = dict(zip(ids_of(dataset), dataset.store.features("light_curve"), strict=True))
    distances = {name: np.linalg.norm(f - features["flare"]) for name, f in features.items()}
    assert sorted(distances, key=distances.get)[1] == "outburst"


def test_pixels_that_mark_bad_data_are_blank(tmp_path):
    pixels = np.ones((2, 8, 8), np.float32)
    pixels[0, 0, :2] = -3.4e38, np.inf
    np.save(tmp_path / "stamps.npy", pixels)
    stamp = run_import(tmp_path / "stamps.npy", features=["morphology"]).store.stamp(0)
    assert np.isnan(stamp.pixels).sum() == 2


def test_zooniverse_export_does_not_pass_for_candidates(shared_data):
    with pytest.raises(InputError, match="holds labels"):
        run_import(shared_data / "formats/zooniverse/cls_export.csv")
