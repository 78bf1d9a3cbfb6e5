"""What is believed about astrometric errors.

All of one object's errors are their stated sizes times one unknown factor, so a bright object
earns a tight region and a faint one a loose region. Besides, any one place may be an outlier.
"""

import numpy as np

from skyglean.sky.orbits.sphere import Floats

SCALE_DEGREES_OF_FREEDOM = 5  # Of the factor's inverse-χ² prior. Each error is then Student's t.
OUTLIER_ODDS = 0.07  # For each place. Far above the real rate, so that a 99% region allows for one.
OUTLIER_FACTOR = 22
_PLACES_FOR_AN_ORBIT = 3  # An arc of no more than these has none to spare as an outlier.


class Hypotheses:
    """Number 0 takes every row at its `precision`; number k makes an outlier of place k - 1."""

    def __init__(self, precision: Floats, places: int) -> None:
        suspects = places if places > _PLACES_FOR_AN_ORBIT else 0
        outlying = np.eye(len(precision), suspects + 1, k=1, dtype=bool)
        self.precision = precision[:, None] / np.where(outlying, OUTLIER_FACTOR**2, 1)
        self.log_odds = outlying.any(axis=0) * np.log(OUTLIER_ODDS / OUTLIER_FACTOR**2)
        self.degrees_of_freedom = SCALE_DEGREES_OF_FREEDOM + 2 * len(precision) - 4

    def log_likelihood(self, chi2: Floats, determinant: Floats) -> Floats:
        """Integrate over the factor and the four linear components, up to a constant."""
        misfit = np.log(SCALE_DEGREES_OF_FREEDOM + chi2)
        return -self.degrees_of_freedom / 2 * misfit - np.log(determinant)

    def variance_factor(self, chi2: Floats) -> Floats:
        """Return the typical square of the factor, given a fit's χ²."""
        return (SCALE_DEGREES_OF_FREEDOM + chi2) / self.degrees_of_freedom
