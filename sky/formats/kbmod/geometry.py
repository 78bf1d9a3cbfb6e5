"""From a trajectory in a search's pixels to where, when and how fast the object was seen."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import erfa
import numpy as np
from astropy.io import fits

from skyglean.sky.formats.damage import Unreadable, blaming
from skyglean.sky.formats.files import File, Kind
from skyglean.sky.formats.hdus import open_fits
from skyglean.sky.formats.options import ReadOptions
from skyglean.sky.formats.times import header_mjd, mjd_utc
from skyglean.sky.formats.wcs import Grid
from skyglean.sky.orbits.sphere import Floats

_NIGHT_DAYS = 0.5


@dataclass(frozen=True)
class Reflex:
    """A search frame centred on the barycentre, for objects at a guessed distance from it."""

    distance_au: float
    site_m: Floats  # Geocentric, turning with the Earth.

    def observed(self, ra: Floats, dec: Floats, mjd: Floats) -> tuple[Floats, Floats]:
        """View each point from the observatory, at the times `mjd` (UTC)."""
        tt = erfa.taitt(*erfa.ufunc.utctai(erfa.DJM0, mjd)[:2])
        earth = erfa.ufunc.epv00(*tt)[1]["p"]
        site = erfa.trxp(erfa.c2t00b(*tt, erfa.DJM0, mjd, 0, 0), self.site_m) / erfa.DAU
        point = erfa.s2p(np.radians(ra), np.radians(dec), self.distance_au)
        lon, lat = np.degrees(erfa.c2s(point - earth - site))
        return lon % 360, lat


@dataclass(frozen=True)
class Search:
    """What is known of the images that were searched."""

    times: Floats  # UTC, one for each epoch as listed; empty if unknown.
    start: float  # The first of them, which may be known alone, or NaN.
    grid: Grid | None
    reflex: Reflex | None

    @classmethod
    def describe(cls, meta: Mapping[str, Any], wcs: File | None, options: ReadOptions) -> "Search":
        headers = _headers(wcs) if wcs else [_meta_header(meta)]
        grid = next(filter(None, map(Grid.of, headers)), None)
        if wcs and not grid:
            raise Unreadable(wcs.name, "The header has no celestial WCS")
        epochs = [
            header_mjd(each) for each in headers if str(each.get("EXTNAME")).startswith("SCI_")
        ]
        times = _meta_times(meta, options) if meta.keys() & _TIME_KEYS else np.array(epochs)
        starts = (*times[:1], options.start_mjd or np.nan, *map(header_mjd, headers))
        start = next((time for time in starts if np.isfinite(time)), np.nan)
        return cls(times, start, grid, _reflex(headers[0]))

    def track(self, x: Floats, y: Floats, vx: Floats, vy: Floats) -> tuple[Floats, Floats] | None:
        """Return RA and Dec in the search frame, as (row, epoch)."""
        if self.grid is None:
            return None
        return self.grid.to_sky(
            *(at[:, None] + v[:, None] * self.days for at, v in ((x, vx), (y, vy)))
        )

    @property
    def days(self) -> Floats:
        """Each epoch's time since the first. Without times, an hour's step gives the rate."""
        return self.times - self.times[0] if len(self.times) else np.array([0, 1 / 24])


def motion(ra: Floats, dec: Floats, days: Floats, start: float) -> dict[str, Floats]:
    """Return the first position of each track, with its time and its rate over that night."""
    rows, is_known = np.arange(len(ra)), np.isfinite(ra + dec)
    first = is_known.argmax(axis=1)
    gaps = np.abs(days - days[first, None])
    # The night's last epoch, or else the nearest.
    merit = np.where(gaps < _NIGHT_DAYS, gaps, -gaps)
    other = np.where(is_known & (gaps > 0), merit, -np.inf).argmax(axis=1)
    ra0, dec0, ra1, dec1 = (angle[rows, at] for at in (first, other) for angle in (ra, dec))
    hours = np.where(days[other] == days[first], np.nan, 24 * (days[other] - days[first]))
    east = ((ra1 - ra0 + 180) % 360 - 180) * np.cos(np.radians(dec0))
    return {
        "ra_deg": ra0 % 360,
        "dec_deg": dec0,
        "mjd_utc": start + days[first],
        "rate_ra_arcsec_per_hour": 3600 * east / hours,
        "rate_dec_arcsec_per_hour": 3600 * (dec1 - dec0) / hours,
    }


_TIME_KEYS = ("mjd_utc_mid", "mjd_tai_mid", "mjd_mid")


def _meta_times(meta: Mapping[str, Any], options: ReadOptions) -> Floats:
    """Only the oldest key leaves its scale open: the Butler's times in it were once TAI."""
    scales = dict(zip(_TIME_KEYS, ("utc", "tai", options.time_scale or "utc"), strict=True))
    name = next(name for name in _TIME_KEYS if name in meta)
    return mjd_utc(np.ravel(meta[name] if meta[name] is not None else []), scales[name])


def _meta_header(meta: Mapping[str, Any]) -> fits.Header:
    text = str(meta.get("wcs") or "none")
    return fits.Header() if text.lower() == "none" else fits.Header(json.loads(text))


def _headers(file: File) -> list[fits.Header]:
    with blaming(file.name, "This is not a FITS header"):
        start = file.start(2880)
        if file.kind is Kind.FITS and b"\n" not in start and file.path.stat().st_size > 2880:
            with open_fits(file) as hdus:
                return [hdu.header for hdu in hdus]
        with file.open_text() as stream:
            return [fits.Header.fromstring(stream.read(), "\n" if b"\n" in start else "")]


def _reflex(header: fits.Header) -> Reflex | None:
    if header.get("REPFRAME") != "ebd":
        return None
    site = np.zeros(3)  # An old work unit has no site; the geocentre is off by 9″ / distance.
    if "OBS_LAT" in header:
        lon, lat = np.radians([header["OBS_LON"], header["OBS_LAT"]])
        site = erfa.gd2gc(erfa.WGS84, lon, lat, header.get("OBS_ELEV", 0))
    return Reflex(float(header.get("BARY") or header["HELIO"]), site)
