"""Every bound orbit that a short arc allows, as weighted samples."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri, ndtri
from scipy.stats import qmc

from skyglean.sky.errors import InputError
from skyglean.sky.orbits.arc import Arc
from skyglean.sky.orbits.detections import RATE_ERROR_ARCSEC_PER_HOUR, Detections, stated_or
from skyglean.sky.orbits.ephemeris import observe
from skyglean.sky.orbits.kepler import Orbits
from skyglean.sky.orbits.noise import Hypotheses
from skyglean.sky.orbits.prior import log_prior
from skyglean.sky.orbits.scan import MAX_REPEATS, Scan, scan, unsettled
from skyglean.sky.orbits.sphere import ARCSEC, Complexes, Floats, local_axes

# How many samples to draw, and from what power of the evidence: below 1, so that the tails, which
# set a 99% region, get their share. The second try is for arcs that the first serves badly.
_TRIES = (512, 0.6), (8192, 0.25)
_ENOUGH_EFFECTIVE_SAMPLES = 60
_SLICES = 11  # A region sums up each as one ellipse.
_WORST_FACTOR = 15  # No orbit fits if the errors would have to be this many times those stated.
_WORST_RATE_SIGMA = 6
_PLACES_TO_SPARE = 7  # With this many, a sure outlier is set aside and another looked for.


class NoBoundOrbitError(InputError):
    """The detections cannot all be of one body that orbits the Sun."""


class Interval(NamedTuple):
    low: float
    median: float
    high: float


@dataclass(frozen=True, eq=False)
class Fit:
    """The posterior. Its samples come in slices, each of one narrow range of distance."""

    known: Detections
    orbits: Orbits
    weight: Floats  # Sums to 1.
    variance_factor: Floats  # Each sample's measurement variance over the stated variance.
    slice_starts: NDArray[np.intp]

    def interval(self, values: Floats, probability: float = 0.68) -> Interval:
        """Sum up a quantity that has a value for each sample, such as `orbits.distance_au`."""
        quantiles = 0.5 + np.array([-0.5, 0, 0.5]) * probability
        ends = np.quantile(values, quantiles, weights=self.weight, method="inverted_cdf")
        return Interval(*ends.tolist())

    def slice_means(self, values: Floats) -> Floats:
        """Average over the samples of each slice, along the last axis."""
        totals = np.add.reduceat(values * self.weight, self.slice_starts, axis=-1)
        return totals / np.add.reduceat(self.weight, self.slice_starts)

    def slice_deviations(self, values: Floats) -> Floats:
        """Return each sample's difference from the mean of its slice."""
        sizes = np.diff(self.slice_starts, append=len(self.weight))
        return values - self.slice_means(values).repeat(sizes, axis=-1)

    @property
    def residuals_arcsec(self) -> Floats:
        """Observed minus computed, (detection, 2), east and north: the posterior mean."""
        computed = self.weight @ observe(self.orbits, self.known.observers()).direction
        east_north = local_axes(self.known.direction)[:, :2]
        return -np.einsum("nij,nj->ni", east_north, computed) / ARCSEC


def fit(known: Detections) -> Fit:
    """Sample the orbits of one object. The same detections always give the same samples."""
    if not known.placed.all():
        raise InputError("Every known detection needs mjd_utc, ra_deg and dec_deg.")
    if len(set(known.mjd_utc)) < 2 and not known.has_rate.any():
        raise InputError("An orbit needs detections at two times, or one detection with a rate.")
    arc = Arc(known)
    hypotheses, found = _scan_past_outliers(arc)
    for count, power in _TRIES:
        samples = _sample(arc, hypotheses, found, count, power)
        if samples.weight.sum() ** 2 > _ENOUGH_EFFECTIVE_SAMPLES * (samples.weight**2).sum():
            break
    if not _is_credible(known, samples):
        raise NoBoundOrbitError(
            "No bound orbit fits these detections. They may be of different objects, have a wrong "
            "time or observer or understated errors, or span too much of an orbit for a short arc."
        )

    # Samples with an outlier spread more widely, so they get slices of their own.
    order = np.lexsort([samples.log_depth, samples.has_outlier])
    order = order[samples.weight[order] > 1e-12]
    bounds = 0, int(np.count_nonzero(~samples.has_outlier[order])), len(order)
    starts = [
        np.linspace(start, stop, ceil(_SLICES * (stop - start) / count), False, dtype=np.intp)
        for start, stop in pairwise(bounds)
    ]
    weight, factor = samples.weight[order], samples.variance_factor[order]
    return Fit(known, samples.orbits[order], weight / weight.sum(), factor, np.concatenate(starts))


def _scan_past_outliers(arc: Arc) -> tuple[Hypotheses, Scan]:
    hypotheses = Hypotheses(arc.precision, arc.places)
    found = scan(arc, hypotheses)
    for _ in range(arc.places // 4 if arc.places >= _PLACES_TO_SPARE else 0):
        mass = found.mass(1).sum(axis=1)
        if mass[0] > 0.01 * mass.sum():
            break
        hypotheses = Hypotheses(hypotheses.precision[:, mass.argmax()], arc.places)
        found = scan(arc, hypotheses)
    return hypotheses, found


class _Samples(NamedTuple):
    orbits: Orbits
    best_fits: Orbits  # The same, before the measurements' noise is drawn.
    weight: Floats  # At most 1.
    log_depth: Floats
    has_outlier: NDArray[np.bool_]
    typical_factor: Floats
    variance_factor: Floats


def _sample(arc: Arc, hypotheses: Hypotheses, found: Scan, count: int, power: float) -> _Samples:
    """Draw a hypothesis, depth and vz from the scan, and the rest from their exact conditional."""
    quantile, cauchy, normal, reduced_chi2 = _deviates(count, hypotheses.degrees_of_freedom)
    hypothesis, drawn = found.draw(found.mass(power), quantile)
    vz = drawn.vz + drawn.vz_spread * cauchy / 2
    log_weight = np.log(drawn.vz_spread * (1 + cauchy**2)) - drawn.log_evidence
    log_weight += drawn.log_depth + hypotheses.log_odds[hypothesis]

    fits = arc.shifted(arc.at_depth(np.exp(drawn.log_depth)), drawn.offset, vz)
    for _ in range(MAX_REPEATS):
        solution = arc.solve(fits, hypotheses.precision[:, hypothesis])
        moving = unsettled(arc, fits, drawn.log_depth, solution.step)
        fits = arc.shifted(fits, solution.step)
        if not moving.any() or np.mean(moving & (fits.a_au > 0)) < 0.01:
            break

    typical = hypotheses.variance_factor(solution.chi2)
    factor = typical / reduced_chi2
    aa, ab = solution.normal
    rate_noise = normal[1] * np.sqrt(factor * aa / solution.determinant)
    place_noise = normal[0] * np.sqrt(factor / aa) - rate_noise * ab / aa
    orbits = arc.shifted(fits, np.array([place_noise, rate_noise]))
    log_weight += hypotheses.log_likelihood(solution.chi2, solution.determinant) + log_prior(orbits)
    valid, weight = ~moving & (orbits.a_au > 0), np.zeros(count)
    weight[valid] = np.exp(log_weight[valid] - log_weight[valid].max(initial=-np.inf))
    return _Samples(orbits, fits, weight, drawn.log_depth, hypothesis > 0, typical, factor)


def _is_credible(known: Detections, samples: _Samples) -> bool:
    best = samples.weight.argmax(axis=0, keepdims=True)
    if not samples.weight[best] or samples.typical_factor[best] > _WORST_FACTOR**2:
        return False
    if not known.has_rate.any():
        return True
    computed = observe(samples.best_fits[best], known.observers()).rate_arcsec_per_hour[:, 0]
    error = stated_or(known.rate_error_arcsec_per_hour, RATE_ERROR_ARCSEC_PER_HOUR)
    miss = np.hypot(*(known.rate_arcsec_per_hour - computed).T)
    return not (miss > _WORST_RATE_SIGMA * error).any()


@cache
def _deviates(count: int, degrees_of_freedom: int) -> tuple[Floats, Floats, Complexes, Floats]:
    """Return uniform, Cauchy, two complex normal and reduced χ² deviates, spread evenly."""
    uniform = qmc.Sobol(7, seed=0).random(count).T
    normal = ndtri(uniform[2:4]) + 1j * ndtri(uniform[4:6])
    reduced_chi2 = chdtri(degrees_of_freedom, uniform[6]) / degrees_of_freedom
    return uniform[0], np.tan(np.pi * (uniform[1] - 0.5)), normal, reduced_chi2
