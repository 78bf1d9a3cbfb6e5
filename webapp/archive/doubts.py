"""The rejects that most deserve a second look."""

import functools

import numpy as np
from numpy.typing import NDArray

from skyglean.ml.rankers.base import best
from skyglean.ml.realbogus.doubt import doubt, psf_likeness
from skyglean.sky.store.dataset import Store
from skyglean.webapp.archive.contents import shelves
from skyglean.webapp.datasets.implants import implant_mask
from skyglean.webapp.hunts.models import Hunt, Label

SHORTLIST = 500  # Chosen by S/N and score alone, since likeness to a point source needs the pixels.


def doubtful_rejects(hunt: Hunt) -> dict[int, str]:
    """Rows, the most doubtful first, each with the reason for the doubt."""
    store = hunt.dataset.store
    waiting = np.zeros(len(store), bool)
    waiting[np.concatenate([shelf.rows for shelf in shelves(hunt)])] = True
    waiting[looked_at_again(hunt)] = False
    waiting &= ~implant_mask(hunt.dataset)

    snr, liked = np.abs(store.numbers("snr")), np.full(len(store), np.nan)
    if newest := hunt.classifiers.last():
        liked[: len(newest.scores)] = newest.scores.probability[: len(store)]
    rough = np.zeros(len(store))
    rough[waiting] = doubt(snr[waiting], np.array(np.nan), liked[waiting])
    rows = best(rough, waiting, SHORTLIST)
    likeness = _likeness(store, rows.tolist())
    order = np.argsort(-doubt(snr[rows], likeness, liked[rows]), kind="stable")
    return {int(rows[i]): _explain(snr[rows[i]], likeness[i], liked[rows[i]]) for i in order}


def looked_at_again(hunt: Hunt) -> list[int]:
    return list(
        hunt.standing_labels().filter(reason=Label.SECOND_LOOK).values_list("row", flat=True)
    )


def _likeness(store: Store, rows: list[int]) -> NDArray[np.float64]:
    known = _measured(store)
    fresh = [row for row in rows if row not in known]
    known.update(zip(fresh, psf_likeness([store.stamp(row) for row in fresh]), strict=True))
    return np.array([known[row] for row in rows])


@functools.lru_cache(maxsize=8)
def _measured(store: Store) -> dict[int, float]:
    """By row. After the first request, only a few of the shortlist are new."""
    return {}


def _explain(snr: float, likeness: float, liked: float) -> str:
    facts = {
        f"its S/N is {snr:.1f}": snr,
        f"a point source explains {likeness:.0%} of it": likeness,
        f"the newest model gives it {liked:.0%}": liked,
    }
    known = ", ".join(text for text, value in facts.items() if np.isfinite(value))
    return f"it was rejected, but {known}" if known else "it was rejected"
