import io
import json

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import EarthLocation, SkyCoord, get_body_barycentric
from astropy.io import fits
from astropy.table import Table
from astropy.time import Time
from astropy.utils import iers

from skyglean.sky.errors import InputError
from tests.formats.making import fits_bytes, load, ramp, sky_header, stamp_wcs

TIMES = 60000 + np.array([0, 1, 24]) / 24
COADDS, EPOCHS = ramp(2, 5, 5), ramp(2, 3, 5, 5)
LINE = "lh: 10.5 flux: 100 x: 50 y: 50 x_v: -48 y_v: 24 obs_count: 2\n"


def results(meta=None, **columns):
    """Two results. The first is at the WCS's centre, and moves 2″ east and 1″ north an hour."""
    table = Table({"x": [50, -30], "y": [50, 50], "vx": [-48.0, 0], "vy": [24.0, 0]}, meta=meta)
    table.update({"likelihood": [10.5, 7], "flux": [100.0, -1], "uuid": ["a", "b"], **columns})
    return table


def saved(table, path):
    table.write(path, **({"serialize_meta": True} if path.suffix == ".hdf5" else {}))
    return path


def motion(row):
    names = ("ra_deg", "dec_deg", "rate_ra_arcsec_per_hour", "rate_dec_arcsec_per_hour")
    return pytest.approx(tuple(row[name] for name in names), abs=1e-5)


@pytest.mark.filterwarnings("ignore:table path was not set")
@pytest.mark.parametrize("suffix", ["ecsv", "parquet", "hdf5"])
def test_coadds_epochs_and_fluxes_come_back_in_shape(tmp_path, suffix):
    curves = {"psi_curve": [[8.0, 1, 5]] * 2, "phi_curve": [[4.0, 0, 1]] * 2}
    curves["obs_valid"] = [[True, True, False]] * 2
    table = results(
        {"mjd_mid": TIMES}, coadd_mean=COADDS, stamp=COADDS, all_stamps=EPOCHS, **curves
    )
    result = load(saved(table, tmp_path / f"r.{suffix}"), zero_point=30.0)
    assert result.stamps[1].channels == ("coadd_mean", "epoch_1", "epoch_2", "epoch_3")
    np.testing.assert_array_equal(result.stamps[1].pixels, [COADDS[1], *EPOCHS[1]])
    points = [(point["value"], point["error"]) for point in result.rows[0]["light_curve"]]
    assert points == [(2, 0.5), (None, None), (None, None)]
    assert (result.column("snr"), result.column("mag")) == ([10.5, 7], [25, None])
    assert all("--wcs" in remark.reason for remark in result.amended)


def test_a_trajectory_and_a_wcs_give_no_half_pixel_shift(tmp_path):
    meta = {"mjd_utc_mid": TIMES, "wcs": json.dumps(dict(sky_header()))}
    result = load(saved(results(meta, stamp=COADDS), tmp_path / "r.ecsv"))
    assert motion(result.rows[0]) == (150, 2, 2, 1)
    assert stamp_wcs(result.stamps[0]).pixel_to_world_values(2, 2) == pytest.approx((150, 2))


@pytest.mark.parametrize("keys", [["mjd_tai_mid"], ["mjd_tai_mid", "mjd_utc_mid", "mjd_mid"]])
def test_tai_is_converted_once(tmp_path, keys):
    meta = {key: TIMES + ("tai" in key) * 37 / 86400 for key in keys}
    [first, _] = load(saved(results(meta), tmp_path / "r.ecsv")).column("mjd_utc")
    assert first == pytest.approx(60000, abs=1e-9, rel=0)


@pytest.mark.parametrize(("observed", "ra"), [(20.0, 20), (0.0, 10)])
def test_the_observed_position_is_stored_unless_it_is_all_zeros(tmp_path, observed, ra):
    ones = np.ones((2, 3))
    sky = {"global_ra": 10 * ones, "global_dec": ones, "img_ra": observed * ones}
    table = results({"mjd_mid": TIMES}, **sky, img_dec=observed * ones)
    assert load(saved(table, tmp_path / "r.ecsv")).column("ra_deg") == [ra, ra]


def test_a_reflex_corrected_search_is_viewed_from_the_observatory(write, tmp_path):
    site = {"OBS_LAT": -30.2, "OBS_LON": -70.8, "OBS_ELEV": 2200.0}
    primary = fits.PrimaryHDU(header=sky_header(REPFRAME="ebd", BARY=40.0, **site))
    epochs = [
        fits.ImageHDU(ramp(2, 2), fits.Header({"MJD": t}), f"SCI_{n}") for n, t in enumerate(TIMES)
    ]
    unit = write("unit.fits", fits_bytes(primary, *epochs))
    row = load(saved(results(), tmp_path / "r.ecsv"), wcs=unit).rows[0]
    time = Time(60000, format="mjd")
    with iers.conf.set_temp("auto_download", False), iers.conf.set_temp("auto_max_age", None):
        place = EarthLocation.from_geodetic(-70.8, -30.2, 2200).get_gcrs_posvel(time)[0]
        observer = get_body_barycentric("earth", time) + place
    truth = SkyCoord(SkyCoord(150 * u.deg, 2 * u.deg, 40 * u.au).cartesian - observer)
    assert truth.separation(SkyCoord(row["ra_deg"], row["dec_deg"], unit="deg")).arcsec < 0.001
    assert row["mjd_utc"] == 60000


def test_the_side_file_is_joined_by_uuid_and_a_track_off_the_image_stays_blank(write, tmp_path):
    blank = np.full_like(EPOCHS[1], np.nan)
    blank[0] = EPOCHS[1, 0]
    stamps = [
        fits.CompImageHDU(pixels, fits.Header({"UUID": uuid}), f"IMG_{n}", quantize_level=-0.01)
        for n, (uuid, pixels) in enumerate([("b", blank), ("gone", blank), ("a", EPOCHS[0])])
    ]
    primary = fits.PrimaryHDU(header=fits.Header({"NUMRES": 3}))
    write("r_all_stamps.fits", fits_bytes(primary, *stamps))
    for given in (saved(results({"mjd_mid": TIMES}), tmp_path / "r.parquet"), tmp_path):
        pixels = [stamp.pixels for stamp in load(given).stamps]
        np.testing.assert_allclose(pixels, [EPOCHS[0], blank], atol=0.01)
    with pytest.raises(InputError, match="side file is read only with its table"):
        load(tmp_path / "r_all_stamps.fits")


def test_zero_results_are_no_candidates(tmp_path):
    with pytest.raises(InputError, match=r"^r\.ecsv: There are no candidates in it\.$"):
        load(saved(results(stamp=COADDS)[:0], tmp_path / "r.ecsv"))


def test_legacy_text_takes_its_companions(write):
    stream = io.BytesIO()
    np.save(stream, EPOCHS)
    write("all_ps_x.npy", stream.getvalue())
    write("ps_x.txt", "\n".join(" ".join(map(str, coadd.ravel())) for coadd in COADDS))
    for name, text in {"psi": "8,1,5", "phi": "4,1,1"}.items():
        write(f"{name}_x.txt", f"{text}\n{text}\n")
    write("lc_index_x.txt", "0,2\n0,1\n")
    write("times_x.txt", "60000.0,60002.0\n60000.0,60001.0\n")
    result = load(write("results_x.txt", LINE * 2))
    np.testing.assert_array_equal(result.stamps[1].pixels, [COADDS[1], *EPOCHS[1]])
    points = [(point["mjd_utc"], point["value"]) for point in result.rows[0]["light_curve"]]
    assert points == [(60000, 2), (60001, None), (60002, 5)]


def test_options_supply_what_pkbmod_leaves_out(write):
    header = write("chip.head", sky_header().tostring(sep="\n", padding=False))
    path = write("results_.txt", LINE.replace("lh", "snr"))
    [row] = load(path, wcs=header, start_mjd=60000.25, obscode="568", zero_point=30.0).rows
    assert motion(row) == (150, 2, 2, 1)
    assert (row["mjd_utc"], row["obscode"], row["zero_point"]) == (60000.25, "568", 30)


def test_settings_beside_the_results_are_not_candidates(write, tmp_path):
    write("run/results_00/results_.txt", LINE)
    write("run/results_00/input.pars", "name value\nmin_snr 4.5\nradius 10\n")
    result = load(tmp_path / "run")
    assert len(result.rows) == 1
    assert [remark.place for remark in result.skipped] == ["run/results_00/input.pars"]


def test_a_line_that_is_cut_short_is_named(write):
    with pytest.raises(InputError, match=r"results\.txt, line 2: The line is not a whole result"):
        load(write("results.txt", LINE + LINE[:25]))
