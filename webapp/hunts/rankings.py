"""Ask for rankings, give a worker what it needs to make one, and store the result."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from django.db import transaction
from django.db.models import F
from numpy.typing import NDArray

from skyglean.ml.rankers import base
from skyglean.sky.store.files import write_arrow
from skyglean.webapp.datasets.implants import implant_mask
from skyglean.webapp.hunts.blind import mix_in_implants
from skyglean.webapp.hunts.models import Action, Hunt, Label, Ranking
from skyglean.webapp.hunts.standing import settled_mask
from skyglean.webapp.jobs.lifecycle import enqueue
from skyglean.webapp.jobs.models import Job, Lane

LEADERS = 5000  # Enough to vet on for hours if the workers stop.
KEPT_ON_DISK = 3  # A page may still be reading the ranking before the newest.


@dataclass(frozen=True)
class Snapshot:
    """A hunt's labels at one revision."""

    revision: int
    ranker: str
    last_action: Action | None
    labels: base.Labels
    available: NDArray[np.bool_]  # Implants never are: they are mixed in apart from the ranker.
    open_implants: NDArray[np.bool_]


@transaction.atomic
def request_ranking(hunt: Hunt) -> None:
    """Note that something has changed which the ranking depends on."""
    Hunt.objects.filter(pk=hunt.pk).update(revision=F("revision") + 1)
    enqueue("rank", {"hunt": hunt.pk}, title="Ranking", lane=Lane.INTERACTIVE, subject=hunt.pk)


def ranking_failure(hunt: Hunt) -> str:
    """Why the last attempt to rank failed, if it did."""
    last = Job.objects.filter(kind="rank", subject=hunt.pk).order_by("created_at").last()
    return last.error if last else ""


def snapshot(hunt_key: str) -> tuple[Hunt, Snapshot]:
    with transaction.atomic():
        hunt = Hunt.objects.select_for_update().get(pk=hunt_key)
        verdicts = list(hunt.verdicts.order_by("label").values_list("row", "kind", "score"))
        last_action = hunt.actions.order_by("pk").last()
        available = ~settled_mask(hunt)

    for row, kind, _ in verdicts:
        available[row] = kind == Label.Kind.RESTORE
    answers = [(row, score) for row, kind, score in verdicts if kind == Label.Kind.ANSWER]
    rows, scores = np.array(answers, float).reshape(-1, 2).T
    labels = base.Labels(rows.astype(np.int64), scores)
    implants = implant_mask(hunt.dataset)
    return hunt, Snapshot(
        hunt.revision, hunt.ranker, last_action, labels, available & ~implants, available & implants
    )


def publish(hunt: Hunt, basis: Snapshot, result: base.Ranking) -> None:
    """Write the files, then move the pointer, unless a later ranking got there first."""
    ranking = Ranking(
        hunt=hunt,
        revision=basis.revision,
        ranker=basis.ranker,
        pool_size=len(result.scores),
        last_action=basis.last_action,
    )
    result = mix_in_implants(hunt, result, basis.open_implants, len(basis.labels))
    reasons = pa.array([reason.name for reason in result.reasons], pa.string())
    write_arrow(pa.table({"row": result.leaders, "reason": reasons}), ranking.path("leaders"))
    columns = {"score": result.scores, "predicted": result.predicted, "spread": result.spread}
    given = {name: c.astype(np.float32) for name, c in columns.items() if c is not None}
    write_arrow(pa.table(given), ranking.path("scores"))

    obsolete: Ranking | None = ranking
    with transaction.atomic():
        hunt.lock()
        latest = hunt.latest_ranking()
        if latest is None or latest.revision < basis.revision:
            ranking.number = latest.number + 1 if latest else 1
            ranking.save()
            obsolete = hunt.rankings.filter(number=ranking.number - KEPT_ON_DISK).first()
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
    expected = f"{np.clip(values['predicted'], 0, base.TOP_SCORE):.1f}"
    return f"{expected} ± {values['spread']:.1f}" if "spread" in values else expected
