"""Where a simulated image lies on the sky."""

from astropy.wcs import WCS
from numpy.typing import ArrayLike


def north_up(centre_deg: ArrayLike, side_px: int, pixel_arcsec: float) -> WCS:
    """A square tangent plane, with east to the left."""
    wcs = WCS(naxis=2)
    wcs.wcs.ctype = ["RA---TAN", "DEC--TAN"]
    wcs.wcs.crval = centre_deg
    wcs.wcs.crpix = [(side_px + 1) / 2] * 2
    wcs.wcs.cdelt = [-pixel_arcsec / 3600, pixel_arcsec / 3600]
    return wcs
