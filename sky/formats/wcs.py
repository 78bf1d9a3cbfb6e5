"""The celestial WCS of an image's first two axes, and of stamps cut from it."""

import re
import warnings
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.wcs import WCS, FITSFixedWarning
from astropy.wcs.utils import wcs_to_celestial_frame
from numpy.typing import ArrayLike

from skyglean.sky.formats.angles import Frame, to_icrs
from skyglean.sky.orbits.sphere import Floats

_NUMBERS = re.compile(
    r"(CRVAL|CDELT|CROTA)[12]|(CD|PC)[12]_[12]|PC0+[12]0+[12]|PV[12]_\d+|L(ON|AT)POLE"
)
_WORDS = re.compile(r"(CTYPE|CUNIT)[12]|RADEC?SYS|EQUINOX|EPOCH")
_SIP_CARDS = re.compile(r"[AB]P?_(ORDER|\d+_\d+)")
_MAX_SIP_ORDER = 20
_MAX_REFERENCE_PX = 1e9
_LONGITUDES = ("RA--", "GLON", "ELON")


class Grid:
    """Where an image's pixels lie on the sky. Pixels count from 0."""

    def __init__(self, header: fits.Header) -> None:
        # Drizzled mosaics keep the SIP cards of an input, which apply only if CTYPE says so.
        has_sip = str(header["CTYPE1"]).endswith("-SIP")
        cards: dict[str, Any] = {}
        for name in header:
            if _WORDS.fullmatch(name):
                cards[name] = header[name]
            elif _NUMBERS.fullmatch(name) or (has_sip and _SIP_CARDS.fullmatch(name)):
                # WCSLIB would pass over a number in quotes, and use its default.
                cards[name] = (int if name.endswith("ORDER") else float)(header[name])
        self._cards = "".join(fits.Card(*card).image for card in cards.items())
        self._reference = float(header.get("CRPIX1", 0)), float(header.get("CRPIX2", 0))
        order = max((cards[name] for name in cards if name.endswith("ORDER")), default=0)
        if order > _MAX_SIP_ORDER or not np.abs(self._reference).max() < _MAX_REFERENCE_PX:
            raise ValueError("the SIP order or the reference pixel is out of range")

    @classmethod
    def of(cls, header: fits.Header) -> "Grid | None":
        """Return None if the header has no celestial WCS, or one that cannot be solved."""
        if any(str(header.get(card)).startswith(_LONGITUDES) for card in ("CTYPE1", "CTYPE2")):
            with suppress(TypeError, ValueError, fits.VerifyError):
                grid = cls(header)
                return grid if grid._frame is not None else None
        return None

    def cards(self, x0: int = 0, y0: int = 0) -> str:
        """Return the FITS cards for pixels whose first is this image's (x0, y0)."""
        x, y = self._reference
        return f"{f'CRPIX1  = {x - x0:20.10f}':80}{f'CRPIX2  = {y - y0:20.10f}':80}{self._cards}"

    def to_sky(self, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        """Return ICRS degrees."""
        return to_sky(self.wcs, x, y)

    def steps_deg(self, x: Floats, y: Floats) -> Floats:
        """Return how far east and north a step in x or y goes at each pixel: (n, 2, 2)."""
        ra, dec = self.to_sky([x, x + 1, x], [y, y, y + 1])
        east = ((ra[1:] - ra[0] + 180) % 360 - 180) * np.cos(np.radians(dec[0]))
        return np.array([east, dec[1:] - dec[0]]).transpose(2, 0, 1)

    def to_pixels(self, ra: Floats, dec: Floats) -> tuple[Floats, Floats]:
        """Return NaN for a position that has no pixel."""
        position = SkyCoord(ra, dec, unit="deg").transform_to(self._frame).spherical
        world = [position.lon.deg, position.lat.deg][:: 1 if self.wcs.wcs.lng == 0 else -1]
        x, y = self.wcs.all_world2pix(*world, 0, quiet=True)
        # Far from the image, a distortion's inverse need not converge, and may land anywhere.
        back_ra, back_dec = self.to_sky(x, y)
        miss = np.hypot(
            ((back_ra - ra + 180) % 360 - 180) * np.cos(np.radians(dec)), back_dec - dec
        )
        is_true = miss < np.abs(self.wcs.pixel_scale_matrix).max()
        return np.where(is_true, x, np.nan), np.where(is_true, y, np.nan)

    @cached_property
    def wcs(self) -> WCS:
        with warnings.catch_warnings(action="ignore", category=FITSFixedWarning):
            return WCS(fits.Header.fromstring(self.cards()))

    @cached_property
    def _frame(self) -> Frame:
        return _frame_of(self.wcs)


def to_sky(wcs: WCS, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    """Return ICRS degrees."""
    world = wcs.all_pix2world(np.asarray(x, float), np.asarray(y, float), 0)
    return to_icrs(world[wcs.wcs.lng], world[wcs.wcs.lat], _frame_of(wcs))


def _frame_of(wcs: WCS) -> Frame:
    is_ecliptic = wcs.wcs.lngtyp == "ELON"  # Astropy would take it for ICRS.
    return "barycentricmeanecliptic" if is_ecliptic else wcs_to_celestial_frame(wcs)


def tangent_cards(centre_deg: tuple[float, float], pixel: int, steps_deg: Floats) -> str:
    """Return the cards of a small stamp whose pixel (`pixel`, `pixel`) lies at an ICRS position."""
    numbers = {
        **{f"CRVAL{axis + 1}": centre_deg[axis] for axis in range(2)},
        **dict.fromkeys(("CRPIX1", "CRPIX2"), pixel + 1),
        **{f"CD{i + 1}_{j + 1}": step for (i, j), step in np.ndenumerate(steps_deg)},
    }
    cards = ["CTYPE1  = 'RA---TAN'", "CTYPE2  = 'DEC--TAN'"]
    cards += [f"{name:8}= {value:20.13E}" for name, value in numbers.items()]
    return "".join(card.ljust(80) for card in cards)
