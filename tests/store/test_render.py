import io

import numpy as np
import pytest
from astropy.wcs import WCS
from PIL import Image

from skyglean.sky.compass import compass
from skyglean.sky.render import BLANK_RGB, BLEND, BLINK, STRETCHES, Look, panels, render, to_png
from skyglean.sky.stamps import RGB, TRIPLET, Stamp


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def shown(stamp, panel=BLEND, **look):
    return np.asarray(render(stamp, panel, Look(**look))[0])


def test_fits_row_zero_is_at_the_bottom_of_a_saved_picture(tmp_path):
    pixels = noise(1, 16, 16)
    pixels[0, :4] += 100
    render(Stamp(pixels, ("r",)), BLEND, Look())[0].save(tmp_path / "out.jpg")
    saved = np.asarray(Image.open(tmp_path / "out.jpg"))
    assert saved[-4:].mean() > 200 > 100 > saved[:4].mean()


def test_picture_is_shown_as_it_was_delivered():
    pixels = np.random.default_rng(0).integers(0, 256, (3, 5, 4), np.uint8)
    np.testing.assert_array_equal(shown(Stamp(pixels, RGB)), pixels[:, ::-1].transpose(1, 2, 0))


def test_reddest_band_is_red():
    pixels = noise(3, 9, 9)
    pixels[2, 4, 4] += 100
    assert shown(Stamp(pixels, ("g", "r", "z")))[4, 4].argmax() == 0


def test_unit_and_sky_level_do_not_change_the_picture():
    pixels = noise(1, 9, 9)
    plain, scaled = (shown(Stamp(p, ("r",))).astype(int) for p in (pixels, (pixels + 50) * 1e-20))
    assert np.abs(plain - scaled).max() <= 1


@pytest.mark.parametrize("stretch", STRETCHES)
@pytest.mark.parametrize("value", [np.nan, np.inf, 0, 1e38])
def test_flat_or_blank_stamp_renders(value, stretch):
    picture = shown(Stamp(np.full((3, 2, 2), value, "f4"), tuple("grz")), stretch=stretch)
    assert tuple(picture[0, 0]) == ((0, 0, 0) if np.isfinite(value) else BLANK_RGB)


def test_triplet_is_side_by_side_unless_one_channel_is_chosen():
    stamp = Stamp(noise(3, 4, 4), TRIPLET)
    assert panels(stamp, Look()) == list(TRIPLET)
    assert panels(stamp, Look(band="template")) == ["template"]


def test_epochs_blink():
    stamp = Stamp(noise(4, 5, 5), ("coadd_mean", "epoch_1", "epoch_2", "epoch_3"))
    assert panels(stamp, Look()) == ["coadd_mean", BLINK]
    assert Image.open(io.BytesIO(to_png(render(stamp, BLINK, Look())))).n_frames == 3


def test_compass_follows_a_turned_wcs():
    wcs = WCS(naxis=2)
    wcs.wcs.ctype, wcs.wcs.crval, wcs.wcs.crpix = ["RA---TAN", "DEC--TAN"], [10, 60], [25.5, 25.5]
    wcs.wcs.cd = np.array([[0, 1], [1, 0]]) / 3600  # North is along x, and east along y.
    drawn = compass(Stamp(noise(1, 50, 50), ("r",), wcs.to_header_string()))
    assert drawn.arrows == [("N", 1, 0), ("E", 0, -1)]
    assert (drawn.bar_label, drawn.bar_percent) == ("10″", 20)
