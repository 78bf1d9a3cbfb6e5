"""Positions on the sky against one another: cones, nearest neighbours and groups."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from skyglean.sky.errors import InputError
from skyglean.sky.orbits.sphere import ARCSEC, Floats, length, to_direction

MAX_PAIRS = 50_000_000


def in_cone(
    ra_deg: Floats, dec_deg: Floats, centre_deg: tuple[float, float], radius_arcsec: float
) -> NDArray[np.bool_]:
    # Declination alone rules out nearly all, and costs no trigonometry.
    inside = np.abs(dec_deg - centre_deg[1]) <= radius_arcsec / 3600
    chords = length(to_direction(ra_deg[inside], dec_deg[inside]) - to_direction(*centre_deg))
    inside[inside] = chords <= _chord(radius_arcsec)
    return inside


def nearest(
    ra_deg: Floats, dec_deg: Floats, others_ra: Floats, others_dec: Floats, radius_arcsec: float
) -> tuple[NDArray[np.int64], Floats]:
    """For each position, the nearest of the others and its distance in arcsec; or -1 and NaN."""
    rows, directions = _placed(ra_deg, dec_deg)
    other_rows, others = _placed(others_ra, others_dec)
    chords, found = KDTree(others).query(directions, distance_upper_bound=_chord(radius_arcsec))
    hit = np.isfinite(chords)
    index, separation = np.full(len(ra_deg), -1), np.full(len(ra_deg), np.nan)
    index[rows[hit]] = other_rows[found[hit]]
    separation[rows[hit]] = 2 * np.arcsin(chords[hit] / 2) / ARCSEC
    return index, separation


def friends_of_friends(ra_deg: Floats, dec_deg: Floats, radius_arcsec: float) -> NDArray[np.int32]:
    """A number for each row's group. A row without a position is on its own."""
    rows, directions = _placed(ra_deg, dec_deg)
    tree = KDTree(directions, balanced_tree=False)
    if tree.count_neighbors(tree, _chord(radius_arcsec)) > MAX_PAIRS:
        raise InputError(f"Too many candidates lie within {radius_arcsec:g}″ of one another.")
    pairs = rows[tree.query_pairs(_chord(radius_arcsec), output_type="ndarray")]
    links = sparse.coo_array((np.ones(len(pairs)), pairs.T), shape=(len(ra_deg),) * 2)
    return sparse.csgraph.connected_components(links, directed=False)[1]


def _placed(ra_deg: Floats, dec_deg: Floats) -> tuple[NDArray[np.int64], Floats]:
    rows = np.flatnonzero(np.isfinite(ra_deg + dec_deg))
    return rows, to_direction(ra_deg[rows], dec_deg[rows])


def _chord(arcsec: float) -> float:
    return 2 * np.sin(min(arcsec * ARCSEC, np.pi) / 2)
