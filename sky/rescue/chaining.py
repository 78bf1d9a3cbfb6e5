"""Join linked pairs into one track for each object."""

from collections.abc import Callable
from itertools import product

from skyglean.sky.orbits.detections import Detections
from skyglean.sky.orbits.fit import NoBoundOrbitError, fit
from skyglean.sky.rescue.linking import Pairs

_PAIRS_PER_DETECTION = 5  # A crowded field has millions of pairs, nearly all of them chance.


def chain(
    detections: Detections, pairs: Pairs, progress: Callable[[float], None] = lambda done: None
) -> list[list[int]]:
    """Take the pairs best first, so that no detection is in two tracks.

    A pair joins two tracks only if each detection of one pairs with each of the other, and one
    orbit fits them all.
    """
    best = slice(_PAIRS_PER_DETECTION * len(detections))
    taken = list(zip(pairs.first[best].tolist(), pairs.second[best].tolist(), strict=True))
    linked = set(map(frozenset, taken))

    track_of: dict[int, list[int]] = {}
    for done, (first, second) in enumerate(taken):
        progress(done / len(taken))
        one, other = track_of.get(first, [first]), track_of.get(second, [second])
        joined = sorted(one + other)
        all_pair = linked.issuperset(map(frozenset, product(one, other)))
        if all_pair and (len(joined) == 2 or _fits(detections[joined])):
            track_of.update(dict.fromkeys(joined, joined))
    return [track for row, track in sorted(track_of.items()) if row == track[0]]


def _fits(detections: Detections) -> bool:
    try:
        fit(detections)
    except NoBoundOrbitError:
        return False
    return True
