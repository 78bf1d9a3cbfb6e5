"""Estimate from the audits how many finds are still unfound."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from skyglean.ml.audits.sampling import Draw

MIN_AUDITS = 30


@dataclass(frozen=True)
class Unfound:
    value: float
    low: float  # A 95% interval.
    high: float
    can_tell: bool
    more_needed: int  # Further audits, where it cannot tell.


def estimate(draws: Sequence[Draw], is_find: Sequence[bool], finds: int, eligible: int) -> Unfound:
    """Weight each audit by its probability, and take off the finds made since it was drawn."""
    if not draws or not eligible:
        return Unfound(0, 0, eligible, not eligible, min(MIN_AUDITS, eligible))
    weights = np.array([1 / each.probability for each in draws])
    since = np.mean([finds - each.finds for each in draws])
    unit = (weights**2).sum() / weights.sum() / len(draws)
    hits = weights @ np.array(is_find) / len(draws) / unit
    quantiles = special.gammaincinv(hits + 0.5, [0.025, 0.5, 0.975]) * unit - since
    low, value, high = np.clip(quantiles, 0, eligible).tolist()
    more_needed = min(max(MIN_AUDITS - len(draws), 0), eligible)
    return Unfound(value, low, high, not more_needed, more_needed)
