"""Real files, against values that were read from them independently."""

import json

import numpy as np
import pytest

from skyglean.sky.candidates import STANDARD_COLUMNS
from skyglean.sky.formats import ReadOptions, inspect, read_labels, read_table
from tests.formats.making import load, peak, stamp_wcs


@pytest.fixture
def expected(samples):
    """Return the files that have a given fact, with all their facts."""
    facts = json.loads((samples / "expected.json").read_text())
    del facts["_about"]

    def having(fact):
        found = [(samples / name, each) for name, each in facts.items() if fact in each]
        assert found
        return found

    return having


def test_inspect_gives_the_true_values(samples):
    for name, truth in json.loads((samples / "inspect.json").read_text()).items():
        preview = inspect([samples / name], ReadOptions())
        found = {"rows": preview.rows, **vars(preview.first)}
        assert truth.pop("id", found["id"]) == found["id"], name
        assert {fact: found[fact] for fact in truth} == pytest.approx(truth, abs=1e-9, rel=0), name


def test_tables_have_their_rows_and_columns(expected):
    for path, truth in expected("n_columns"):
        assert read_table(path).shape == (truth["rows"], truth["n_columns"]), path


def test_tables_have_their_ids(expected):
    for path, truth in expected("first_ids"):
        # By itself, Tractor's OBJID would repeat in the next brick.
        options = {"id_column": "OBJID"} if "tractor" in path.name else {}
        assert load(path, **options).column("id")[:3] == truth["first_ids"], path


def test_features_keep_their_gaps(expected):
    [(path, truth)] = expected("nan_cells")
    [chunk] = load(path).chunks
    assert chunk.catalogue.num_columns == truth["features"] + 1
    assert sum(column.null_count for column in chunk.catalogue.columns) == truth["nan_cells"]


def test_images_have_their_centres(expected):
    for path, truth in expected("centre_icrs"):
        first = inspect([path], ReadOptions()).first
        # Hubble's lookup tables of distortion, which are not applied, amount to 0.02″.
        assert [first.ra, first.dec] == pytest.approx(truth["centre_icrs"], abs=2e-5), path


def test_alerts_have_their_ids_positions_times_and_pixels(expected):
    for path, truth in expected("ids"):
        result = load(path)
        first = result.rows[0]
        assert result.column("id") == truth["ids"], path
        assert (first.get("ra_deg"), first.get("dec_deg")) == (
            truth["first_ra"],
            truth["first_dec"],
        )
        if time := truth.get("time", {}).get("mjd_utc_mid"):
            assert first["mjd_utc"] == pytest.approx(time, abs=1e-9, rel=0)
        assert sum(np.isnan(s.pixels).any() for s in result.stamps) == truth["rows_with_nan"]
        row = 2 if "first_source_xy" in truth else -3
        for name, value in truth.get("first_pixel_row2_col5", {}).items():
            stamp = result.stamps[0]
            channel = stamp.channels.index(name.removeprefix("cutout").strip("_").lower())
            assert stamp.pixels[channel, row, 5] == value
        for field in result.schema:
            if field.name in STANDARD_COLUMNS.names:
                assert field.type == STANDARD_COLUMNS.field(field.name).type


def test_a_rubin_stamp_knows_where_its_source_is(expected):
    for path, truth in expected("first_source_xy"):
        wcs = stamp_wcs(load(path).stamps[0])
        pixel = wcs.all_world2pix([[truth["first_ra"], truth["first_dec"]]], 0)[0]
        assert pixel == pytest.approx(truth["first_source_xy"], abs=1e-3)


def test_an_impossible_time_is_left_out_and_counted(samples):
    result = load(samples / "lsst/fakeAlert_v7_4.avro")
    assert result.column("mjd_utc") == [None]
    assert any("time" in remark.reason for remark in result.amended)


def test_kbmod_is_the_same_in_each_container(samples, expected):
    [(_, truth)] = expected("uuids")
    first, *others = (
        load(samples / f"kbmod_reconstructed/results.{suffix}")
        for suffix in ("ecsv", "parquet", "hdf5")
    )
    assert [np.isnan(stamp.pixels).sum() for stamp in first.stamps] == truth["nan_pixels"]
    assert peak(first.stamps[0].pixels[0]) == (10, 10)
    for other in others:
        assert other.rows == first.rows
        np.testing.assert_array_equal(other.stamps[2].pixels, first.stamps[2].pixels)


def test_classy_detections_keep_their_objects(expected):
    [(path, truth)] = expected("objects")
    result = load(path)
    assert len(result.rows) == truth["rows"]
    assert sorted({str(index) for index in result.column("index")}) == truth["objects"]
    assert result.rows[0]["mjd_utc"] == truth["first_mjd"]


def test_anomalymatch_labels_find_their_pictures(expected):
    [(path, truth)] = expected("labels")
    labels = read_labels(path, ReadOptions()).matched(load(path.parent).column("id"))
    assert {f"{vote.id}.jpeg": vote.answer for vote in labels.votes} == truth["labels"]


def test_zooniverse_rows_are_all_accounted_for(expected):
    for path, truth in expected("subjects"):
        labels = read_labels(path, ReadOptions())
        assert len(labels.votes) + len(labels.skipped) == truth["rows"]
        assert len(labels.votes) <= truth["rows"] - truth["repeat_user_subject"]


def test_saved_triplets_are_shown_like_their_alerts(shared_data, samples):
    saved, alerts = load(shared_data / "ztf-triplets"), load(samples / "fink/ztf_alerts.parquet")
    stamp = saved.stamps[saved.column("id").index(alerts.rows[0]["id"])]
    assert stamp.channels == alerts.stamps[0].channels
    np.testing.assert_allclose(stamp.pixels, alerts.stamps[0].pixels, rtol=1e-3, atol=1e-3)
