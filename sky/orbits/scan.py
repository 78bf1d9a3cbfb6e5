"""Find the distances at which an arc can be fitted, so that sampling wastes few orbits."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skyglean.sky.orbits.arc import Arc
from skyglean.sky.orbits.kepler import Orbits
from skyglean.sky.orbits.noise import Hypotheses
from skyglean.sky.orbits.prior import FARTHEST_AU, NEAREST_AU, log_prior
from skyglean.sky.orbits.sphere import ARCSEC, Complexes, Floats

MAX_REPEATS = 20
_MAX_TURN_RADIANS = 1.5  # Of an orbit, from the middle of the arc: the repeats diverge beyond it.
_NODES = 96
_LOG_DEPTHS = np.linspace(np.log(NEAREST_AU), np.log(FARTHEST_AU), _NODES)
_MAX_ZOOMS = 10
_NEGLIGIBLE = 20  # In log evidence, below the best.
_TOLERANCE = 0.02 * ARCSEC
_VZ_SPREAD = 0.4  # In circular speeds. It shapes the proposal only, never the posterior.
_VZ_TRIES = np.array([-0.7, 0, 0.7])[:, None]  # In spreads: where the prior is looked at.


class Scan(NamedTuple):
    """Best fits at rising depths. The last axis is the depth; the one before, the hypothesis."""

    log_depth: Floats
    log_evidence: Floats
    offset: Complexes  # (2, hypothesis, depth): x + iy and its rate, from `Arc.at_depth`.
    vz: Floats
    vz_spread: Floats

    def merged(self, other: Self) -> Self:
        order = np.argsort(np.concatenate([self.log_depth, other.log_depth]))
        pairs = zip(self, other, strict=True)
        return type(self)(*(np.concatenate(pair, axis=-1)[..., order] for pair in pairs))

    def mass(self, power: float, pick: np.ufunc = np.maximum) -> Floats:
        """Return evidence^power between neighbouring depths, going by one of each step's ends."""
        height = np.exp(np.maximum(power * (self.log_evidence - self.log_evidence.max()), -200))
        return pick(height[:, :-1], height[:, 1:]) * np.diff(self.log_depth)

    def draw(self, mass: Floats, quantile: Floats) -> tuple[NDArray[np.intp], Self]:
        """Return the hypotheses and the interpolated fits at quantiles of `mass`.

        The fits' `log_evidence` is the log of the density with which they were drawn.
        """
        edges = np.concatenate([[0], mass.cumsum() / mass.sum()])
        cell = edges.searchsorted(quantile, side="right") - 1
        share = edges[cell + 1] - edges[cell]
        along = (quantile - edges[cell]) / share
        hypothesis, left = np.divmod(cell, mass.shape[1])
        width = self.log_depth[left + 1] - self.log_depth[left]
        node = cell + hypothesis  # Each hypothesis has one node more than it has cells.
        flat = self.offset.reshape(2, -1), self.vz.ravel(), self.vz_spread.ravel()
        fits = (v.take(node, -1) * (1 - along) + v.take(node + 1, -1) * along for v in flat)
        log_depth = self.log_depth[left] + along * width
        return hypothesis, type(self)(log_depth, np.log(share / width), *fits)


def scan(arc: Arc, hypotheses: Hypotheses) -> Scan:
    """Fit at depths from near to far, then at more and more of them where the fit is good."""
    log_depth = _LOG_DEPTHS[
        _turn_radians(arc, arc.at_depth(np.exp(_LOG_DEPTHS))) < _MAX_TURN_RADIANS
    ]
    at_rest = np.zeros((2, len(log_depth)), complex)
    found = _fit_at(arc, hypotheses, log_depth, at_rest, at_rest[0].real)
    for zoom in range(_MAX_ZOOMS):
        if zoom and found.mass(1, np.minimum).sum() > 0.5 * found.mass(1).sum():
            break
        # A low power at first, since a sharp peak between two depths barely shows at either.
        _, new = found.draw(found.mass(0.5 if zoom else 0.3), (np.arange(_NODES) + 0.5) / _NODES)
        found = found.merged(_fit_at(arc, hypotheses, new.log_depth, new.offset, new.vz))
    return found


def _turn_radians(arc: Arc, orbits: Orbits) -> Floats:
    """Return how far a circular orbit at each distance turns between the arc's middle and end."""
    return arc.reach_days * np.sqrt(orbits.gm / orbits.distance_au**3)


def unsettled(
    arc: Arc, orbits: Orbits, log_depth: Floats, step: Complexes, dvz: Floats | float = 0
) -> NDArray[np.bool_]:
    """Tell where a step changes f and g by enough to matter on the sky."""
    moved_au = np.abs(step[0]) + arc.reach_days * (np.abs(step[1]) + np.abs(dvz)) / 3
    return _turn_radians(arc, orbits) ** 2 * moved_au > _TOLERANCE * np.exp(log_depth)


def _fit_at(
    arc: Arc, hypotheses: Hypotheses, log_depth: Floats, offset: Complexes, vz: Floats
) -> Scan:
    origin, nodes = arc.at_depth(np.exp(log_depth)), np.arange(len(log_depth))
    circular = np.sqrt(origin.gm / origin.distance_au)
    escape, vz_precision = np.sqrt(2) * circular, (_VZ_SPREAD * circular) ** -2
    x, y, z = arc.axes @ origin.position_au.T
    for _ in range(MAX_REPEATS):
        fit = arc.solve(arc.shifted(origin, offset, vz), hypotheses.precision[..., None])
        across = offset[1] + fit.step[1]
        room = np.sqrt(np.maximum(escape**2 - np.abs(across) ** 2, 0))
        # Where the arc says little, lean towards the vz that keeps the distance steady.
        steady_vz = -(x * across.real + y * across.imag) * z / np.maximum(z * z, x * x + y * y)
        best_vz = vz * fit.stiffness + fit.pull + steady_vz * vz_precision
        best_vz /= fit.stiffness + vz_precision
        dvz = best_vz.clip(-room, room) - vz
        chi2 = np.maximum(fit.chi2 - 2 * fit.pull * dvz + fit.stiffness * dvz**2, 0)
        factor = hypotheses.variance_factor(chi2)
        vz_spread = (fit.stiffness / factor + vz_precision) ** -0.5
        step = fit.step + fit.step_per_dvz * dvz
        offsets, vzs = offset[:, None] + step, vz + dvz

        # An unbound best fit may still have bound neighbours, within its error or a step away.
        slack = np.sqrt(factor * fit.normal[0] / fit.determinant) + 0.05 * escape
        excess = np.maximum(np.abs(offsets[1]) - escape, 0) / slack
        log_evidence = hypotheses.log_likelihood(chi2, fit.determinant) - excess**2 / 2
        log_evidence += hypotheses.log_odds[:, None] + np.log(vz_spread) + log_depth
        best = log_evidence.argmax(axis=0), nodes
        offset, vz = offsets[:, *best], vzs[best]
        tries = arc.shifted(origin, offset, vz + _VZ_TRIES * vz_spread[best])
        log_evidence += np.logaddexp.reduce(log_prior(tries))
        matters = log_evidence[best] > log_evidence.max() - _NEGLIGIBLE
        if not unsettled(arc, origin, log_depth, step[:, *best], dvz[best])[matters].any():
            break
    return Scan(log_depth, log_evidence, offsets, vzs, vz_spread)
