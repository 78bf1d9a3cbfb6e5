"""Turn the ensemble's logits into probabilities at the stream's own prevalence."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

Logits = NDArray[np.float64]

MOST_LOG_ODDS = 9.0  # Keeps the prevalence between about 0.0001 and 0.9999.


@dataclass(frozen=True)
class Calibration:
    """A logit z is r = exp(slope·z + offset) times likelier for a real source than a bogus one."""

    slope: float
    offset: float
    prevalence: float

    @classmethod
    def fit(
        cls, real: Logits, bogus: Logits, stream: Logits, prevalence: float | None = None
    ) -> "Calibration":
        """Fit all three numbers to held-out logits by maximum likelihood.

        The densities of the real, the bogus and the unlabelled are as r : 1 : πr + 1 − π, which
        gives the chance that a logit came from each sample. That is Platt scaling if there is
        no stream, and it still holds if there is nothing known to be bogus. With no stream and
        no `prevalence` π, the labels' own is taken.
        """
        counts = np.array([len(real), len(bogus), len(stream)])
        logits, sample = np.concatenate([real, bogus, stream]), np.repeat(np.arange(3), counts)
        if prevalence is None and not len(stream):
            prevalence = len(real) / counts.sum()

        def cost(parameters: NDArray[np.float64]) -> float:
            slope, offset, log_odds = parameters
            log_ratio = slope * logits + offset
            mixed = np.logaddexp(log_ratio + log_odds, 0) - np.logaddexp(log_odds, 0)
            density = np.stack([log_ratio, np.zeros_like(logits), mixed])
            total = special.logsumexp(density, b=counts[:, None], axis=0)
            # A weak prior keeps the fit finite when the classes do not overlap.
            prior = ((slope - 1) ** 2 + (offset / 3) ** 2) / 2
            return float(np.sum(total - np.choose(sample, density)) + prior)

        odds = (-MOST_LOG_ODDS, MOST_LOG_ODDS)
        if prevalence is not None:
            odds = (special.logit(prevalence), special.logit(prevalence))
        start = [1.0, 0.0, np.mean(odds)]
        best = optimize.minimize(cost, start, bounds=[(0.01, None), (None, None), odds]).x
        return cls(float(best[0]), float(best[1]), float(special.expit(best[2])))

    def probability(self, logits: Logits) -> NDArray[np.float64]:
        return special.expit(self.slope * logits + self.offset + special.logit(self.prevalence))

    def disagreement(self, logits: Logits) -> NDArray[np.float64]:
        """The range of the probabilities along the last axis, at no better than even odds."""
        cautious = replace(self, prevalence=min(self.prevalence, 0.5))
        return np.ptp(cautious.probability(logits), axis=-1)

    def threshold(self, probability: float) -> float:
        """Raise a threshold for a mostly real stream, so that the stamp alone must earn it."""
        odds = max(1.0, self.prevalence / (1 - self.prevalence))
        return probability * odds / (probability * odds + (1 - probability))
