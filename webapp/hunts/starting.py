"""Start a hunt."""

from collections.abc import Sequence

from django.db import transaction

from skyglean.ml.rankers import DEFAULT_RANKER
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.fixtures import fixture
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.hunts.rankings import request_ranking
from skyglean.webapp.hunts.schemes import class_answers

AUDIT_SHARE = 0.05


@transaction.atomic
def start_hunt(
    dataset: Dataset,
    *,
    scheme: str,
    question: str = "",
    ranker: str = DEFAULT_RANKER,
    wanted: Sequence[str] = (),
    others: Sequence[str] = (),
) -> Hunt:
    """`wanted` and `others` name classes that are finds, and classes that are not."""
    built_in = fixture("schemes")[scheme]
    hunt = dataset.hunts.create(
        question=question or built_in["question"],
        scheme=built_in["answers"] + class_answers(wanted, others),
        ranker=ranker,
        audit_share=AUDIT_SHARE,
    )
    request_ranking(hunt)
    return hunt
