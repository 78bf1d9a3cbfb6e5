import csv
import io
import zipfile

import numpy as np
import pyarrow.parquet
import pytest
from astropy.table import Table
from django.urls import reverse

from tests.samples import write_features
from tests.web.driving import label, run_import, work

LONG_ID = "1705871155239323231"


def download(client, hunt, **query):
    return client.get(reverse("export", args=[hunt.pk]), query).getvalue()


def rows_of(content):
    return list(csv.DictReader(io.StringIO(content.decode())))


@pytest.fixture
def odd_hunt(tmp_path):
    ids = [LONG_ID, "=SUM(A1)", "007", "a};b"]
    hunt = run_import(write_features(tmp_path / "odd.csv", ids)).hunts.get()
    label(hunt, {0: 5, 1: 4, 2: 0})
    return hunt


def test_csv_has_ids_positions_labels_and_scores_best_first(client, hunt, owner):
    label(hunt, {4: 2, 7: 5})
    work()
    first, second, *rest = rows_of(download(client, hunt))
    assert [first[name] for name in ("id", "ra_deg", "dec_deg")] == ["c7", "10.07", "-5.5"]
    assert (first["label"], first["labelled_by"], second["id"]) == ("5", owner.username, "c4")
    scores = [float(row["score"]) for row in rest]
    assert len(scores) == 28
    assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize(
    ("select", "ids"), [("finds", ["c1"]), ("labelled", ["c1", "c3", "c2"]), ("archive", ["c2"])]
)
def test_selections(client, hunt, select, ids):
    label(hunt, {1: 4, 2: 0, 3: 3})
    assert [row["id"] for row in rows_of(download(client, hunt, select=select))] == ids


def test_formula_stays_text_and_long_id_stays_exact_in_csv(client, odd_hunt):
    ids = [row["id"] for row in rows_of(download(client, odd_hunt))]
    assert ids == [LONG_ID, "'=SUM(A1)", "007", "a};b"]


@pytest.mark.parametrize(
    ("name", "reader"), [("ecsv", "ascii.ecsv"), ("fits", "fits"), ("votable", "votable")]
)
def test_tables_keep_ids_and_units(client, odd_hunt, tmp_path, name, reader):
    (tmp_path / "out").write_bytes(download(client, odd_hunt, format=name))
    table = Table.read(tmp_path / "out", format=reader)
    assert list(table["id"]) == [LONG_ID, "=SUM(A1)", "007", "a};b"]
    assert table["ra_deg"].unit == "deg"
    assert table["ra_deg"][1] == 10.01


def test_parquet_keeps_ids_and_units(client, odd_hunt):
    table = pyarrow.parquet.read_table(io.BytesIO(download(client, odd_hunt, format="parquet")))
    assert table["id"][0].as_py() == LONG_ID
    assert table.schema.field("ra_deg").metadata[b"unit"] == b"deg"


@pytest.mark.parametrize("name", ["csv", "ecsv", "fits", "votable", "parquet", "regions", "stamps"])
def test_empty_selection_is_a_valid_file(client, stamp_hunt, name):
    response = client.get(
        reverse("export", args=[stamp_hunt.pk]), {"select": "finds", "format": name}
    )
    assert response.status_code == 200


def test_id_cannot_break_out_of_a_region(client, odd_hunt):
    lines = download(client, odd_hunt, format="regions").decode().splitlines()
    assert lines[2] == f'circle(10.0000000,-5.5000000,5") # text={{{LONG_ID}}}'
    assert lines[-1].endswith("text={a__b}")


def test_users_column_does_not_pass_for_our_label(client, tmp_path):
    (tmp_path / "f.csv").write_text("id,a,input_label,label,known\nx,1,2,spiral,1\ny,3,1,disc,0\n")
    first, _ = rows_of(download(client, run_import(tmp_path / "f.csv").hunts.get()))
    assert first["label"] == ""
    assert first["input_input_label"] in ("spiral", "disc")
    assert {"input_label", "input_known"} <= set(first)


def test_exported_stamps_import_with_the_same_pixels(client, stamp_hunt, tmp_path):
    (tmp_path / "out.zip").write_bytes(download(client, stamp_hunt, format="stamps"))
    assert len(zipfile.ZipFile(tmp_path / "out.zip").namelist()) == 12
    again = run_import(tmp_path / "out.zip", name="Again", features=["morphology"]).store
    original = stamp_hunt.dataset.store.stamp(3)
    np.testing.assert_array_equal(again.stamp(again.rows_of(["s03"])[0]).pixels, original.pixels)


def test_contact_sheet_is_a_pdf(client, stamp_hunt):
    assert download(client, stamp_hunt, format="sheet").startswith(b"%PDF")
