"""Pair detections from different epochs wherever one bound orbit could give both.

A body's rate at either end of a few days differs from the chord between them mostly by the
observer's change of velocity over the distance. The two differences nearly cancel, so both
detections, moved in straight lines, meet halfway at any distance: a k-d tree finds those that do.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from skyglean.sky.orbits.detections import RATE_ERROR_ARCSEC_PER_HOUR, Detections, stated_or
from skyglean.sky.orbits.kepler import GM_SOLAR_SYSTEM
from skyglean.sky.orbits.photometry import mag_density, mag_variance
from skyglean.sky.orbits.prior import FARTHEST_AU
from skyglean.sky.orbits.sphere import (
    ARCSEC_PER_HOUR,
    Floats,
    across,
    dot,
    length,
    local_axes,
    unit,
)
from skyglean.sky.rescue.field import Field, Rows

_EPOCH_DAYS = 0.5
_GATE = 4  # In standard deviations.
_RADIAL_SPEED = 0.005  # In au per day: what an asteroid may have without the pair showing it.
_BLOCK = 256


class Pairs(NamedTuple):
    """Rows of the detections, the earlier first. The pairs least like chance come first."""

    first: Rows
    second: Rows
    log10_odds: Floats  # Of one body against two strangers, up to a constant.


class _Epoch:
    """Detections of one night, which all have a rate or all lack one. Motion is per day."""

    def __init__(self, detections: Detections, rows: Rows, fastest_arcsec_per_hour: float) -> None:
        field, self.rows, self.own = Field(detections, rows), rows, detections[rows]
        self.direction, self.observers = field.direction, self.own.observers()
        self.centre, self.radius = field.centre, field.radius
        self.mjd = self.own.mjd_utc
        rate = np.nan_to_num(self.own.rate_arcsec_per_hour) * ARCSEC_PER_HOUR
        self.motion = np.einsum("ni,nij->nj", rate, local_axes(self.direction)[:, :2])
        error = stated_or(self.own.rate_error_arcsec_per_hour, RATE_ERROR_ARCSEC_PER_HOUR)
        error = np.where(self.own.has_rate, error, fastest_arcsec_per_hour / _GATE)
        self.variance = (error * ARCSEC_PER_HOUR) ** 2
        rates = np.where(self.own.has_rate, field.rate_density / ARCSEC_PER_HOUR**2, 0)
        rates += ~self.own.has_rate / (2 * np.pi * self.variance)
        self.log_crowding = np.log(field.per_arcsec2(np.arange(len(rows))) * rates)
        self.mag_density = field.mag_density

    def halfway(self, mjd: float) -> Floats:
        return unit(self.direction + self.motion * (mjd - self.mjd)[:, None])


def link(
    detections: Detections, *, within_days: float = 15, fastest_arcsec_per_hour: float = 10
) -> Pairs:
    """Pair the detections, leaving out any without a time or a position.

    `fastest_arcsec_per_hour` bounds the motion of detections that have no rate, and of no others.
    """
    nights = [
        [_Epoch(detections, rows, fastest_arcsec_per_hour) for rows in night if len(rows)]
        for night in _nights(detections)
    ]
    found = [
        _fitting(early, late, *candidates)
        for first, second in combinations(nights, 2)
        for early in first
        for late in second
        if late.mjd.min() - early.mjd.max() <= within_days
        for candidates in _meeting(early, late)
    ]
    none = Pairs(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))
    first, second, odds = map(np.concatenate, zip(none, *found, strict=True))
    order = np.argsort(-odds)
    return Pairs(first[order], second[order], odds[order])


def _nights(detections: Detections) -> Iterator[tuple[Rows, Rows]]:
    rows, has_rate = np.flatnonzero(detections.placed), detections.has_rate
    rows = rows[np.argsort(detections.mjd_utc[rows])]
    while len(rows):
        times = detections.mjd_utc[rows]
        night, rows = np.split(rows, [times.searchsorted(times[0] + _EPOCH_DAYS)])
        yield night[has_rate[night]], night[~has_rate[night]]


def _nearest_au(speed: Floats) -> Floats:
    """Return the least distance that is tried for a speed across the sky, in radians per day.

    Nearer bodies are so slow only at their stationary points, and allowing for those would pair
    almost any two slow detections.
    """
    return 1 / np.clip(speed / (20 * ARCSEC_PER_HOUR), 1 / 10, 1 / 0.5)


def _meeting(early: _Epoch, late: _Epoch) -> Iterator[tuple[Rows, Rows]]:
    """Yield blocks of pairs that meet halfway at much the same rate."""
    middle, days = (early.mjd.mean() + late.mjd.mean()) / 2, late.mjd.max() - early.mjd.min()
    error = _GATE * np.sqrt(early.variance + late.variance.max())
    speed = length(early.motion) + _GATE * np.sqrt(early.variance)
    if length(early.centre - late.centre) > early.radius + late.radius + 2 * speed.max() * days:
        return

    # Bounds on what the observer's curved path adds, for a body at 1 au.
    ends = [epoch.observers[[epoch.mjd.argmin(), epoch.mjd.argmax()]] for epoch in (early, late)]
    a, b = ends[0][:, None], ends[1][None]
    straight = [
        end.position_au + end.velocity_au_per_day * (middle - end.mjd_tdb)[..., None]
        for end in (a, b)
    ]
    miss_au = length(straight[0] - straight[1]).max()
    swerve = length(b.velocity_au_per_day - a.velocity_au_per_day).max()
    # A body that comes nearer speeds up on the sky.
    looming = 2 * speed * days * (length(a.velocity_au_per_day).max() + _RADIAL_SPEED)

    nearness = 1 / _nearest_au(speed)
    box = np.array([error * days / 2 + miss_au * nearness, error + (swerve + looming) * nearness])
    states = [np.stack([epoch.halfway(middle), epoch.motion], axis=1) for epoch in (early, late)]
    for block in np.array_split(np.argsort(box[0]), len(speed) // _BLOCK + 1):
        scale = box[:, block].max(axis=1, keepdims=True)
        one, other = (KDTree((s / scale).reshape(-1, 6)) for s in (states[0][block], states[1]))
        close = one.sparse_distance_matrix(other, 1, p=np.inf, output_type="ndarray")
        apart = late.mjd[close["j"]] - early.mjd[block[close["i"]]] > _EPOCH_DAYS / 10
        yield block[close["i"][apart]], close["j"][apart]


def _fitting(early: _Epoch, late: _Epoch, i: Rows, j: Rows) -> Pairs:
    """Keep the pairs whose rates fit one distance, at which the chord's speed is bound."""
    days = (late.mjd[j] - early.mjd[i])[:, None]
    outward = unit(early.direction[i] + late.direction[j])
    chord = (late.direction[j] - early.direction[i]) / days
    site = early.observers.position_au[i]
    drift = (late.observers.position_au[j] - site) / days
    nearest = _nearest_au(length(chord))

    # At each end, motion - chord = slope γ across the line of sight, where γ = 1 / distance.
    # So χ²(γ) = chi2 - 2 pull γ + stiffness γ².
    chi2, pull, stiffness, log_variance = np.zeros((4, len(i)))
    looming = chord * days * dot(drift, outward)[:, None]
    own_looming = length(chord) * days[:, 0] * _RADIAL_SPEED / nearest
    for epoch, rows, sign in (early, i, -1), (late, j, 1):
        residual = across(epoch.motion[rows] - chord, outward)
        slope = across(drift - epoch.observers.velocity_au_per_day[rows], outward) + sign * looming
        variance = epoch.variance[rows] + own_looming**2
        chi2 += dot(residual, residual) / variance
        pull += dot(residual, slope) / variance
        stiffness += dot(slope, slope) / variance
        log_variance += np.log(variance)

    best = pull / stiffness
    room = np.sqrt(np.maximum(_GATE**2 - chi2 + pull * best, 0) / stiffness)
    low, high = np.maximum(best - room, 1 / FARTHEST_AU), np.minimum(best + room, 1 / nearest)
    k = np.flatnonzero(low < high)
    tried = _bound_distances(site[k], outward[k], chord[k], drift[k], 1 / high[k], 1 / low[k])
    misfit = np.fmin.reduce(chi2[k] - 2 * pull[k] / tried + stiffness[k] / tried**2)
    k, misfit = k[np.isfinite(misfit)], misfit[np.isfinite(misfit)]

    i, j = i[k], j[k]
    log_odds = -misfit / 2 - log_variance[k] - 2 * np.log(days[k, 0])
    log_odds += _by_mag(early, late, i, j) - (early.log_crowding[i] + late.log_crowding[j]) / 2
    return Pairs(early.rows[i], late.rows[j], log_odds / np.log(10))


def _bound_distances(
    site: Floats, outward: Floats, chord: Floats, drift: Floats, near: Floats, far: Floats
) -> Floats:
    """Try distances from the one that is slowest in space to the nearest. NaN is unbound."""
    drift = across(drift, outward)
    cc, cd, dd = dot(chord, chord), dot(chord, drift), dot(drift, drift)
    slowest = np.clip(-cd / np.maximum(cc, 1e-30), near, far)
    distance = slowest * (near / slowest) ** np.array([0, 0.05, 0.2, 0.5, 1])[:, None]
    r = np.sqrt(distance**2 + 2 * distance * dot(site, outward) + dot(site, site))
    speed_squared = cc * distance**2 + 2 * cd * distance + dd
    return np.where(speed_squared * r < 2 * GM_SOLAR_SYSTEM, distance, np.nan)


def _by_mag(early: _Epoch, late: _Epoch, i: Rows, j: Rows) -> Floats:
    """Return the log likelihood ratio of the two magnitudes, or 0 where either is unknown."""
    one, other = early.own, late.own
    variance = mag_variance(one.mag_error[i]) + mag_variance(other.mag_error[j])
    density = mag_density(one.mag[i] - other.mag[j], variance, one.band[i] == other.band[j])
    return np.nan_to_num(np.log(density / np.sqrt(early.mag_density[i] * late.mag_density[j])))
