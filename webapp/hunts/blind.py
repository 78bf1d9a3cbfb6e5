"""Mix implants into a ranking so that nothing on the page gives them away."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from skyglean.ml.rankers.base import Ranking, Reason
from skyglean.webapp.datasets.implants import draws
from skyglean.webapp.hunts.models import Hunt


def mix_in_implants(
    hunt: Hunt, ranking: Ranking, waiting: NDArray[np.bool_], views: int
) -> Ranking:
    """Whether the hunt's nth view is an implant is fixed, however often the ranking changes."""
    if not (hunt.implant_share and waiting.any()):
        return ranking
    rows = np.flatnonzero(waiting)
    implants = rows[np.argsort(draws(hunt.dataset)[rows], kind="stable")].tolist()
    luck = np.random.default_rng(int(hunt.pk, 16)).random(views + len(ranking.leaders))[views:]

    leaders = ranking.leaders.tolist()
    reasons: list[Reason] = list(ranking.reasons)
    for place, row in zip(np.flatnonzero(luck < hunt.implant_share), implants, strict=False):
        leaders.insert(place, row)
        reasons.insert(place, reasons[place])
    return replace(ranking, leaders=np.array(leaders, np.int64), reasons=reasons)
