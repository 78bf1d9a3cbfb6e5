"""Start a hunt."""

from django.db import transaction

from skyglean.ml.rankers import DEFAULT_RANKER
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.fixtures import fixture
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.hunts.rankings import request_ranking


@transaction.atomic
def start_hunt(
    dataset: Dataset, *, scheme: str, question: str = "", ranker: str = DEFAULT_RANKER
) -> Hunt:
    built_in = fixture("schemes")[scheme]
    hunt = dataset.hunts.create(
        question=question or built_in["question"], scheme=built_in["answers"], ranker=ranker
    )
    request_ranking(hunt)
    return hunt
