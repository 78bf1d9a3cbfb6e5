import numpy as np
import pytest
from matplotlib.path import Path

from skyglean.sky.orbits.fit import fit
from skyglean.sky.orbits.photometry import Brightness
from skyglean.sky.orbits.region import predict
from tests.orbits.bodies import TWO_NIGHTS, body, seen


@pytest.fixture(scope="module", params=[6, 20])
def target(request):
    return seen(body(), [request.param], rates=True, noise=0)


@pytest.fixture(scope="module")
def region(target):
    return predict(fit(seen(body(), TWO_NIGHTS)), target.observers())[0]


@pytest.fixture(scope="module")
def grid(region):
    """Points that cover the region evenly, and the area that each stands for."""
    centres, radii = region.circles(0.995)
    low, high = (centres - radii[:, None]).min(axis=0), (centres + radii[:, None]).max(axis=0)
    points = np.stack(np.meshgrid(*np.linspace(low, high, 500).T), axis=-1).reshape(-1, 2)
    return points, np.prod(high - low) / len(points)


@pytest.mark.parametrize("probability", [0.5, 0.9, 0.99])
def test_levels_and_areas_agree_with_a_sum_over_a_grid(region, grid, probability):
    points, cell = grid
    inside = points[region.credible_level(points) <= probability]
    assert len(inside) * cell == pytest.approx(region.area_arcsec2(probability), rel=0.2)
    assert region.density(inside).sum() * cell == pytest.approx(probability, abs=0.04)


def test_the_outline_and_the_circles_enclose_the_region(region, grid):
    points = grid[0][::5]
    inside = region.credible_level(points) <= 0.99
    drawn = np.any([Path(each).contains_points(points) for each in region.outline(0.99)], axis=0)
    assert np.sum(drawn ^ inside) < 0.2 * inside.sum()
    centres, radii = region.circles(0.99)
    assert (np.linalg.norm(points[inside, None] - centres, axis=-1) <= radii).any(axis=1).all()


def test_the_predicted_place_lies_in_the_core(region):
    assert region.credible_level(region.to_plane(*region.ra_dec_deg)) < 0.05


def test_the_rate_and_the_magnitude_are_predicted(region, target):
    rate = region.at_peak @ region.rate_arcsec_per_hour
    assert rate == pytest.approx(target.rate_arcsec_per_hour[0], abs=0.1)
    assert Brightness.of(region.fit).apparent_mag(region) == pytest.approx(24, abs=0.2)
