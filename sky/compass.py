"""Which way north and east lie on a stamp as it is shown, and how large it is on the sky."""

from dataclasses import dataclass

import numpy as np
from astropy import units
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.wcs.utils import proj_plane_pixel_scales

from skyglean.sky.formats.wcs import Grid
from skyglean.sky.stamps import Stamp

_BARS_ARCSEC = np.array([0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600])


@dataclass(frozen=True)
class Compass:
    arrows: list[tuple[str, float, float]]  # "N" and "E", with unit vectors: right and down.
    bar_label: str
    bar_percent: float  # Of the stamp's longer side.


def compass(stamp: Stamp) -> Compass | None:
    if not (grid := stamp_grid(stamp)):
        return None
    height, width = stamp.pixels.shape[1:]
    middle = np.array([width - 1, height - 1]) / 2
    centre = SkyCoord(*grid.to_sky(*middle), unit="deg")
    pixel = proj_plane_pixel_scales(grid.wcs).mean() * units.deg
    tips = centre.directional_offset_by([0, 90] * units.deg, pixel)
    steps = np.transpose(grid.to_pixels(tips.ra.deg, tips.dec.deg)) - middle
    if not (np.isfinite(steps).all() and steps.any(axis=1).all()):
        return None
    north, east = (steps * [1, -1] / np.linalg.norm(steps, axis=1, keepdims=True)).round(3).tolist()
    arrows = [("N", north[0], north[1]), ("E", east[0], east[1])]

    side_arcsec = max(height, width) * pixel.to_value(units.arcsec)
    bar = _BARS_ARCSEC[np.abs(np.log(_BARS_ARCSEC / (side_arcsec / 5))).argmin()]
    label = f"{bar:g}″" if bar < 60 else f"{bar / 60:g}′"
    return Compass(arrows, label, round(100 * bar / side_arcsec, 2))


def stamp_grid(stamp: Stamp) -> Grid | None:
    return Grid.of(fits.Header.fromstring(stamp.wcs)) if stamp.wcs else None
