"""What scripts can do with a hunt, by candidate id. The REST and Python APIs both call these."""

import uuid
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from django.contrib.auth.models import User
from django.http import QueryDict

from skyglean.webapp.explore.queries import Query
from skyglean.webapp.hunts import labels
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.vetting.lineups import Ranked
from skyglean.webapp.vetting.queue import deal


def next_candidates(hunt: Hunt, user: User, count: int, client: str = "") -> pa.Table:
    """The `id`, `rank` and `reason` of each. They are held for this client for a few minutes."""
    lineup = Ranked(hunt, user, hunt.latest_ranking())
    offers = deal(lineup, f"{user.pk}:script:{client}", keep=[], want=count).offers
    return pa.table(
        {
            "id": pa.array(hunt.dataset.store.ids(offer.row for offer in offers), pa.string()),
            "rank": pa.array([offer.rank for offer in offers], pa.int64()),
            "reason": pa.array([offer.because or None for offer in offers], pa.string()),
        }
    )


def label(hunt: Hunt, user: User, answers: Mapping[str, str], key: uuid.UUID | None) -> uuid.UUID:
    """Store answers by id as one step, all or none, and return the key that undoes it."""
    rows = hunt.dataset.store.require_rows(list(answers))
    offered = dict(
        hunt.holds.filter(tab__startswith=f"{user.pk}:script:").values_list("row", "reason")
    )
    ranking = hunt.latest_ranking()
    responses = [
        labels.Response(
            row,
            answer=answer,
            ranking_number=ranking.number if ranking and offered.get(row) else None,
            reason=offered.get(row, ""),
        )
        for row, answer in zip(rows.tolist(), answers.values(), strict=True)
    ]
    return labels.record(hunt, user, responses, key=key).key


def query(hunt: Hunt, *, like: Sequence[str] = (), **filters: Any) -> Query:
    parameters = QueryDict(mutable=True)
    parameters.update({name: str(value) for name, value in filters.items() if value is not None})
    parameters.setlist("like", list(like))
    return Query(hunt, parameters)


def as_records(table: pa.Table) -> list[dict[str, Any]]:
    """Rows for JSON, which has no NaN, and whose readers round a whole number above 2⁵³."""

    def exact(value: object) -> object:
        if isinstance(value, float) and not np.isfinite(value):
            return None
        return str(value) if isinstance(value, int) and abs(value) > 2**53 else value

    return [{name: exact(value) for name, value in row.items()} for row in table.to_pylist()]
