import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skyglean.sky.errors import InputError
from skyglean.sky.formats import read_table
from skyglean.sky.orbits.ephemeris import observe
from skyglean.sky.orbits.kepler import Orbits
from skyglean.sky.orbits.observers import AU_KM, locate
from skyglean.sky.orbits.sphere import (
    ARCSEC,
    ECLIPTIC,
    from_plane,
    length,
    local_axes,
    to_direction,
    to_plane,
)
from tests.orbits.bodies import START, body, from_elements


@given(st.floats(0.5, 500), st.floats(0.01, 0.97), st.floats(1, 179), st.floats(-2000, 2000))
def test_an_orbit_keeps_its_elements_and_closes_after_a_period(a, e, tilt, anomaly):
    orbit = from_elements(
        0,
        a_au=a,
        e=e,
        inclination_deg=tilt,
        node_deg=70,
        perihelion_deg=200,
        mean_anomaly_deg=anomaly,
    )
    position, _ = orbit.after(2 * np.pi * np.sqrt(a**3 / orbit.gm))
    momentum = length(np.cross(orbit.position_au, orbit.velocity_au_per_day))
    eccentricity = np.sqrt(1 - momentum**2 / (orbit.gm * orbit.a_au))
    elements = np.ravel([orbit.a_au, eccentricity, orbit.inclination_deg])
    assert elements == pytest.approx([a, e, tilt], rel=1e-5)
    assert length(position - orbit.position_au) < 1e-4 * a


@given(st.floats(0, 360), st.floats(-90, 90), st.floats(-3e5, 3e5), st.floats(-3e5, 3e5))
def test_the_plane_maps_to_the_sphere_and_back(ra, dec, east, north):
    axes, offset = local_axes(to_direction(ra, dec)), np.array([east, north])
    assert to_plane(from_plane(offset, axes), axes) == pytest.approx(offset, abs=1e-6)


def test_the_rate_is_the_change_of_place():
    ephemeris = observe(body(a_au=2.5), locate(START + np.array([-1, 0, 1]) / 240, "568"))
    before, middle, after = ephemeris.direction[:, 0]
    change = to_plane(after, local_axes(middle)) - to_plane(before, local_axes(middle))
    assert ephemeris.rate_arcsec_per_hour[1, 0] == pytest.approx(change / 0.2, abs=0.01)


def test_a_body_at_opposition_dims_by_its_two_distances():
    dimming = observe(body(a_au=40, e=0), locate(START, "568")).dimming_mag
    assert dimming.item() == pytest.approx(5 * np.log10(40 * 39), abs=0.02)


@pytest.mark.parametrize(
    ("obscode", "message"),
    [("", "observer is missing"), ("274", "James Webb.*no fixed site"), ("?!", "not an MPC")],
)
def test_an_observer_without_a_position_is_never_the_geocentre(obscode, message):
    with pytest.raises(InputError, match=message):
        locate(START, obscode)


@pytest.mark.parametrize(
    ("name", "centre", "arcsec"),
    [("15760", "ssb", 0.02), ("5145", "ssb", 0.02), ("433", "sun", 0.5), ("1I", "sun", 5)],
)
def test_places_and_rates_agree_with_horizons(shared_data, name, centre, arcsec):
    def rows(file):
        table = read_table(shared_data / "orbits" / "reference" / file).to_pydict()
        chosen = np.strings.startswith(table["targetname"], name)
        return {key: np.array(values)[chosen] for key, values in table.items()}

    state, truth = rows(f"elements_{centre}_eq.csv"), rows("horizons_ephemeris.csv")
    vectors = (np.column_stack([state[prefix + axis] for axis in "xyz"]) for prefix in ("", "v"))
    orbit = Orbits(state["mjd_tdb"][0], *vectors, np.array([centre == "sun"]))
    ephemeris = observe(orbit, locate(truth["mjd_utc"], truth["observatory_code"]))
    miss = ephemeris.direction[:, 0] - to_direction(truth["RA"], truth["DEC"])
    assert length(miss).max() < arcsec * ARCSEC
    rates = np.column_stack([truth["RA_rate"], truth["DEC_rate"]])
    assert ephemeris.rate_arcsec_per_hour[:, 0] == pytest.approx(rates, abs=0.2)


def test_a_ground_site_agrees_with_horizons(shared_data):
    table = pq.read_table(shared_data / "orbits" / "reference" / "W84_ssb.parquet").flatten()
    mjd_tdb = table["time.days"].to_numpy() + table["time.nanos"].to_numpy() / 86_400e9
    mjd_utc = 2 * mjd_tdb - locate(mjd_tdb, "W84").mjd_tdb
    truth = np.column_stack([table[axis].to_numpy() for axis in "xyz"]) @ ECLIPTIC
    assert length(locate(mjd_utc, "W84").position_au - truth).max() * AU_KM < 200
