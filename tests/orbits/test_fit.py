from dataclasses import replace

import numpy as np
import pytest

from skyglean.sky.astrometry.reading import read_astrometry, read_known
from skyglean.sky.errors import InputError
from skyglean.sky.orbits.fit import NoBoundOrbitError, fit
from skyglean.sky.orbits.kepler import Orbits
from skyglean.sky.orbits.prior import log_prior
from skyglean.sky.orbits.region import predict
from skyglean.sky.orbits.sphere import length
from tests.orbits.bodies import TWO_NIGHTS, body, moved, seen

L2_KM = [1.36e6, 0.58e6, 0.25e6]


def level(known, target):
    (region,) = predict(fit(known), target.observers())
    return region.credible_level(region.to_plane(target.ra_deg, target.dec_deg)).item()


@pytest.mark.parametrize(
    "orbit",
    [
        body(),
        body(a_au=15, e=0.3, inclination_deg=20),
        body(a_au=2.7, e=0.15, inclination_deg=9),
        body(a_au=300, e=0.4, inclination_deg=150),
        body(longitude_deg=0.1),
    ],
    ids=["classical", "Centaur", "main belt", "far and retrograde", "across RA 0"],
)
def test_a_month_gives_the_distance_the_inclination_and_a_later_place(orbit):
    known = seen(orbit, [0, 0.04, 15, 15.04, 30, 30.04])
    found = fit(known)
    distance = found.interval(found.orbits.distance_au, 0.99)
    tilt = found.interval(found.orbits.inclination_deg, 0.99)
    assert (
        distance.low
        < length(orbit.after(found.orbits.mjd_tdb - orbit.mjd_tdb)[0])
        < distance.high
        < 1.3 * distance.low
    )
    assert tilt.low < orbit.inclination_deg < tilt.high
    assert level(known, seen(orbit, [60], seed=1)) < 0.99
    assert level(known, moved(seen(orbit, [31]), 0, 5)) > 0.99


def test_every_sample_is_bound():
    assert (fit(seen(body(), [0, 1])).orbits.a_au > 0).all()


def test_the_prior_allows_a_rare_orbit_but_prefers_a_common_one():
    assert -np.inf < log_prior(body(inclination_deg=170)) < log_prior(body()) - 5


def test_a_rate_tells_a_near_body_from_a_far_one():
    for a_au in 2.6, 44:
        found = fit(seen(body(a_au=a_au), [0], rates=True))
        assert found.interval(found.orbits.distance_au).median == pytest.approx(a_au, rel=0.25)


def test_a_spacecraft_is_where_its_data_say():
    known = seen(body(longitude_deg=100), [0, 5], rates=True, obscode="274", km=L2_KM)
    target = seen(body(longitude_deg=100), [8], obscode="568")
    assert level(known, target) < 0.99
    assert level(replace(known, geocentric_km=np.zeros((2, 3))), target) > 0.99


def test_an_outlier_shows_in_the_residuals_and_spares_the_prediction():
    known = moved(seen(body(), [0, 0.02, 0.04, 4, 4.02, 4.04]), 1, 2)
    north = fit(known).residuals_arcsec[:, 1]
    assert north == pytest.approx([0, 2, 0, 0, 0, 0], abs=0.2)
    assert level(known, seen(body(), [6])) < 0.9


def test_a_long_arc_sheds_several_outliers():
    known = seen(body(), np.arange(16) * 2.0)
    spoilt = moved(moved(known, 3, 3), 12, -4)
    areas = [
        predict(fit(each), known[[8]].observers())[0].area_arcsec2(0.9) for each in (known, spoilt)
    ]
    assert areas[1] < 3 * areas[0]


def test_an_unbound_body_is_refused():
    orbit = body(a_au=5)
    fast = Orbits(orbit.mjd_tdb, orbit.position_au, 4 * orbit.velocity_au_per_day, np.array([True]))
    with pytest.raises(NoBoundOrbitError):
        fit(seen(fast, [0, 0.04, 10, 10.04, 20, 20.04, 30, 30.04]))


def test_two_different_bodies_are_refused():
    other = body(inclination_deg=40, longitude_deg=25.1)
    with pytest.raises(NoBoundOrbitError):
        fit(seen(body(), [0, 0.1, 0.2]) + seen(other, [4, 4.1, 4.2]))


def test_rates_that_contradict_the_places_are_refused():
    known = seen(body(), [0, 4], rates=True)
    with pytest.raises(NoBoundOrbitError):
        fit(replace(known, rate_arcsec_per_hour=-known.rate_arcsec_per_hour))


def test_one_place_is_too_little():
    with pytest.raises(InputError, match="two times"):
        fit(seen(body(), [0, 0]))


def test_a_detection_without_a_position_is_refused():
    with pytest.raises(InputError, match="needs mjd_utc"):
        fit(moved(seen(body(), TWO_NIGHTS), 0, np.nan))


@pytest.mark.parametrize(("survey", "step"), [("ossos", 13), ("des", 6), ("asteroids", 7)])
def test_regions_hold_real_positions_as_often_as_they_claim(shared_data, survey, step):
    known = read_known(shared_data / "orbits" / survey / "known.csv")
    targets = read_astrometry(shared_data / "orbits" / survey / "targets.csv")
    rows = range(0, len(targets.objects), step)
    levels = np.array([level(known[targets.objects[i]], targets.detections[[i]]) for i in rows])
    assert np.mean(levels <= 0.99) > 0.96
    assert 0.35 < np.mean(levels <= 0.5) < 0.68
