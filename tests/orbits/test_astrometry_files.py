from dataclasses import replace
from importlib import reload

import numpy as np
import pytest
from ades import adesutility, mpc80coltoxml, psvtoxml
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from lxml import etree

from skyglean.sky.astrometry.ades import Submitter, to_psv
from skyglean.sky.astrometry.obs80 import to_obs80
from skyglean.sky.astrometry.reading import read_known
from skyglean.sky.astrometry.tracks import Track
from skyglean.sky.errors import InputError
from skyglean.sky.orbits.observers import AU_KM, locate
from skyglean.sky.orbits.sphere import ARCSEC, length
from tests.orbits.bodies import body, seen

HEADER = "object,mjd_utc,ra_deg,dec_deg,obscode"
GROUND = replace(seen(body(longitude_deg=359), [0, 1]), band=np.array(["r", "r"]))
SPACE = replace(
    seen(body(), [2, 3], obscode="274", km=[1_360_000.25, -5800.5, 25.0]),
    band=np.array(["F150W2", ""]),
    mag=np.array([27.3, np.nan]),
    position_error_arcsec=np.array([0.02, np.nan]),
)
TRACKS = [Track("sg1", GROUND), Track("sg2", SPACE, ["Rescued | outside the\nselection", ""])]


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "known").write_text(text, encoding="utf-8")
        return read_known(tmp_path / "known")

    return read


def as_xml(tmp_path, convert, text):
    (tmp_path / "given").write_text(text, encoding="utf-8")
    convert(str(tmp_path / "given"), str(tmp_path / "converted.xml"))
    return tmp_path / "converted.xml"


def assert_holds_the_tracks(known):
    for track in TRACKS:
        found, given = known[track.name], track.detections
        assert found.mjd_utc == pytest.approx(given.mjd_utc, abs=1e-6)
        assert length(found.direction - given.direction).max() < 0.02 * ARCSEC
        np.testing.assert_allclose(found.geocentric_km, given.geocentric_km, atol=0.01)
        np.testing.assert_allclose(found.mag, given.mag)
        assert list(found.obscode) == list(given.obscode)


@pytest.mark.parametrize("write", [to_psv, to_obs80])
def test_written_tracks_read_back(read, write):
    text = write(TRACKS)
    assert "Rescued / outside the selection" in text
    assert_holds_the_tracks(read(text))


@pytest.mark.parametrize(
    ("schema", "submitter"), [("general", None), ("submit", Submitter("A. Observer", 6.5))]
)
def test_psv_passes_the_iau_validator(tmp_path, schema, submitter):
    reload(psvtoxml)  # It keeps its parser's state between files.
    path = as_xml(tmp_path, psvtoxml.psvtoxml, to_psv(TRACKS, submitter=submitter))
    xslt = etree.XSLT(etree.parse(adesutility.schemaxslts[schema]))
    validator = etree.XMLSchema(etree.XML(bytes(xslt(etree.parse(adesutility.adesmaster)))))
    assert validator.validate(etree.parse(path)), validator.error_log
    assert_holds_the_tracks(read_known(path))
    assert read_known(path)["sg2"].position_error_arcsec[0] == pytest.approx(0.02)


def test_the_iau_converter_understands_the_80_column_lines(tmp_path):
    lines = [line for line in to_obs80(TRACKS).splitlines() if not line.startswith("COM")]
    assert {len(line) for line in lines} == {80}
    path = as_xml(tmp_path, mpc80coltoxml.mpc80coltoxml, "\n".join(lines) + "\n")
    assert_holds_the_tracks(read_known(path))


@pytest.mark.parametrize("write", [to_psv, to_obs80])
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.floats(4e4, 7e4), st.floats(0, 360), st.floats(-90, 90), st.text() | st.just("<ades>"))
@example(60000, 1, 2, "obsTime")
@example(60000, 1, 2, "a\x1b\n# observatory|é")
def test_any_place_time_and_remark_read_back(read, write, mjd, ra, dec, remark):
    place = {"mjd_utc": mjd, "ra_deg": ra, "dec_deg": dec}
    given = replace(GROUND[[0]], **{name: np.array([float(v)]) for name, v in place.items()})
    text = write([Track("a", given, [remark])])
    found = read(text)["a"]
    assert found.mjd_utc == pytest.approx([mjd], abs=1e-6)
    assert length(found.direction - given.direction) < 0.02 * ARCSEC
    assert text.replace("\n", "").isprintable()
    assert text.isascii() or write is to_psv


def test_rounding_carries_into_the_next_minute_and_day():
    edge = replace(
        GROUND[[0]],
        mjd_utc=np.array([60000.9999999999]),
        ra_deg=np.array([359.99999999]),
        dec_deg=np.array([-0.99999999]),
    )
    assert "2023 02 26.00000000 00 00.000-01 00 00.00" in to_obs80([Track("a", edge)])
    assert "2023-02-26T00:00:00.000Z|0.0000000|" in to_psv([Track("a", edge)])


@pytest.mark.parametrize(
    ("name", "detections", "message"),
    [
        ("far too long", GROUND, "cannot name"),
        ("sg1", replace(GROUND, obscode=np.array(["274", "274"])), "no fixed site"),
        ("sg1", replace(SPACE, obscode=np.array(["", ""])), "MPC code"),
    ],
)
def test_a_track_that_the_mpc_could_not_use_is_refused(name, detections, message):
    with pytest.raises(InputError, match=message):
        Track(name, detections)


@pytest.mark.parametrize("stn", ["24", "24.0"])
def test_a_table_may_come_from_a_spreadsheet(read, stn):
    known = read(f"Name;Date-Obs;RA;Dec;stn;mag\n007;2023-02-25 12:00;01:00:00;-00:30:00;{stn};99")
    row = known["007"]
    assert (row.mjd_utc, row.ra_deg, row.dec_deg, row.obscode) == (60000.5, 15, -0.5, "024")
    assert np.isnan(row.mag)


def test_a_table_may_give_rates_errors_and_a_spacecraft(read):
    extra = "rate_ra_arcsec_per_hour,rate_dec_arcsec_per_hour,position_error_arcsec"
    spacecraft = "observer_x_km,observer_y_km,observer_z_km"
    row = read(f"{HEADER},{extra},{spacecraft}\na,60000,1,2,274,-3,1,0.02,4,5,6\n")["a"]
    assert row.rate_arcsec_per_hour.tolist() == [[-3, 1]]
    assert row.geocentric_km.tolist() == [[4, 5, 6]]
    assert row.position_error_arcsec == 0.02


def test_a_roving_observer_stands_on_the_turning_earth(read):
    head = "stn|obsTime|ra|dec|sys|ctr|pos1|pos2|pos3"
    row = read(f"{head}\n247|2023-02-25T12:00:00Z|1|2|WGS84|399|204.5278|19.8261|4210\n")[""]
    gap = row.observers().position_au - locate(60000.5, "568").position_au
    assert length(gap) * AU_KM < 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEADER}\na,60000,1,2,568\na,60001,1,2,274\n", "row 2: Observatory 274"),
        ("object,mjd_utc,ra_deg,dec_deg\na,60000,1,2\n", "row 1: The observer is missing"),
        (f"{HEADER}\na,60000,1,2,568\na,soon,1,2,568\n", "row 2: .* time"),
        (f"{HEADER}\na,60000,1,2,568\na,60001,,,568\n", "row 2: A known detection needs"),
        (f"{HEADER}\na,60000,1,2,568\n,60001,1,2,568\n", "row 2: The object has no name"),
        (f"{HEADER}\na,60000,1,200,568\n", "row 1: Dec 200"),
        (f"{HEADER},mag\na,60000,1,2,568,faint\n", "row 1: mag is 'faint'"),
        (f"{HEADER},mag_error\na,60000,1,2,568,inf\n", "row 1: mag_error is 'inf'"),
        ("object,ra_deg,dec_deg\na,1,2\n", "No column of times"),
        (f"{HEADER}\n", "no optical observations"),
        ("stn|obsTime|ra|dec\n568|2023-02-25T12:00:00Z|1\n", "line 2: 3 fields"),
        ("stn|obsTime|ra|dec|sys|ctr\n250|2023-02-25T12:00:00Z|1|2|ICRF_KM|10\n", "ctr 399"),
        ("<ades><optical>", "damaged"),
        (to_obs80([Track("a", SPACE)]).split("\n")[0], "line 1: The second line"),
        (to_obs80([Track("a", GROUND)]) + "a C2023 02 26.1 10 41 50\n", "line 3: This is no"),
    ],
)
def test_a_bad_file_is_refused_with_the_place_and_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_real_files_from_the_minor_planet_center_are_read(shared_data):
    folder = shared_data / "orbits" / "reference"
    assert len(read_known(folder / "2023DW.obs80.txt")["2023 DW"]) == 123
    assert sum(map(len, read_known(folder / "example.psv").values())) == 26  # One is withdrawn.
    hst = read_known(folder / "ades_sample.xml")["K14X00X"]
    assert hst.geocentric_km.tolist() == [[-4588.997, 4208.695, 3008.595]]
    eros = read_known(folder / "obs80_two_line_records.txt")["433"]
    assert eros.geocentric_km[1].tolist() == [4353.003, -481.61, 1382.34]
    assert length(eros.geocentric_km[2]) == pytest.approx(6370, abs=2)
