import numpy as np
import pytest
from astropy.wcs import WCS
from scipy.ndimage import gaussian_filter

from skyglean.sky.astrometry.measuring import measure
from skyglean.sky.errors import InputError
from skyglean.sky.stamps import GREY, TRIPLET, Stamp
from tests.orbits.bodies import body, seen

X, Y = 16.3, 14.2


def image(flux=1000, seed=0, correlation_px=0):
    y, x = np.indices((31, 31))
    source = flux * np.exp(-((x - X) ** 2 + (y - Y) ** 2) / (2 * 1.4**2)) / (2 * np.pi * 1.4**2)
    noise = gaussian_filter(np.random.default_rng(seed).normal(0, 3, x.shape), correlation_px)
    return (source + noise + 50).astype(np.float32)


def coadd(pixels, wcs=None):
    return Stamp(pixels[None], ("coadd_mean",), wcs)


@pytest.mark.parametrize("correlation_px", [0, 0.7])
def test_stated_errors_match_the_scatter(correlation_px):
    found = [measure(coadd(image(1000, seed, correlation_px)), 30) for seed in range(60)]
    centroid = [[(m.x_px - X) / m.error_px, (m.y_px - Y) / m.error_px] for m in found]
    mag = [(m.mag - 22.5) / m.mag_error for m in found]
    for pulls in centroid, mag:
        assert 0.7 < np.sqrt(np.mean(np.square(pulls))) < 1.4


def test_a_wcs_gives_a_sky_position_that_replaces_the_catalogue_s():
    wcs = WCS(naxis=2)
    wcs.wcs.ctype, wcs.wcs.crval = ["RA---TAN", "DEC--TAN"], [10, 20]
    wcs.wcs.crpix, wcs.wcs.cdelt = [X + 1, Y + 1], [-0.2 / 3600, 0.2 / 3600]
    found = measure(coadd(image(), wcs.to_header().tostring()))
    refined = found.refine(seen(body(), [0]))
    assert (*refined.ra_deg, *refined.dec_deg) == pytest.approx((10, 20), abs=0.03 / 3600)
    assert found.error_arcsec == pytest.approx(0.2 * found.error_px)
    assert refined.mag == 24


def test_without_a_wcs_the_catalogue_s_position_stands():
    detection = seen(body(), [0])
    refined = measure(coadd(image()), zero_point=30).refine(detection)
    assert refined.ra_deg == detection.ra_deg
    assert refined.mag == pytest.approx(22.5, abs=0.1)


def test_the_difference_image_is_the_one_measured():
    pixels = np.stack([image(9000), image(8000), image(1000)])
    assert measure(Stamp(pixels, TRIPLET), 30).mag == pytest.approx(22.5, abs=0.1)


def test_blank_pixels_and_tiny_units_do_no_harm():
    pixels = image() * 1e-18
    pixels[14, 16] = pixels[:3] = np.nan
    found = measure(coadd(pixels), zero_point=-15)
    assert (found.x_px, found.y_px, found.mag) == pytest.approx((X, Y, 22.5), abs=0.1)


def test_a_picture_has_a_centroid_but_no_magnitude():
    found = measure(Stamp(image()[None].astype(np.uint8), GREY), zero_point=30)
    assert found.x_px == pytest.approx(X, abs=0.1)
    assert np.isnan(found.mag)


@pytest.mark.parametrize("pixels", [image(flux=0), np.zeros((31, 31)), np.full((31, 31), np.nan)])
def test_an_empty_stamp_is_refused(pixels):
    with pytest.raises(InputError):
        measure(coadd(pixels))
