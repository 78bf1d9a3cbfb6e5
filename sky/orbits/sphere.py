"""Directions as unit vectors, which know nothing of RA 0° or the poles."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]

ARCSEC = np.pi / 648_000  # In radians.
ARCSEC_PER_HOUR = 24 * ARCSEC  # In radians per day.

_ONES = np.ones(3)
_OBLIQUITY = 84_381.448 * ARCSEC
# Rows are the J2000 ecliptic's axes in the ICRS: `ecliptic_vector @ ECLIPTIC` is equatorial.
ECLIPTIC = np.array(
    [
        [1, 0, 0],
        [0, np.cos(_OBLIQUITY), np.sin(_OBLIQUITY)],
        [0, -np.sin(_OBLIQUITY), np.cos(_OBLIQUITY)],
    ]
)


def dot(first: Floats, second: Floats) -> Floats:
    return (first * second) @ _ONES  # Three times as fast as einsum or vecdot on so short an axis.


def length(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Floats) -> Floats:
    return vectors / length(vectors)[..., None]


def across(vectors: Floats, direction: Floats) -> Floats:
    """Return the part of each vector that is perpendicular to a unit vector."""
    return vectors - direction * dot(vectors, direction)[..., None]


def to_direction(ra_deg: ArrayLike, dec_deg: ArrayLike) -> Floats:
    """Return unit vectors of shape (..., 3)."""
    ra, dec = np.radians(ra_deg), np.radians(dec_deg)
    return np.stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)], axis=-1)


def to_ra_dec(vectors: Floats) -> tuple[Floats, Floats]:
    """Return RA and Dec in degrees, for vectors of any length."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(y, x)) % 360, np.degrees(np.arctan2(z, np.hypot(x, y)))


def local_axes(vectors: Floats) -> Floats:
    """Return the unit vectors east, north and outward, as the rows of shape (..., 3, 3)."""
    outward = unit(vectors)
    x, y, z = outward[..., 0], outward[..., 1], outward[..., 2]
    ra = np.arctan2(y, x)
    cos, sin = np.cos(ra), np.sin(ra)
    axes = np.array([[-sin, cos, 0 * ra], [-z * cos, -z * sin, np.hypot(x, y)], [x, y, z]])
    return axes.transpose(*range(2, axes.ndim), 0, 1)


def to_plane(direction: Floats, axes: Floats) -> Floats:
    """Return offsets east and north in arcsec, (..., 2), from the centre of one set of `axes`.

    The projection is Lambert's azimuthal, which keeps areas over the whole sphere.
    """
    local = direction @ axes.T
    return local[..., :2] * np.sqrt(2 / np.maximum(1 + local[..., 2:], 1e-12)) / ARCSEC


def from_plane(offset_arcsec: Floats, axes: Floats) -> Floats:
    """Undo `to_plane`. Offsets beyond the edge of the map go to the antipode."""
    offset = offset_arcsec * ARCSEC
    squared = np.minimum((offset**2).sum(axis=-1, keepdims=True), 4)
    return np.concatenate([offset * np.sqrt(1 - squared / 4), 1 - squared / 2], axis=-1) @ axes
