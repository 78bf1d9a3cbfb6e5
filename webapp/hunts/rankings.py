"""Ask for rankings, give a worker what it needs to make one, and store the result."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from django.db import transaction
from django.db.models import F
from numpy.typing import NDArray

from skyglean.ml.rankers import RANKERS, base
from skyglean.sky.store.dataset import Store
from skyglean.sky.store.files import write_arrow
from skyglean.webapp.datasets.cuts import cut_mask
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.hunts.audits import draw_audits
from skyglean.webapp.hunts.models import Action, Hunt, Label, Ranking
from skyglean.webapp.hunts.scope import undecided_mask
from skyglean.webapp.jobs.lifecycle import enqueue
from skyglean.webapp.jobs.models import Lane

LEADERS = 5000  # Enough to vet on for hours if the workers stop.
KEPT_ON_DISK = 3  # A page may still be reading the ranking before the newest.


@dataclass(frozen=True)
class Snapshot:
    """A hunt's labels at one revision."""

    revision: int
    ranker: str
    last_action: Action | None
    labels: base.Labels
    available: NDArray[np.bool_]


@transaction.atomic
def request_ranking(hunt: Hunt) -> None:
    """Note that something has changed which the ranking depends on."""
    Hunt.objects.filter(pk=hunt.pk).update(revision=F("revision") + 1)
    # One that reads pixels takes too long to have other hunts wait behind it.
    is_slow = RANKERS[Hunt.objects.values_list("ranker", flat=True).get(pk=hunt.pk)].needs_stamps
    lane = Lane.BATCH if is_slow else Lane.INTERACTIVE
    enqueue("rank", {"hunt": hunt.pk}, title="Ranking", lane=lane, subject=hunt.pk)


def request_rankings(dataset: Dataset) -> None:
    for hunt in dataset.hunts.all():
        request_ranking(hunt)


def snapshot(hunt_key: str) -> tuple[Hunt, Snapshot]:
    with transaction.atomic():
        hunt = Hunt.objects.select_for_update().get(pk=hunt_key)
        last_action = hunt.actions.order_by("pk").last()
        answers = _answers_to_learn(hunt)
    rows, scores = np.array(list(answers.items()), float).reshape(-1, 2).T
    # This may see later labels, whose candidates the queue would pass over anyway.
    available = undecided_mask(hunt) & ~cut_mask(hunt.dataset)
    labels = base.Labels(rows.astype(np.int64), scores, _example_features(hunt))
    return hunt, Snapshot(hunt.revision, hunt.ranker, last_action, labels, available)


def _answers_to_learn(hunt: Hunt) -> dict[int, float | None]:
    """Scores by row, oldest first: the team's verdicts, or one person's own latest answers."""
    verdicts = hunt.verdicts.answered().order_by("label")
    if hunt.taste_id is None:
        return dict(verdicts.values_list("row", "score"))
    own = hunt.standing_labels().filter(action__user=hunt.taste_id, kind=Label.Kind.ANSWER)
    return dict(
        own.filter(row__in=verdicts.values("row")).order_by("pk").values_list("row", "score")
    )


def _example_features(hunt: Hunt) -> dict[str, NDArray[np.float32]]:
    embedded = [each for each in hunt.example_sets.order_by("pk") if each.feature_sets]
    if not embedded:
        return {}
    store = Store([each.folder for each in embedded])
    shared = set.intersection(*(set(each.feature_sets) for each in embedded))
    return {name: store.features(name) for name in shared}


def publish(hunt: Hunt, basis: Snapshot, result: base.Ranking) -> None:
    """Write the files, then move the pointer, unless a later ranking got there first."""
    ranking = Ranking(
        hunt=hunt,
        revision=basis.revision,
        ranker=basis.ranker,
        restriction=hunt.restriction,
        pool_size=len(result.scores),
        last_action=basis.last_action,
    )
    reasons = pa.array([reason.name for reason in result.reasons], pa.string())
    write_arrow(pa.table({"row": result.leaders, "reason": reasons}), ranking.path("leaders"))
    predicted = None if result.predicted is None else result.predicted.clip(0, base.TOP_SCORE)
    columns = {"score": result.scores, "predicted": predicted, "spread": result.spread}
    given = {
        name: pa.array(column.astype(np.float32), from_pandas=True)  # NaN becomes null.
        for name, column in columns.items()
        if column is not None
    }
    write_arrow(pa.table(given), ranking.path("scores"))

    obsolete: Ranking | None = ranking
    with transaction.atomic():
        hunt.lock()
        latest = hunt.latest_ranking()
        if latest is None or latest.revision < basis.revision:
            ranking.number = latest.number + 1 if latest else 1
            ranking.save()
            obsolete = hunt.rankings.filter(number=ranking.number - KEPT_ON_DISK).first()
    if ranking.pk:
        draw_audits(hunt, result.scores, ranking.number)
    if obsolete:
        obsolete.path("leaders").unlink(missing_ok=True)
        obsolete.path("scores").unlink(missing_ok=True)


def prediction(ranking: Ranking | None, row: int) -> str:
    """The label that the ranker expects, as in "4.1 ± 0.8", or nothing if it does not say."""
    if (
        ranking is None
        or row >= ranking.pool_size
        or "predicted" not in ranking.scores.schema.names
    ):
        return ""
    (values,) = ranking.scores.slice(row, 1).to_pylist()
    if values["predicted"] is None:
        return ""
    expected = f"{values['predicted']:.1f}"
    return f"{expected} ± {values['spread']:.1f}" if "spread" in values else expected
