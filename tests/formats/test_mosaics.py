import numpy as np
import pytest
from astropy.io import fits
from astropy.nddata import Cutout2D
from astropy.wcs import WCS

from skyglean.sky.errors import InputError
from tests.formats.making import fits_bytes, image_bytes, load, ramp, sky_header, stamp_wcs

SIP = {"A_ORDER": 2, "B_ORDER": 2, "A_2_0": 2e-3, "B_0_2": -1e-3}
HEADERS = {
    "icrs": sky_header(),
    "b1950": sky_header(EQUINOX=1950.0),
    "galactic": sky_header(ctype=("GLON-CAR", "GLAT-CAR"), lat=0.0),
    "sip": sky_header(ctype=("RA---TAN-SIP", "DEC--TAN-SIP"), **SIP),
}


def catalogue_at(header, pixels):
    sky = WCS(header).pixel_to_world(*np.transpose(pixels)).icrs
    rows = [f"s{n},{each.ra.deg:.12f},{each.dec.deg:.12f}\n" for n, each in enumerate(sky)]
    return "id,ra,dec\n" + "".join(rows)


@pytest.mark.parametrize("size", [8, 9])
@pytest.mark.parametrize("header", HEADERS.values(), ids=HEADERS)
def test_cuts_agree_with_astropy_even_at_an_edge(write, header, size):
    pixels, image = [(50.2, 40.7), (1.3, 99.1), (100.2, -1.2)], ramp(101, 101)
    mosaic = write("m.fits", image_bytes(image, header))
    result = load(mosaic, write("c.csv", catalogue_at(header, pixels)), stamp_size=size)
    for position, stamp in zip(pixels, result.stamps, strict=True):
        truth = Cutout2D(image, position, size, mode="partial")
        np.testing.assert_array_equal(stamp.pixels[0], truth.data)
        seen = stamp_wcs(stamp).pixel_to_world(*truth.input_position_cutout)
        assert seen.separation(WCS(header).pixel_to_world(*position)).arcsec < 1e-4


def test_leftover_sip_cards_are_ignored(write):
    mosaic = write("m.fits", image_bytes(ramp(101, 101), sky_header(**SIP)))
    catalogue = write("c.csv", catalogue_at(sky_header(), [(95, 5)]))
    [stamp] = load(mosaic, catalogue=catalogue, stamp_size=1).stamps
    assert stamp.pixels.item() == ramp(101, 101)[5, 95]


@pytest.mark.parametrize("names", ["x,y\n50,50", "X_IMAGE,Y_IMAGE\n51,51"])
def test_pixel_positions_count_as_their_maker_does_and_gain_a_sky_position(write, names):
    mosaic = write("m.fits", image_bytes(ramp(101, 101), sky_header()))
    result = load(mosaic, catalogue=write("c.csv", names), stamp_size=3)
    assert result.stamps[0].pixels[0, 1, 1] == ramp(101, 101)[50, 50]
    assert result.column("ra_deg") == pytest.approx([150])


def test_tiles_share_the_sources_and_bands_become_channels(write, tmp_path):
    for tile, ra, band in ((1, 150, "r"), (1, 150, "g"), (2, 151, "r")):
        write(f"in/t{tile}_{band}.fits", image_bytes(np.full((101, 101), ra), sky_header(ra)))
    write("in/c.csv", "id,ra,dec\na,151,2\nb,150,2\nfar,330,-2\nlost,,\n")
    result = load(tmp_path / "in", stamp_size=3)
    assert result.stamps[0].channels == ("g", "r")
    centres = [stamp.pixels[:, 1, 1] for stamp in result.stamps]
    np.testing.assert_array_equal(centres, [[np.nan, 151], [150, 150]])
    assert [remark.place for remark in result.amended] == ["in/c.csv, row 1"]
    assert [remark.place for remark in result.skipped] == ["in/c.csv, row 3", "in/c.csv, row 4"]


def test_a_column_says_which_image_a_pixel_position_is_on(write):
    images = [write(f"{name}.fits", image_bytes(np.full((9, 9), n))) for n, name in enumerate("ab")]
    catalogue = write("c.csv", "objid,x,y,original_image\n1,4,4,b.fits\n2,4,4,a.fits\n")
    assert [s.pixels.item() for s in load(*images, catalogue, stamp_size=1).stamps] == [1, 0]


@pytest.mark.parametrize("sources", [1, 30])
def test_a_compressed_mosaic_is_cut_alike_for_few_sources_and_many(write, sources):
    image = ramp(2, 101, 101).astype(np.int32)
    mosaic = write("m.fz", fits_bytes(fits.PrimaryHDU(), fits.CompImageHDU(image)))
    catalogue = write("c.csv", "x,y\n" + "20,30\n" * sources)
    stamps = load(mosaic, catalogue=catalogue, stamp_size=5).stamps
    np.testing.assert_array_equal(stamps[-1].pixels, image[:, 28:33, 18:23])


def test_a_catalogue_that_names_the_files_makes_them_stamps(write):
    stamp = write("a.fits", image_bytes(ramp(5, 5), sky_header(size=5)))
    result = load(stamp, catalogue=write("c.csv", "id,ra,dec\na,150.0001,2\n"))
    assert (result.column("ra_deg"), result.stamps[0].pixels.shape) == ([150.0001], (1, 5, 5))


def test_sky_positions_need_a_wcs(write):
    with pytest.raises(InputError, match=r"m\.fits: It has no celestial WCS"):
        load(write("m.fits", image_bytes(ramp(9, 9))), write("c.csv", "id,ra,dec\na,1,2\n"))
