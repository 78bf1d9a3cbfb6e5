import gzip

import numpy as np
import pytest
from astropy.io import fits

from skyglean.sky.errors import InputError
from tests.formats.making import (
    fits_bytes,
    image_bytes,
    load,
    peak,
    picture_bytes,
    ramp,
    sky_header,
    stamp_wcs,
)


@pytest.mark.parametrize("format", ["PNG", "JPEG"])
def test_the_top_of_a_picture_is_its_last_row(write, format):
    pixels = np.zeros((16, 8, 3), np.uint8)
    pixels[:8] = 255
    [stamp] = load(write("a.img", picture_bytes(pixels, format))).stamps
    assert stamp.channels == ("red", "green", "blue")
    assert stamp.pixels.shape == (3, 16, 8)
    assert stamp.pixels[0, -1, 0] > 200 > stamp.pixels[0, 0, 0]


def test_sixteen_bits_are_kept(write):
    [stamp] = load(write("a.png", picture_bytes(np.full((4, 4), 40000, np.uint16)))).stamps
    assert stamp.pixels.max() == 40000


def test_every_file_and_row_is_accounted_for(write, tmp_path):
    for name in ("007", "008"):
        write(f"in/stamps/{name}.png", picture_bytes())
    write("in/stamps/009.png", picture_bytes()[:40])
    write("in/.DS_Store", b"\0\0")
    write("in/README.md", "Stamps from last night\n")
    write("in/truth.csv", "id,score\n007,5\n")
    write("in/cands.csv", "id,filename,ra,dec\n1,007.png,10,20\n2,010.png,11,21\n")
    result = load(tmp_path / "in")
    assert [(row["id"], row["ra_deg"]) for row in result.rows] == [("007", 10), ("008", None)]
    assert sorted(remark.place for remark in result.skipped) == [
        "in/README.md",
        "in/cands.csv, row 2",
        "in/stamps/009.png",
        "in/truth.csv",
    ]
    assert [remark.place for remark in result.amended] == ["008"]


def test_a_catalogue_that_matches_nothing_is_refused(write):
    with pytest.raises(InputError, match=r"c\.csv: None of its ids matches .* 'a'"):
        load(write("a.png", picture_bytes()), catalogue=write("c.csv", "id,x\nb,1\n"))


def test_two_stamps_with_one_id_are_both_named(write, tmp_path):
    write("in/x/a.png", picture_bytes())
    write("in/y/a.png", picture_bytes())
    with pytest.raises(InputError, match=r"in/y/a\.png: The id 'a' repeats that of in/x/a\.png"):
        load(tmp_path / "in")


def test_a_cube_has_named_bands_and_its_centre_but_not_its_weights(write):
    cube = fits.PrimaryHDU(ramp(2, 5, 5), sky_header(size=5, BAND0="g", BAND1="W1"))
    weights = fits.ImageHDU(ramp(2, 5, 5), fits.Header({"IMAGETYP": "INVVAR"}))
    result = load(write("J01.5+2.fits.gz", gzip.compress(fits_bytes(cube, weights))))
    assert result.rows == [
        {"id": "J01.5+2", "ra_deg": pytest.approx(150), "dec_deg": pytest.approx(2)}
    ]
    assert result.stamps[0].channels == ("g", "W1")
    np.testing.assert_array_equal(result.stamps[0].pixels, ramp(2, 5, 5))


def test_extensions_of_one_field_are_channels_and_times_come_from_the_primary(write):
    primary = fits.PrimaryHDU(header=fits.Header({"MJD-OBS": 60000.0, "EXPTIME": 864.0}))
    planes = [
        fits.ImageHDU(ramp(5, 5), sky_header(), name) for name in ("SCI", "ERR", "REF", "DIFF")
    ]
    result = load(write("a.fits", fits_bytes(primary, *planes)))
    assert result.stamps[0].channels == ("science", "template", "difference")
    assert result.column("mjd_utc") == [60000.005]


def test_extensions_of_different_fields_are_candidates(write):
    chips = [fits.ImageHDU(ramp(5, 5), sky_header(ra, size=5), f"N{ra}") for ra in (1, 2)]
    result = load(write("a.fits", fits_bytes(fits.PrimaryHDU(), *chips)))
    assert result.column("id") == ["a_N1", "a_N2"]
    assert result.column("ra_deg") == pytest.approx([1, 2])


@pytest.mark.parametrize("shape", [(5, 5), (1, 5, 5), (1, 1, 5, 5)])
def test_radio_axes_need_not_match_the_data(write, shape):
    header = sky_header(size=5, CTYPE3="FREQ", CRVAL3=1.4e9, CTYPE4="STOKES", CRVAL4=1, PC4_4=1)
    result = load(write("a.fits", image_bytes(ramp(*shape), header)))
    assert result.stamps[0].pixels.shape == (1, 5, 5)
    assert stamp_wcs(result.stamps[0]).naxis == 2
    assert result.column("ra_deg") == pytest.approx([150])


def test_a_compressed_border_stays_blank(write):
    pixels = np.pad(np.random.default_rng(0).normal(size=(8, 8)), 2, constant_values=np.nan)
    packed = fits.CompImageHDU(pixels.astype(np.float32))
    [stamp] = load(write("a.fits.fz", fits_bytes(fits.PrimaryHDU(), packed))).stamps
    np.testing.assert_allclose(stamp.pixels[0], pixels, atol=0.2)


def test_scaled_integers_are_physical_and_blank_is_nan(write):
    hdu = fits.PrimaryHDU(np.array([[1, -1], [2, 3]], np.int16))
    hdu.header.update(BSCALE=0.5, BZERO=10, BLANK=-1)
    [stamp] = load(write("a.fits", fits_bytes(hdu))).stamps
    np.testing.assert_array_equal(stamp.pixels[0], [[10.5, np.nan], [11, 11.5]])


def test_a_broken_wcs_costs_only_the_position(write):
    result = load(write("a.fits", image_bytes(ramp(5, 5), sky_header(CTYPE2="LINEAR"))))
    assert (result.rows, result.stamps[0].wcs) == ([{"id": "a"}], None)
    assert "WCS" in result.amended[0].reason


def test_an_all_blank_stamp_is_kept_and_listed(write):
    result = load(write("a.fits", image_bytes(np.full((4, 4), np.nan))))
    assert [remark.reason for remark in result.amended] == ["Every pixel is blank"]


@pytest.mark.parametrize(
    ("name", "pattern"),
    [("{id}_{band}", None), ("{band}/{id}", None), ("cut{band}of{id}", "cut{band}of{id}")],
)
def test_a_missing_or_small_band_is_padded_and_listed(write, tmp_path, name, pattern):
    for source, band, size in (("a", "r", 5), ("a", "g", 3), ("b", "r", 7)):
        write(f"in/{name.format(id=source, band=band)}.fits", image_bytes(np.ones((size, size))))
    result = load(tmp_path / "in", file_pattern=pattern)
    assert result.column("id") == ["a", "b"]
    assert [stamp.channels for stamp in result.stamps] == [("g", "r")] * 2
    assert [np.nansum(s.pixels, axis=(1, 2)).tolist() for s in result.stamps] == [[9, 25], [0, 49]]
    assert len(result.amended) == 2


@pytest.mark.parametrize("size", [3, 9])
def test_resizing_keeps_the_centre_and_its_position(write, size):
    pixels = np.zeros((5, 5))
    pixels[2, 2] = 1
    [stamp] = load(write("a.fits", image_bytes(pixels, sky_header(size=5))), stamp_size=size).stamps
    assert peak(stamp.pixels[0]) == (size // 2, size // 2)
    assert stamp_wcs(stamp).pixel_to_world_values(size // 2, size // 2) == pytest.approx((150, 2))


def test_a_truncated_image_is_named(write):
    with pytest.raises(InputError, match=r"a\.fits: The file is damaged or cut short"):
        load(write("a.fits", image_bytes(ramp(100, 100))[:9000]))


def test_a_stamp_takes_no_row_when_two_could_be_its_own(write):
    stamps = [write(f"s/{name}.png", picture_bytes()) for name in ("a", "b")]
    catalogue = write("c.csv", "id,size\na.north,1\na.south,2\nb.png,3\n")
    assert load(*stamps, catalogue=catalogue).column("size") == [None, 3]
