"""Rankers: each orders the candidates that are left, given the labels so far.

This module loads no ranker until one is asked for, so the web process can list them.
"""

import pkgutil
from dataclasses import dataclass

from skyglean.ml.rankers.base import Ranker
from skyglean.sky.errors import InputError


@dataclass(frozen=True)
class Entry:
    path: str
    summary: str
    needs_stamps: bool = False


RANKERS = {
    "auto": Entry("auto:Auto", "Gaussian process that learns which feature sets matter"),
    "gp": Entry("gaussian_process:Recommender", "Gaussian-process recommender, as in Protégé"),
    "neighbour": Entry(
        "neighbour:NeighbourScore", "isolation forest and neighbour score, as in Astronomaly"
    ),
    "fixmatch": Entry(
        "fixmatch:FixMatch",
        "tunes a network on your labels, as in AnomalyMatch; slow",
        needs_stamps=True,
    ),
    "random": Entry("chance:Chance", "random order, as a control"),
}
DEFAULT_RANKER = "auto"


def make_ranker(name: str, *, random_state: int = 0) -> Ranker:
    if name not in RANKERS:
        raise InputError(f"There is no ranker called {name}. Choose from {', '.join(RANKERS)}.")
    return pkgutil.resolve_name(f"{__name__}.{RANKERS[name].path}")(random_state=random_state)
