import sys

import numpy as np
import pyarrow as pa
import pytest
import torch
import typer
from astropy.io import fits
from astropy.wcs import WCS
from typer.testing import CliRunner

from skyglean.commands.search import search
from skyglean.ml.search.shift_and_stack import shift_and_stack
from skyglean.ml.search.velocities import Motions
from skyglean.sky import formats
from skyglean.sky.errors import InputError
from skyglean.sky.stacks.psf import moffat
from skyglean.sky.stacks.reading import read_stack
from skyglean.sky.stacks.tracks import cut_out

DAYS = np.arange(6) / 120  # An hour in all.
PSFS = moffat(6, np.full(6, 3.0))
VELOCITIES = Motions(0, 12).grid(120 * np.eye(2), step=120)
HEADER = {
    "CTYPE1": "RA---TAN",
    "CTYPE2": "DEC--TAN",
    "CRVAL1": 150.0,
    "CRVAL2": 60.0,
    "CRPIX1": 21,
    "CRPIX2": 31,
    "CDELT1": -0.25 / 3600,
    "CDELT2": 0.25 / 3600,
}


def mover(flux=100.0, noise=0.0):
    """Starts at x 20, y 30, and moves by (+2, −1) pixels an exposure: 2.5″/h W and 1.25″/h S."""
    images = np.random.default_rng(0).normal(0, noise, (6, 50, 64)).astype("f4")
    for n, image in enumerate(images):
        image[24 - n : 37 - n, 14 + 2 * n : 27 + 2 * n] += flux * PSFS[n]
    return images


def find(images, velocities=VELOCITIES, **options):
    variance = np.full((6, 1, 1), 4, "f4")
    return shift_and_stack(
        images, variance, PSFS, DAYS, velocities, min_snr=6, merge_px=8, **options
    )


def test_a_mover_is_found_once_with_its_flux_and_snr():
    tracks = find(mover())
    assert tracks.start_px.tolist() == [[20, 30]]
    assert tracks.velocity_px_per_day.tolist() == [[240, -120]]
    assert tracks.flux == pytest.approx([100], rel=1e-4)
    assert tracks.snr == pytest.approx([100 * np.sqrt((PSFS**2).sum() / 4)], rel=1e-4)


def test_a_masked_exposure_lowers_the_snr_but_not_the_flux():
    images = mover()
    images[2] = np.nan
    tracks = find(images)
    assert tracks.flux == pytest.approx([100], rel=1e-4)
    assert tracks.snr == pytest.approx(find(mover()).snr * np.sqrt(5 / 6), rel=1e-4)


def test_noise_and_tracks_that_leave_the_image_give_nothing():
    assert len(find(mover(flux=0, noise=2))) == 0
    assert len(find(mover(), np.array([[1e5, -1e5]]))) == 0


def test_stamps_are_blank_beyond_the_image():
    positions = np.array([[[0.4, 0.5]], [[-99.0, 0.0]]])
    edge, outside = cut_out(np.arange(12, dtype="f4").reshape(1, 3, 4), positions, radius_px=1)
    np.testing.assert_array_equal(edge[0], [[np.nan, 0, 1], [np.nan, 4, 5], [np.nan, 8, 9]])
    assert np.isnan(outside).all()


def test_stack_too_large_for_the_gpu_is_searched_on_the_cpu(monkeypatch):
    module = sys.modules[shift_and_stack.__module__]
    matched_filter = module._matched_filter

    def run_out(images, variance, psfs, device):
        if device.type != "cpu":
            raise torch.OutOfMemoryError
        return matched_filter(images, variance, psfs, device)

    on_cpu = find(mover(noise=2), device=torch.device("cpu"))
    monkeypatch.setattr(module, "_matched_filter", run_out)
    assert find(mover(noise=2), device=torch.device("cuda")).snr.tolist() == on_cpu.snr.tolist()


@pytest.mark.gpu
def test_the_gpu_finds_what_the_cpu_does():
    on_gpu, on_cpu = (find(mover(noise=2), device=torch.device(d)) for d in ("cuda", "cpu"))
    assert on_gpu.start_px.tolist() == on_cpu.start_px.tolist()
    assert on_gpu.snr == pytest.approx(on_cpu.snr, rel=1e-2)


@pytest.fixture
def folder(tmp_path):
    for n, image in enumerate(mover(noise=1)):
        header = fits.Header({**HEADER, "MJD-OBS": 60000 + DAYS[n], "EXPTIME": 172.8})
        fits.writeto(tmp_path / f"{5 - n}.fits", image, header)
    return tmp_path


def run(folder, *options):
    app = typer.Typer()
    app.command()(search)
    images = sorted(map(str, folder.glob("*.fits")))
    arguments = [*images, "--output", str(folder / "found.hdf5"), *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


def test_the_command_writes_what_import_reads(folder):
    run(folder)
    chunks = list(formats.read([folder / "found.hdf5"], formats.ReadOptions(zero_point=30)))
    best = pa.concat_tables([c.catalogue for c in chunks], promote_options="default").to_pylist()[0]
    elapsed = (best["mjd_utc"] - 60000.001) * 120
    ra, dec = WCS(HEADER).pixel_to_world_values(20 + 2 * elapsed, 30 - elapsed)
    assert [best["ra_deg"], best["dec_deg"]] == pytest.approx(
        [float(ra), float(dec)], abs=0.3 / 3600
    )
    assert best["rate_ra_arcsec_per_hour"] == pytest.approx(-2.5, abs=0.3)
    assert best["rate_dec_arcsec_per_hour"] == pytest.approx(-1.25, abs=0.3)
    assert best["mag"] == pytest.approx(25, abs=0.15)
    assert len(next(stamp for chunk in chunks for stamp in chunk.stamps).epochs) == 6


def test_an_earlier_search_is_not_overwritten_by_default(folder, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / "results.hdf5").touch()
    with pytest.raises(InputError, match="holds an earlier search"):
        search(sorted(folder.glob("*.fits")))


def test_a_marker_of_a_bad_pixel_is_no_source(folder):
    with fits.open(min(folder.glob("*.fits")), mode="update") as hdus:
        next(hdu for hdu in hdus if hdu.data is not None).data[3, 4] = 1e30
    assert np.isnan(read_stack(sorted(folder.glob("*.fits")), 3).images[:, 3, 4]).sum() == 1


def test_a_search_may_find_nothing(folder):
    assert "Wrote 0 candidates" in run(folder, "--reverse", "--min-snr", "20")


@pytest.mark.parametrize(
    ("card", "value", "message"),
    [
        ("CRPIX1", 24, "Reproject all the images"),
        ("MJD-OBS", "", "has no time"),
        ("CTYPE1", "LINEAR", "no celestial WCS"),
    ],
)
def test_a_faulty_image_is_named(folder, card, value, message):
    fits.setval(folder / "2.fits", card, value=value)
    with pytest.raises(InputError, match=rf"2\.fits.*{message}"):
        run(folder)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--rates 5 1", "slowest rate"),
        ("--rates 0.1 0.2", "too close in time"),
        ("--rates 1 9000", "millions of trial velocities"),
        ("--reverse --spread 120", "under 90"),
        ("--output found.csv", r"must be an \.hdf5"),
    ],
)
def test_impossible_options_are_explained(folder, options, message):
    with pytest.raises(InputError, match=message):
        run(folder, *options.split())
