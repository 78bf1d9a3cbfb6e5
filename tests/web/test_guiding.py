import shutil
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from tests.samples import write_galaxies
from tests.web.driving import answers_of, label, run_import, work


@pytest.fixture
def galaxies(tmp_path):
    kinds = write_galaxies(tmp_path / "galaxies", spiral=60, satellite_trail=12, ring=10)
    return run_import(tmp_path / "galaxies", features=["morphology"]).hunts.get(), kinds


def rings_in_the_lead(hunt, kinds):
    work()
    leaders = hunt.latest_ranking().leaders["row"].to_pylist()[:6]
    return sum(kinds[name] == "ring" for name in hunt.dataset.store.ids(leaders))


def test_example_candidates_bring_their_kind_to_the_front(client, galaxies):
    hunt, kinds = galaxies
    assert rings_in_the_lead(hunt, kinds) < 4
    rings = [name for name, kind in kinds.items() if kind == "ring"][:3]
    client.post(reverse("change-examples", args=[hunt.pk]), {"ids": ", ".join(rings)})
    assert rings_in_the_lead(hunt, kinds) >= 4


def test_uploaded_stamps_do_too_without_becoming_finds(client, galaxies, tmp_path):
    hunt, kinds = galaxies
    write_galaxies(tmp_path / "elsewhere", seed=5, ring=3)
    archive = Path(shutil.make_archive(tmp_path / "rings", "zip", tmp_path / "elsewhere"))
    file = SimpleUploadedFile(archive.name, archive.read_bytes())
    address = reverse("change-examples", args=[hunt.pk])
    client.post(address, {"file": file})
    assert rings_in_the_lead(hunt, kinds) >= 4
    assert not answers_of(hunt)
    client.post(address, {"remove": hunt.example_sets.get().pk})
    assert rings_in_the_lead(hunt, kinds) < 4


def test_catalogue_columns_are_features_only_on_request(client, stamp_hunt):
    assert stamp_hunt.dataset.feature_sets == ["morphology"]
    label(stamp_hunt, {0: 5})
    client.post(reverse("add-features", args=[stamp_hunt.dataset_id]), {"name": "table"})
    work()
    stamp_hunt.dataset.refresh_from_db()
    assert list(stamp_hunt.dataset.load_pool().sets) == ["morphology", "table"]
    assert answers_of(stamp_hunt) == {0: "5"}
