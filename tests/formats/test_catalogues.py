import astropy.units as u
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.coordinates import Angle, SkyCoord
from astropy.io import fits
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

from skyglean.sky.candidates import unit_of
from skyglean.sky.errors import InputError
from skyglean.sky.formats.angles import degrees
from skyglean.sky.formats.tables import table as table_module
from tests.formats.making import fits_bytes, load

LONG_ID = 170587115523932323


@pytest.mark.parametrize(
    "format", ["ascii.ecsv", "ascii.ipac", "fits", "votable", "hdf5", "parquet"]
)
def test_each_format_keeps_ids_units_and_gaps_whatever_its_name(tmp_path, format):
    columns = {"source_id": [LONG_ID, 2], "RA": [1.5, 2.0] * u.hourangle, "DEC": [-3.0, 4] * u.deg}
    table = Table(columns | {"flux": [np.nan, 2.5] * u.Jy, "note": ["a b", "c"]})
    table["RA"].unit = "h"
    extra = {"path": "results", "serialize_meta": True} if format == "hdf5" else {}
    table.write(tmp_path / "cands.dat", format=format, **extra)
    result = load(tmp_path / "cands.dat")
    assert result.rows == [
        {"id": str(LONG_ID), "ra_deg": 22.5, "dec_deg": -3, "flux": None, "note": "a b"},
        {"id": "2", "ra_deg": 30, "dec_deg": 4, "flux": 2.5, "note": "c"},
    ]
    assert unit_of(result.schema.field("flux")) == "Jy"


def test_cells_that_astropy_masked_are_missing(tmp_path):
    Table({"id": [1, 2], "n": np.ma.array([7, 8], mask=[1, 0])}).write(tmp_path / "a.parquet")
    assert load(tmp_path / "a.parquet").rows == [{"id": "1", "n": None}, {"id": "2", "n": 8}]


def test_ldac_gives_the_objects_of_every_chip(write):
    head = fits.BinTableHDU(Table({"cards": ["END"]}), name="LDAC_IMHEAD")
    chips = [
        fits.BinTableHDU(Table({"X_WORLD": [ra], "Y_WORLD": [5.0]}), name="LDAC_OBJECTS")
        for ra in (1.0, 2.0)
    ]
    path = write("a.cat", fits_bytes(fits.PrimaryHDU(), head, chips[0], head.copy(), chips[1]))
    assert load(path).column("ra_deg") == [1, 2]


def test_sextractor_vectors_are_spread(write):
    text = (
        "# 1 NUMBER\n# 2 FLUX_APER Flux [count]\n# 4 ALPHA_J2000\n# 5 DELTA_J2000\n1 7 8 10.5 3\n"
    )
    [row] = load(write("a.cat", text)).rows
    assert (row["FLUX_APER"], row["FLUX_APER_1"], row["ra_deg"]) == (7, 8, 10.5)


def test_classy_rates_are_standard_columns(write):
    line = "35 1 59796.40457 640 3194 573.18 -207.56 23.51 311.24 334.5 -12.4 -4.377 -1.571\n"
    [row] = load(write("a.det", "#chip, index, mjd, x, y\n" + line), obscode="568").rows
    assert (row["rate_ra_arcsec_per_hour"], row["rate_dec_arcsec_per_hour"]) == (-4.377, -1.571)
    assert (row["mjd_utc"], row["mag"], row["obscode"]) == (59796.40457, 23.51, "568")


def test_further_columns_are_plain(tmp_path):
    columns = {"id": [1, 2], "diaObjectId": [LONG_ID, None], "vector": [[1.0, 2.0], [3.0, 4.0]]}
    columns |= {"ragged": [[1], [2, 3]], "clf": [{"score": 0.5}] * 2, "snr": ["high", "low"]}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    result = load(tmp_path / "a.parquet")
    assert result.rows[0] == {
        "id": "1",
        "diaObjectId": str(LONG_ID),
        "vector_0": 1,
        "vector_1": 2,
        "clf.score": 0.5,
        "snr_given": "high",
    }
    assert [remark.place for remark in result.amended] == ["a.parquet, row 1, column ragged"]


def test_sexagesimal_keeps_every_field_and_the_sign_of_zero(write):
    [row] = load(write("a.csv", "id,ra,dec\na,12 34 56.7,-00:01:30\n")).rows
    assert row["ra_deg"] == pytest.approx(188.73625)
    assert row["dec_deg"] == pytest.approx(-0.025)


@given(st.floats(0, 359.99), st.floats(-90, 90), st.sampled_from([":", " ", "fromunit"]))
def test_angles_agree_with_astropy(ra, dec, separator):
    for value, unit in ((ra, u.hourangle), (dec, u.deg)):
        text = Angle(value * u.deg).to_string(unit, sep=separator, precision=5, pad=True)
        [read] = degrees(pa.chunked_array([[str(text)]]), "", unit == u.hourangle, str)
        assert read == pytest.approx(value, abs=1e-7)


@pytest.mark.parametrize(
    ("header", "frame", "option"),
    [("GLON,GLAT", "galactic", None), ("RA1950,DE1950", "fk4", None), ("ra,dec", "fk4", "fk4")],
)
def test_other_frames_become_icrs(write, header, frame, option):
    [row] = load(write("a.csv", f"id,{header}\na,50.2,-37.4\n"), frame=option).rows
    truth = SkyCoord(50.2, -37.4, unit="deg", frame=frame).icrs
    assert (row["ra_deg"], row["dec_deg"]) == pytest.approx((truth.ra.deg, truth.dec.deg))


def test_a_saved_skycoord_keeps_its_frame(tmp_path):
    position = SkyCoord([50.2], [-37.4], unit="deg", frame="fk4")
    Table({"id": ["a"], "where": position}).write(tmp_path / "a.ecsv")
    assert load(tmp_path / "a.ecsv").column("ra_deg") == pytest.approx(position.icrs.ra.deg)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("mjd", 60000.5),
        ("JD", 2460001.0),
        ("DATE-OBS", "2023-02-25T12:00:00"),
        ("obstime", "2023/02/25 12:00 UTC"),
        ("mjd_tai", 60000.5 + 37 / 86400),
    ],
)
def test_times_become_mjd_utc(write, name, value):
    [row] = load(write("a.csv", f"id,{name}\na,{value}\n")).rows
    assert row == {"id": "a", "mjd_utc": pytest.approx(60000.5, abs=1e-9, rel=0)}


def test_a_row_without_a_position_or_a_possible_time_is_kept_and_listed(write):
    result = load(
        write("a.csv", "id,ra,dec,mjd\na,,3,60000\nb,-999,-999,60000\nc,1,2,1480360995\n")
    )
    assert result.column("dec_deg") == [None, None, 2]
    assert result.column("mjd_utc") == [60000, 60000, None]
    assert [remark.place for remark in result.amended] == [f"a.csv, row {n}" for n in (1, 2, 3)]


def test_made_up_ids_follow_the_content_and_not_the_name(write):
    first, again, later = (
        load(write(name, f"ra,dec\n{ra},2\n3,4\n")).column("id")
        for name, ra in (("1/a.csv", 1), ("copy.csv", 1), ("2/a.csv", 9))
    )
    assert first == again
    assert len({*first, *later}) == 4


def test_tractor_ids_hold_the_brick(write):
    path = write("a.csv", "RELEASE,BRICKID,OBJID,flux\n9010,1,0,2.5\n9010,2,0,3.5\n")
    assert load(path).column("id") == ["9010_1_0", "9010_2_0"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,ra,dec\na,1,2\nb,12,95.2\n", {}, "a.csv, row 2: Dec 95.2 is outside -90 to 90"),
        ("id,ra,dec\na,400,2\n", {}, "a.csv, row 1: RA 400 is outside"),
        ("id,ra,dec\na,12:61:00,2\n", {}, "a.csv, row 1: '12:61:00' is not an angle"),
        ("id,date_obs\na,01/02/2023\n", {}, "a.csv, row 1: '01/02/2023' is not a time"),
        ("id,mjd,mag\na,1,18\na,2,18\na,3,>19\n", {}, "a.csv, row 3, column mag: .* a number"),
        ("id,x\na,1\nb,2\na,3\n", {}, "a.csv, row 3: The id 'a' repeats row 1"),
        ("id,x\n1.70587E+17,1\n", {}, "a.csv, row 1: .* has lost digits"),
        ("id,x\na,1\n", {"id_column": "key"}, "no column 'key'.* The columns are id, x"),
    ],
)
def test_a_bad_value_is_named_with_its_place(write, text, options, message):
    with pytest.raises(InputError, match=message):
        load(write("a.csv", text), **options)


def test_a_long_table_streams_and_a_distant_repeat_is_still_found(tmp_path, monkeypatch):
    monkeypatch.setattr(table_module, "CHUNK_BYTES", 6400)
    Table({"id": np.arange(1000)}).write(tmp_path / "a.fits")
    assert [len(chunk.catalogue) for chunk in load(tmp_path / "a.fits").chunks] == [100] * 10
    Table({"id": np.arange(1000) % 999}).write(tmp_path / "b.fits")
    with pytest.raises(InputError, match="row 1000: The id '0' repeats row 1"):
        load(tmp_path / "b.fits")


def test_features_are_joined_to_a_catalogue(write):
    features = write("features.csv", "id,f\na,1.5\nb,2.5\n")
    result = load(features, catalogue=write("where.csv", "name,ra,dec\nb,1,2\nz,3,4\n"))
    assert result.column("ra_deg") == [None, 1]
    assert [remark.place for remark in result.skipped] == ["where.csv, row 2"]


def test_a_long_table_becomes_light_curves(write):
    text = (
        "oid,mjd,mag,magerr,filter,ra,dec,kind,airmass\n"
        "a,60002,18.5,0.2,r,1,2,SN,1.1\nb,60000,17,0.1,g,3,4,CV,1.2\n"
        "a,60001,19,0.3,g,1,2,SN,1.3\na,60003,,,g,1,2,SN,1.4\n"
    )
    result = load(write("curves.csv", text))
    assert result.rows[0] == {
        "id": "a",
        "ra_deg": 1,
        "dec_deg": 2,
        "kind": "SN",
        "light_curve": [
            {"mjd_utc": 60001, "value": 19, "error": 0.3, "band": "g"},
            {"mjd_utc": 60002, "value": 18.5, "error": 0.2, "band": "r"},
        ],
    }
    assert result.column("id") == ["a", "b"]
    assert unit_of(result.schema.field("light_curve")) == "mag"
    assert [remark.place for remark in result.skipped] == ["curves.csv, row 4"]


def test_light_curves_are_whole_however_the_rows_are_batched(tmp_path, monkeypatch):
    monkeypatch.setattr(table_module, "CHUNK_BYTES", 2560)
    rows = np.arange(600)
    Table({"id": rows % 20, "time": 60000.0 + rows, "flux": rows}).write(tmp_path / "a.fits")
    result = load(tmp_path / "a.fits")
    assert len(result.chunks) > 1
    values = [[point["value"] for point in curve] for curve in result.column("light_curve")]
    assert values == rows.reshape(30, 20).T.tolist()
