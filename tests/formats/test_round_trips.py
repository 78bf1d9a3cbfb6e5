"""Whatever is written in a format that skyglean parses itself comes back with its values."""

import csv
import io
import json
from datetime import datetime, timedelta

import h5py
import numpy as np
import pytest
import zarr
from astropy.coordinates import SkyCoord
from astropy.table import Table
from astropy.wcs import WCS
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from skyglean.sky.formats import ReadOptions, read_labels, read_table
from skyglean.sky.formats.names import POSITIONS
from tests.formats.making import (
    avro_bytes,
    image_bytes,
    load,
    picture_bytes,
    ramp,
    sky_header,
    tarred,
    zipped,
)

quick = settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
NUMBERS = st.floats(allow_nan=False, allow_infinity=False)
WORDS = st.text("abcXYZ019", min_size=1, max_size=8)
RA, DEC = st.floats(1, 359), st.floats(-80, 80)


def rows_of(*columns):
    return st.lists(st.tuples(*columns), min_size=1, max_size=5)


def values(path):
    return [tuple(row.values()) for row in read_table(path).to_pylist()]


def as_csv(*rows):
    stream = io.StringIO()
    csv.writer(stream).writerows(rows)
    return stream.getvalue()


@quick
@given(
    rows_of(NUMBERS, NUMBERS),
    st.sampled_from(
        [
            ("# 1 FLUX Flux [count]\n# 2 SIZE Size\n", "  {}  {}\n"),
            ("flux size\n", "{}   {}\n"),
            ("", "lh: {} flux: {}\n"),
        ]
    ),
)
def test_sextractor_spaced_and_kbmod_text(write, rows, layout):
    header, line = layout
    assert values(write("t", header + "".join(line.format(*row) for row in rows))) == rows


@quick
@given(rows_of(st.integers(0, 39), st.integers(0, 9999), *[NUMBERS] * 11))
def test_classy(write, rows):
    lines = "".join(" ".join(map(str, row)) + "\n" for row in rows)
    assert values(write("t.det", f"# chip index mjd\n{lines}")) == rows


@quick
@given(
    rows_of(st.from_regex(r'[a-z][a-z ,"#]{0,6}[a-z]', fullmatch=True), NUMBERS),
    st.sampled_from(" ,"),
)
def test_ecsv(tmp_path, rows, delimiter):
    Table(rows=rows, names=["id", "a b"]).write(
        tmp_path / "t.ecsv", delimiter=delimiter, overwrite=True
    )
    assert values(tmp_path / "t.ecsv") == rows


@quick
@given(
    st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%fZ", "%Y/%m/%d %H:%M:%S.%f UTC", "%Y-%m-%d.DAY"]),
)
def test_dates(write, time, layout):
    mjd = (time - datetime(1858, 11, 17)) / timedelta(days=1)
    text = time.strftime(layout).replace("DAY", f"{int(mjd % 1 * 1e8):08}")
    found = load(write("t.csv", f"id,obstime\na,{text}\n")).column("mjd_utc")
    assert found == pytest.approx([mjd], abs=2e-8)


@quick
@given(
    st.sampled_from([names[:2] for names in POSITIONS if names[2] == "icrs"]),
    st.sampled_from([str.upper, str.title, "_".join, "{} (deg)".format]),
    st.permutations(range(4)),
    RA,
    DEC,
)
def test_roles_in_any_spelling_and_order(write, names, spell, order, ra, dec):
    rows = [["ID", *map(spell, names), "MJD"], ["007", ra, dec, 60000.5]]
    found = load(write("t.csv", as_csv(*([row[i] for i in order] for row in rows))))
    assert found.rows == [{"id": "007", "ra_deg": ra, "dec_deg": dec, "mjd_utc": 60000.5}]


@quick
@given(rows_of(WORDS, WORDS, WORDS))
def test_labels(write, rows):
    rows = [(name, f"is {answer}", f"by {who}") for name, answer, who in rows]
    labels = read_labels(write("t.csv", as_csv(["id", "label", "user"], *rows)), ReadOptions())
    assert [(vote.id, vote.answer, vote.voter) for vote in labels.votes] == rows


@quick
@given(rows_of(st.text(min_size=1), st.sampled_from(["ann", "bo"]), st.text()))
def test_zooniverse(write, rows):
    text = as_csv(
        ["user_name", "workflow_id", "workflow_version", "annotations", "subject_data"],
        *(
            [
                who,
                1,
                1,
                json.dumps([{"task": "T0", "value": answer}]),
                json.dumps({5: {"id": name}}),
            ]
            for name, who, answer in rows
        ),
    )
    votes = read_labels(write("t.csv", text), ReadOptions()).votes
    assert {(vote.id, vote.voter): vote.answer for vote in votes} == {
        (name, who): answer.strip() for name, who, answer in rows
    }


@quick
@given(
    st.lists(
        st.tuples(st.sampled_from("ab"), st.floats(5e4, 6e4), NUMBERS),
        min_size=1,
        unique_by=lambda row: row[1],
    )
)
def test_light_curves(write, rows):
    found = load(write("t.csv", as_csv(["id", "mjd", "flux"], *rows)), format="light-curves")
    points = [
        (row["id"], p["mjd_utc"], p["value"]) for row in found.rows for p in row["light_curve"]
    ]
    assert sorted(points) == sorted(rows)


@quick
@given(
    rows_of(st.integers(1, 2**63 - 1), RA, DEC),
    st.sampled_from(["candid", "diaSourceId"]),
    st.sampled_from(["null", "deflate", "list", "lines"]),
)
def test_alerts(write, rows, id_field, form):
    fields = {id_field: "long", "ra": "double", "dec": "double"}
    records = [dict(zip(fields, row, strict=True)) for row in rows]
    nested = [{"candidate" if id_field == "candid" else "diaSource": each} for each in records]
    as_json = {"list": json.dumps(nested, indent=1), "lines": "\n".join(map(json.dumps, nested))}
    found = load(write("a", as_json.get(form) or avro_bytes(fields, records, form)))
    assert [(int(row["id"]), row["ra_deg"], row["dec_deg"]) for row in found.rows] == rows


@quick
@given(
    RA,
    DEC,
    st.floats(-180, 180),
    st.sampled_from([("RA---TAN", "DEC--TAN"), ("GLON-SIN", "GLAT-SIN")]),
)
def test_wcs(write, lon, lat, turn, ctype):
    header = sky_header(lon, lat, ctype=ctype, CROTA2=turn)
    (row,) = load(write("a.fits", image_bytes(ramp(5, 9), header))).rows
    found = SkyCoord(row["ra_deg"], row["dec_deg"], unit="deg")
    assert found.separation(WCS(header).pixel_to_world(4, 2)).arcsec < 1e-4


@quick
@given(
    arrays(
        "f4",
        array_shapes(min_dims=3, max_dims=3, min_side=5, max_side=7),
        elements=st.integers(-99, 99),
    ),
    st.sampled_from(["a.npy", "a.npz", "a.h5", "a.zarr"]),
)
def test_containers(tmp_path, stack, name):
    np.save(tmp_path / "a.npy", stack)
    np.savez_compressed(tmp_path / "a.npz", images=stack)
    zarr.create_array(tmp_path / "a.zarr", data=stack, chunks=(2, 7, 7), overwrite=True)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["images"] = stack
    np.testing.assert_array_equal([each.pixels[0] for each in load(tmp_path / name).stamps], stack)


@quick
@given(
    st.dictionaries(st.text("ab é-_", min_size=1), st.integers(0, 255), min_size=1, max_size=4),
    st.sampled_from([zipped, tarred]),
)
def test_archives(write, shades, pack):
    members = {
        f"in/{name}.png": picture_bytes(np.full((2, 2), shade, "u1"))
        for name, shade in shades.items()
    }
    found = load(write("upload", pack(members)))
    assert (
        dict(zip(found.column("id"), (each.pixels.max() for each in found.stamps), strict=True))
        == shades
    )
