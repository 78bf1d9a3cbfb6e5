"""Read a user's own stack of difference images."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from astropy.stats import mad_std
from numpy.typing import NDArray

from skyglean.sky.errors import InputError
from skyglean.sky.formats.damage import blaming
from skyglean.sky.formats.files import File
from skyglean.sky.formats.hdus import images, open_fits
from skyglean.sky.formats.times import header_mjd
from skyglean.sky.formats.wcs import Grid
from skyglean.sky.stacks.stack import Stack
from skyglean.sky.stamps import measured

LEAST_EXPOSURES = 3
REGISTERED_WITHIN_PX = 0.5
VARIANCE_EXTENSIONS = ("VARIANCE", "VAR")


@dataclass(frozen=True, eq=False)
class _Exposure:
    name: str
    image: NDArray[np.float32]
    variance: NDArray[np.float32]
    mjd_utc: float
    grid: Grid


def read_stack(paths: Sequence[Path], fwhm_px: float) -> Stack:
    """Read one exposure from each FITS file. Without a variance extension, the noise is flat."""
    if len(paths) < LEAST_EXPOSURES:
        raise InputError(f"A search needs at least {LEAST_EXPOSURES} images, one in each file.")
    exposures = sorted(map(_read_exposure, paths), key=lambda exposure: exposure.mjd_utc)
    first = exposures[0]
    for exposure in exposures[1:]:
        _check_registered(exposure, first)
    if exposures[-1].mjd_utc == first.mjd_utc:
        raise InputError("All the images have the same time, so nothing can move between them.")
    return Stack(
        np.stack([exposure.image for exposure in exposures]),
        np.stack([exposure.variance for exposure in exposures]),
        np.full(len(exposures), fwhm_px),
        np.array([exposure.mjd_utc for exposure in exposures]),
        first.grid.wcs,
    )


def _read_exposure(path: Path) -> _Exposure:
    file = File.at(path)
    with blaming(path.name), open_fits(file) as hdus:
        science = next(iter(images(hdus)), None)
        if science is None or len(science.shape) != 2:
            raise InputError(f"{path.name}: There is no two-dimensional image in it.")
        file.check_declared(4 * math.prod(science.shape))
        header = hdus[0].header.copy()
        header.update(science.header)
        mjd_utc, grid = header_mjd(header), Grid.of(header)
        if np.isnan(mjd_utc):
            raise InputError(f"{path.name}: The header has no time. Add MJD-AVG or MJD-OBS.")
        if grid is None:
            raise InputError(f"{path.name}: The header has no celestial WCS. Solve the field.")
        image = measured(np.array(science.data, np.float32))
        given = next((hdus[name].data for name in VARIANCE_EXTENSIONS if name in hdus), None)
        variance = mad_std(image[image != 0], ignore_nan=True) ** 2 if given is None else given
        variance = np.broadcast_to(variance, image.shape).astype(np.float32)
        return _Exposure(path.name, image, variance, mjd_utc, grid)


def _check_registered(exposure: _Exposure, first: _Exposure) -> None:
    height, width = first.image.shape
    corners = np.array([[0, width, 0, width], [0, 0, height, height]])
    miss_px = np.hypot(*(exposure.grid.to_pixels(*first.grid.to_sky(*corners)) - corners))
    if exposure.image.shape != first.image.shape or not (miss_px <= REGISTERED_WITHIN_PX).all():
        raise InputError(
            f"{exposure.name}: Its pixels are not those of {first.name}. "
            "Reproject all the images to one grid first."
        )
