"""What each stage loses, measured on implants, and whether a model treats real sources alike."""

import numpy as np
from numpy.typing import NDArray

from skyglean.ml.rankers.base import FIND_SCORE
from skyglean.ml.realbogus.alarm import Alarm, compare_with_implants
from skyglean.ml.realbogus.completeness import Estimate, Stage, completeness
from skyglean.ml.realbogus.thresholds import Thresholds
from skyglean.webapp.classifiers.models import Classifier
from skyglean.webapp.datasets.cuts import row_mask, standing_cuts
from skyglean.webapp.datasets.implants import WITHHELD, draws, implants_of
from skyglean.webapp.datasets.models import Cut
from skyglean.webapp.hunts.models import Hunt, Label
from skyglean.webapp.hunts.standing import accepted_mask, accepted_rows

RESAMPLES = 100


def stages(hunt: Hunt) -> list[Stage]:
    """The search, the cuts and the people, each on as many implants as give a fair measure.

    Rescues count for nothing here, so the result is the selection function of what was not rescued.
    """
    implants = implants_of(hunt.dataset)
    if implants is None:
        return []
    mag, draw, row = (implants[name].to_numpy() for name in ("mag", "draw", "row"))

    passed = {"search": row >= 0}
    for kind in Cut.Kind:
        if paths := tuple(cut.path for cut in standing_cuts(hunt.dataset) if cut.kind == kind):
            passed[kind.value] = ~row_mask(paths, len(hunt.dataset.store))[row]
    judged = {"model": draw < WITHHELD}

    said_real, said_other = _what_people_said(hunt)
    if (said_real | said_other)[row[row >= 0]].any():
        by_model = accepted_mask(hunt) & ~said_other
        unseen = np.logical_and.reduce(
            [*passed.values(), ~(said_real | said_other | by_model)[row]]
        )
        skipped = np.isin(row, hunt.verdicts.filter(kind=Label.Kind.SKIP).rows())
        # People are shown implants in the order of their draws, so any first few are a fair sample.
        judged["people"] = (draw < draw[unseen & ~skipped].min(initial=1)) & ~unseen
        passed["people"] = (said_real | by_model)[row]
    return completeness(mag, passed, judged=judged, groups=draw, resamples=RESAMPLES)


def table_rows(measured: list[Stage]) -> list[tuple[str, str, str, str]]:
    """Each stage's name, implants passed, magnitude of half completeness and depth lost."""
    return [
        (
            stage.name,
            f"{stage.passed:,} of {stage.entered:,}",
            _with_interval(stage.half_mag),
            "" if stage.name == "search" else _with_interval(stage.depth_loss_mag),
        )
        for stage in measured
    ]


def _with_interval(estimate: Estimate) -> str:
    if np.isnan(estimate.value):
        return "not reached"
    interval = (
        "too few to bound"
        if np.isnan(estimate.low)
        else f"{estimate.low:z.2f} to {estimate.high:z.2f}"
    )
    return f"{estimate.value:z.2f} ({interval})"


def alarm(classifier: Classifier, thresholds: Thresholds) -> Alarm | None:
    """Compare real sources with implants, both unseen in training. None if either is lacking."""
    hunt, size = classifier.hunt, len(classifier.scores)
    later = hunt.verdicts.finds().filter(label__action__gt=classifier.last_action_id or 0)
    unseen = later if classifier.order["use_labels"] else hunt.verdicts.finds()
    real = np.union1d(unseen.rows(), accepted_rows(hunt)).astype(np.int64)
    implants = np.flatnonzero(draws(hunt.dataset) < WITHHELD)

    snr = hunt.dataset.store.numbers("snr")
    real, implants = (rows[(rows < size) & np.isfinite(snr[rows])] for rows in (real, implants))
    if not (len(real) and len(implants)):
        return None
    rows = np.concatenate([real, implants])
    rejected = ~thresholds.keeps(classifier.scores[rows])
    return compare_with_implants(snr[rows], np.arange(len(rows)) >= len(real), rejected)


def _what_people_said(hunt: Hunt) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    real, other = np.zeros((2, len(hunt.dataset.store)), bool)
    for row, score in hunt.verdicts.answered().values_list("row", "score"):
        (real if score and score >= FIND_SCORE else other)[row] = True
    return real, other
