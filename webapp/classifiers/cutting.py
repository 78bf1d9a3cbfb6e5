"""Choose thresholds for a model, see what they would do, and apply them."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from django.contrib.auth.models import User
from django.db import transaction

from skyglean.ml.realbogus import thresholds as judging
from skyglean.ml.realbogus.thresholds import Preview, Scores, Thresholds, Verdict
from skyglean.sky.errors import InputError
from skyglean.sky.store.files import write_arrow
from skyglean.webapp.archive.contents import undo_cut
from skyglean.webapp.classifiers.models import Application, Classifier
from skyglean.webapp.datasets.cuts import make_cut
from skyglean.webapp.datasets.implants import implant_mask
from skyglean.webapp.datasets.models import Cut
from skyglean.webapp.hunts.models import Acceptance, Hunt
from skyglean.webapp.hunts.rankings import request_rankings


def usual_model(hunt: Hunt) -> Classifier | None:
    """The newest that somebody trained or applied, and so never one that nobody has looked at."""
    versions = hunt.classifiers.reverse()
    wanted = (v for v in versions if not v.order.get("is_routine") or v.standing_application())
    return next(wanted, None)


def choose(
    classifier: Classifier,
    *,
    reject_below: float | None = None,
    accept_from: float | None = None,
    fold: float | None = None,
) -> Thresholds:
    """What is not given is as the model was last applied, or else as it was calibrated."""
    if fold is not None and reject_below is not None:
        raise InputError("Give either a threshold for rejection or a factor to cut by.")
    chosen = classifier.model.thresholds
    if applied := classifier.standing_application():
        chosen = replace(chosen, reject_below=applied.reject_below, accept_from=applied.accept_from)
    if fold is not None:
        chosen = chosen.for_cut(stream(classifier), fold)
    return replace(
        chosen,
        reject_below=chosen.reject_below if reject_below is None else reject_below,
        accept_from=chosen.accept_from if accept_from is None else accept_from,
    )


def stream(classifier: Classifier) -> Scores:
    """The candidates that the model was calibrated for: neither labelled nor implanted."""
    is_open = ~implant_mask(classifier.hunt.dataset)
    is_open[classifier.hunt.verdicts.answered().rows()] = False
    return classifier.scores[is_open[: len(classifier.scores)]]


def preview(classifier: Classifier, thresholds: Thresholds) -> Preview:
    model = classifier.model
    return judging.preview(
        thresholds, stream(classifier), model.held_out_real, model.held_out_bogus
    )


@transaction.atomic
def apply(classifier: Classifier, thresholds: Thresholds, user: User) -> Cut:
    """Cut the dataset, in place of any earlier cut by this same model."""
    hunt, scores = classifier.hunt, classifier.scores
    hunt.dataset.lock()
    if earlier := classifier.standing_application():
        undo_cut(earlier.cut)

    verdicts = thresholds.judge(scores)
    rejected = np.flatnonzero(verdicts == Verdict.REJECT)
    # What people found before the model came was never lost, and is no rescue.
    rejected = np.setdiff1d(
        rejected, hunt.verdicts.finds().filter(label__was_rejected=False).rows()
    )
    reason = f"{classifier} of “{hunt}”, score below {thresholds.reject_below:.3g}"
    cut = make_cut(
        hunt.dataset, user, Cut.Kind.MODEL, reason, rejected, scores.probability[rejected]
    )

    acceptance = Acceptance(cut=cut, hunt=hunt)
    write_arrow(pa.table({"row": np.flatnonzero(verdicts == Verdict.ACCEPT)}), acceptance.path)
    acceptance.save()
    Application.objects.create(
        cut=cut,
        classifier=classifier,
        reject_below=thresholds.reject_below,
        accept_from=thresholds.accept_from,
    )
    request_rankings(hunt.dataset)
    return cut
