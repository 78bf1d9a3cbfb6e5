"""Group the repeated detections of one source, so that nobody vets it three times."""

import functools

import numpy as np
from numpy.typing import NDArray

from skyglean.sky.matching import friends_of_friends
from skyglean.sky.store.dataset import Store
from skyglean.webapp.hunts.models import Hunt

OBJECT_COLUMNS = ("objectId", "objectid", "diaObjectId")  # As alerts name the source.


def sources(hunt: Hunt) -> NDArray[np.integer] | None:
    """A number for each row's source, or None if the hunt takes every row on its own."""
    if hunt.repeats == Hunt.Repeats.APART:
        return None
    by_position = hunt.repeats == Hunt.Repeats.BY_POSITION
    return _groups(hunt.dataset.store, hunt.repeat_arcsec if by_position else None)


def one_for_each_source(
    hunt: Hunt, groups: NDArray[np.integer], waiting: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Of the waiting rows, the one with the highest S/N in each source that has not been seen."""
    rows = np.flatnonzero(waiting & ~np.isin(groups, groups[hunt.verdicts.rows()]))
    rows = rows[np.argsort(-np.abs(hunt.dataset.store.numbers("snr")[rows]), kind="stable")]
    chosen = np.zeros_like(waiting)
    chosen[rows[np.unique(groups[rows], return_index=True)[1]]] = True
    return chosen


def other_detections(hunt: Hunt, row: int) -> list[int]:
    groups = sources(hunt)
    same = [] if groups is None else np.flatnonzero(groups == groups[row]).tolist()
    return [other for other in same if other != row]


def numbered(store: Store, column: str) -> NDArray[np.int64]:
    """A number for each distinct value of a column. A row without one gets its own."""
    codes = store.catalogue[column].combine_chunks().dictionary_encode().indices
    numbers = codes.fill_null(-1).to_numpy().astype(np.int64)
    return np.where(numbers < 0, len(store) + np.arange(len(store)), numbers)


@functools.lru_cache(maxsize=4)
def _groups(store: Store, radius_arcsec: float | None) -> NDArray[np.integer] | None:
    if radius_arcsec is not None:
        return friends_of_friends(store.numbers("ra_deg"), store.numbers("dec_deg"), radius_arcsec)
    named = [name for name in OBJECT_COLUMNS if name in store.catalogue.column_names]
    return numbered(store, named[0]) if named else None
