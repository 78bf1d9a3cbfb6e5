"""One field's exposures on a common pixel grid."""

from dataclasses import dataclass

import numpy as np
from astropy.wcs import WCS
from numpy.typing import NDArray

from skyglean.sky.formats.wcs import to_sky
from skyglean.sky.orbits.sphere import local_axes, to_direction, to_plane
from skyglean.sky.stacks.psf import moffat


@dataclass(frozen=True, eq=False)
class Stack:
    """Registered difference images on one flux scale, in time order."""

    images: NDArray[np.float32]  # (exposure, y, x), NaN where masked.
    variance: NDArray[np.float32]  # Broadcasts against `images`.
    fwhm_px: NDArray[np.float64]  # (exposure,)
    mjd_utc: NDArray[np.float64]  # (exposure,), at mid-exposure.
    wcs: WCS

    @property
    def days(self) -> NDArray[np.float64]:
        """Each exposure's time after the first."""
        return self.mjd_utc - self.mjd_utc[0]

    @property
    def psfs(self) -> NDArray[np.float32]:
        """Each exposure's PSF, as a round Moffat profile."""
        return moffat(int(np.ceil(2 * self.fwhm_px.max())), self.fwhm_px)

    @property
    def rate_to_velocity(self) -> NDArray[np.float64]:
        """The matrix from (east, north) in arcsec/h to (x, y) in pixels a day, at the centre."""
        height, width = self.images.shape[1:]
        centre = np.array([width, height]) / 2
        origin, *steps = to_direction(*self.sky_deg(centre + np.eye(3, 2, k=-1)))
        arcsec_per_pixel = to_plane(np.array(steps), local_axes(origin)).T
        return 24 * np.linalg.inv(arcsec_per_pixel)

    def sky_deg(self, positions_px: NDArray[np.float64]) -> NDArray[np.float64]:
        """ICRS right ascension and declination, along a new first axis, of (..., 2) positions."""
        return np.array(to_sky(self.wcs, positions_px[..., 0], positions_px[..., 1]))
