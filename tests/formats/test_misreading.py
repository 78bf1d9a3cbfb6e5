"""Input that could pass for something else gets its right value, or a message with the cause."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.coordinates import FK4, FK5, SkyCoord
from astropy.table import Table
from astropy.time import Time

from skyglean.sky.compass import compass
from skyglean.sky.errors import InputError
from skyglean.sky.formats import read_table
from skyglean.sky.formats.times import header_mjd
from tests.formats.making import image_bytes, load, ramp, sky_header

ECSV = "# %ECSV 1.0\n# ---\n# datatype: [{name: a, datatype: int8}, {name: b, datatype: int8}]\n"
KBMOD = "lh: 1 flux: 2 x: 1 y: 1 x_v: 1 y_v: 1"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('id,note\na,x\nb,"5 arcsec\nc,y\n', "never closed.*5 arcsec"),
        ("id,ra,dec\na,12.5 30,1\n", "row 1: '12.5 30' is not an angle"),
        ("id,obstime\na,2023-02-25T12:30.5\n", "row 1: .* is not a time"),
        (f"{ECSV}b a\n1 2\n", "column names differs from the header"),
        (f"{ECSV}a b\n1 x\n", "column b: A cell is not of the declared type"),
        (ECSV.replace("name", "nom"), "The YAML header .* is damaged"),
        (f"{KBMOD}\n{KBMOD} {KBMOD}\n", "line 2: The line is not a whole result"),
        (f"{KBMOD} valid: Tr\n", "line 1: The line is not a whole result"),
        (f"# chip index mjd\n{'1 ' * 13}\n{'1 ' * 11}\n", "line 3: The line is not like those"),
        ('{"diaSource": {"ra": 1, "dec": 2}}', "alert 1: The alert has no id"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        load(write("t", text))


def test_a_last_cell_may_have_several_lines(write):
    assert load(write("t", 'id,note\na,x\nb,"""one""\ntwo"\n')).column("note") == [
        "x",
        '"one"\ntwo',
    ]


def test_a_last_row_of_totals_is_listed_and_left_out(write):
    result = load(write("t.csv", "n,id,flux\n5,Total,1\n7,b,2\nTotal:,,3\n,,\n"))
    assert result.rows == [{"id": "Total", "n": 5, "flux": 1}, {"id": "b", "n": 7, "flux": 2}]
    assert [(each.place, each.reason) for each in result.skipped] == [
        ("t.csv, row 3", "A row of totals")
    ]


def test_repeated_names_never_collide(write):
    assert list(read_table(write("t", "a,a_3,a\n1,2,3\n")).to_pylist()[0].values()) == [1, 2, 3]


def test_a_decimal_day_is_not_a_time_of_day(write):
    assert load(write("t", "id,obstime\na,2023-02-25.1234\n")).column("mjd_utc") == [60000.1234]


@pytest.mark.parametrize(("scale", "seconds"), [("TAI", 37), ("TDB", 69.184), ("GPS", 18)])
def test_a_header_names_its_time_scale(scale, seconds):
    found = header_mjd({"MJD-AVG": 60000.5, "TIMESYS": scale})
    assert (60000.5 - found) * 86400 == pytest.approx(seconds, abs=0.002)


def test_a_saved_time_keeps_its_scale(tmp_path):
    Table({"id": ["a"], "mjd": Time([60000.5], format="mjd", scale="tai")}).write(
        tmp_path / "a.ecsv"
    )
    assert load(tmp_path / "a.ecsv").column("mjd_utc") == pytest.approx(
        [60000.5 - 37 / 86400], abs=1e-8
    )


@pytest.mark.parametrize("frame", [FK5(equinox="J1975"), FK4(equinox="B1900")])
def test_a_saved_skycoord_keeps_its_equinox(tmp_path, frame):
    position = SkyCoord([50.2], [-37.4], unit="deg", frame=frame)
    Table({"id": ["a"], "at": position}).write(tmp_path / "a.ecsv")
    assert load(tmp_path / "a.ecsv").column("ra_deg") == pytest.approx(position.icrs.ra.deg)


def test_a_votable_keeps_its_equinox(write):
    text = (
        '<VOTABLE><RESOURCE><COOSYS ID="c" system="eq_FK5" equinox="J1975"/><TABLE>'
        '<FIELD name="ra" datatype="double" ref="c"/><FIELD name="dec" datatype="double" ref="c"/>'
        "<DATA><TABLEDATA><TR><TD>50</TD><TD>3</TD></TR></TABLEDATA></DATA></TABLE></RESOURCE></VOTABLE>"
    )
    expected = SkyCoord(50, 3, unit="deg", frame=FK5(equinox="J1975")).icrs.ra.deg
    assert load(write("a.xml", text)).column("ra_deg") == pytest.approx([expected])


def test_a_wcs_may_have_quoted_numbers_and_old_units(write):
    header = sky_header(size=5, CRVAL1="150.0", CUNIT1="DEGREE", CUNIT2="DEGREE")
    result = load(write("a.fits", image_bytes(ramp(5, 5), header)))
    assert result.column("ra_deg") == pytest.approx([150])
    assert compass(result.stamps[0]).arrows == [("N", 0, -1), ("E", -1, 0)]


def test_north_is_tilted_on_an_ecliptic_stamp(write):
    header = sky_header(0, 0, size=5, ctype=("ELON-TAN", "ELAT-TAN"))
    (stamp,) = load(write("a.fits", image_bytes(ramp(5, 5), header))).stamps
    _, right, down = compass(stamp).arrows[0]
    assert np.degrees(np.arctan2(-right, -down)) == pytest.approx(23.44, abs=0.1)


def test_half_a_position_in_an_alert_is_listed(write):
    result = load(write("a", json.dumps({"candidate": {"candid": 5, "ra": 1.5}})))
    assert (result.column("ra_deg"), result.amended[0].reason) == ([None], "No position")


def test_a_band_in_an_alerts_history_may_be_a_number(write):
    packet = {"diaSourceId": 5, "prvDiaSources": [{"psfFlux": 2, "band": 7}]}
    ((point,),) = load(write("a", json.dumps(packet | {"diaSource": None}))).column("light_curve")
    assert (point["value"], point["band"]) == (2, "7")


def test_parquet_must_hold_the_rows_that_it_promises(write, tmp_path):
    pq.write_table(pa.table({"a": ["x"] * 50}), tmp_path / "whole")
    # In the footer, the first 64-bit count of 50 is that of the whole file.
    content = (tmp_path / "whole").read_bytes().replace(b"\x16\x64", b"\x16\x66", 1)
    with pytest.raises(InputError, match="It has 50 of 51 rows"):
        load(write("a", content))


def test_a_stamp_without_pixels_is_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((20, 0, 5, 5)))
    with pytest.raises(InputError, match="A stamp has no pixels"):
        load(tmp_path / "a.npy")


def test_a_short_curve_is_named(write):
    write("lc_a.txt", "1 2 3\n1 2\n")
    with pytest.raises(InputError, match="row 2: Its flux_curve has fewer epochs"):
        load(write("results_a.txt", f"{KBMOD}\n{KBMOD}\n"))
