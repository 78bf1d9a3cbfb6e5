from dataclasses import replace

import numpy as np
import pytest

from skyglean.sky.rescue.linking import link
from tests.orbits.bodies import body, moved, seen, strangers


def pairs(detections, **options):
    found = link(detections, **options)
    return list(zip(found.first.tolist(), found.second.tolist(), strict=True))


@pytest.mark.parametrize("longitude_deg", [25, 80, 110])
@pytest.mark.parametrize("a_au", [2.6, 12, 44, 200])
def test_every_pair_of_one_body_is_linked(a_au, longitude_deg):
    detections = seen(body(a_au=a_au, longitude_deg=longitude_deg), [0, 2.05, 7], rates=True)
    assert sorted(pairs(detections)) == [(0, 1), (0, 2), (1, 2)]


def test_the_true_pair_ranks_high_among_strangers():
    true = seen(body(), [0, 3], rates=True, mag=21)
    crowds = [strangers(true[[row]], 500, side_arcsec=2000, seed=row) for row in (0, 1)]
    found = pairs(true + crowds[0] + crowds[1])
    assert found.index((0, 1)) < 3 < len(found) < 500


def test_detections_of_one_exposure_or_too_far_apart_in_time_are_not_paired():
    detections = seen(body(), [0, 0, 20], rates=True)
    assert pairs(detections) == []
    assert sorted(pairs(detections, within_days=25)) == [(0, 2), (1, 2)]


def test_a_detection_off_the_path_is_not_paired():
    assert pairs(moved(seen(body(), [0, 2], rates=True), 1, 120)) == []


def test_steady_motion_that_no_bound_orbit_gives_is_not_paired():
    orbit = body()
    unbound = replace(orbit, velocity_au_per_day=12 * orbit.velocity_au_per_day)
    assert pairs(seen(unbound, [0, 2], rates=True)) == []


def test_detections_without_rates_are_paired_up_to_the_given_speed():
    detections = seen(body(), [0]) + seen(body(), [2]) + seen(body(), [4], rates=True)
    assert sorted(pairs(detections)) == [(0, 1), (0, 2), (1, 2)]
    assert pairs(detections, fastest_arcsec_per_hour=1) == []


def test_detections_without_a_place_are_left_out():
    assert pairs(moved(seen(body(), [0, 2], rates=True), 0, np.nan)) == []
