"""Estimate from the audits how many finds are still unfound.

Whatever is unfound now, or was found after an audit was drawn, was there for that audit to hit.
Its chance of a hit is that number times the share of those finds that each row of its stratum
holds. The shares come from a family of smooth curves in rank. docs/audits.md gives the reasons,
and says what happens when no curve of the family is right.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skyglean.ml.audits.sampling import TOP_STRATUM_ROWS, Draw

HIDDEN_SHARES = np.array([0, 0.25])  # Of all finds, those that the ranker does nothing to lift,
HIDDEN_PRIOR = np.array([0.8, 0.2])  # and how likely each share is.
WORST_LOG_ODDS = -1  # Below chance, or a useless ranker would always be taken for a better one.
LOG_ODDS_STEP = 0.5
FINDS_TO_LEARN = 3  # With about so many, a ranker has half the skill that it will reach.
TRUSTED_HITS = 40  # The curves are rough, so no number of hits carries more weight than this.
QUANTILES = (0.01, 0.5, 0.975)  # The lower end has a margin, which costs little width.
CELLS = 128

MIN_AUDITS = 30
MAX_SPAN = 10  # The audits cannot tell while the total of finds is in doubt by a greater factor.


@dataclass(frozen=True)
class Unfound:
    value: float
    low: float  # A 95% interval.
    high: float
    can_tell: bool
    more_needed: int  # Roughly how many further audits it needs, where it cannot tell.


def estimate(draws: Sequence[Draw], is_find: Sequence[bool], finds: int, eligible: int) -> Unfound:
    """From the answered draws, the finds so far (theirs included) and the rows now eligible.

    No row may have joined the pool since the first of the draws.
    """
    low, value, high = 0, 0, eligible
    if len(draws) and eligible:
        edges = np.unique(np.geomspace(1, eligible + 2, CELLS).round()) - 1
        posterior = _posterior(edges, draws, np.asarray(is_find, bool), finds)
        low, value, high = map(int, np.interp(QUANTILES, np.cumsum([0, *posterior]), edges))
    more_needed = min(_more_needed(len(draws), finds, low, high), eligible)
    return Unfound(value, low, high, can_tell=not more_needed, more_needed=more_needed)


def _posterior(
    edges: NDArray[np.float64], draws: Sequence[Draw], hit: NDArray[np.bool_], finds: int
) -> NDArray[np.float64]:
    """The probability that the number unfound is at least each edge and less than the next."""
    above, size, rows, found = np.transpose(
        [(each.rows_above, each.stratum_size, each.eligible, each.finds) for each in draws]
    )
    skill = (found + 1) / (found + 1 + FINDS_TO_LEARN)
    log_odds = np.arange(WORST_LOG_ODDS, np.log1p(rows.max() / TOP_STRATUM_ROWS), LOG_ODDS_STEP)
    odds = np.exp(np.outer(log_odds, skill))
    row_share = (_gain((above + size) / rows, odds) - _gain(above / rows, odds)) / size

    # What each draw could have hit, by hidden share and cell.
    total = finds + (edges[:-1] + edges[1:] - 1) / 2
    hidden = np.outer(HIDDEN_SHARES, total)
    lifted = np.maximum((total - hidden)[..., None] - found, 1e-9)
    floor = hidden[..., None] / rows

    # A Poisson likelihood, by hidden share, cell and curve.
    expected_hits = lifted @ row_share.T + floor.sum(-1, keepdims=True)
    chances = lifted[..., None, hit] * row_share[:, hit] + floor[..., None, hit]
    log_likelihood = (np.log(chances).sum(-1) - expected_hits) / max(hit.sum() / TRUSTED_HITS, 1)
    likelihood = np.exp(log_likelihood - log_likelihood.max()).sum(-1)

    # Jeffreys' prior, 1 / √n, for the unfound that are not hidden.
    not_hidden = np.maximum(edges - np.outer(HIDDEN_SHARES, finds + edges), 0)
    posterior = HIDDEN_PRIOR @ (likelihood * np.diff(np.sqrt(not_hidden)))
    return posterior / posterior.sum()


def _gain(top: NDArray[np.float64], odds: NDArray[np.float64]) -> NDArray[np.float64]:
    """The share of finds in the `top` share of rows. Its odds are `odds` times those of `top`."""
    return top * odds / (1 + top * (odds - 1))


def _more_needed(audits: int, finds: int, low: int, high: int) -> int:
    """Audits that find nothing lower the bound as 1 / (audits + 3), by the rule of three."""
    tolerable = MAX_SPAN * (finds + low + 1) - finds
    return max(math.ceil((audits + 3) * (high / tolerable - 1)), MIN_AUDITS - audits, 0)
