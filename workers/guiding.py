"""Give a ranker more to go on: example stamps, or a further feature set."""

from skyglean.ml.features.embedding import embed_examples
from skyglean.sky.store.dataset import Store
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.hunts.rankings import request_ranking
from skyglean.webapp.jobs.models import Job
from skyglean.workers.embedding import add_feature_set
from skyglean.workers.ranking import rerank
from skyglean.workers.runner import Progress


def embed_example_stamps(job: Job, progress: Progress) -> str:
    hunt = Hunt.objects.get(pk=job.arguments["hunt"])
    _update(hunt)
    return hunt.get_absolute_url()


def add_features(job: Job, progress: Progress) -> str:
    dataset = Dataset.objects.get(pk=job.arguments["dataset"])
    add_feature_set(job, dataset, job.arguments["name"], progress)
    for hunt in dataset.hunts.all():
        _update(hunt)
    return dataset.get_absolute_url()


def _update(hunt: Hunt) -> None:
    """Embed the hunt's examples in every set that is made from pixels, and rank again."""
    for examples in hunt.example_sets.all():
        batch = Store([examples.folder])
        stamps = [stamp for row in range(len(batch)) if (stamp := batch.stamp(row))]
        embedded = embed_examples(hunt.dataset.store, hunt.dataset.feature_sets, stamps)
        for name, features in embedded.items():
            batch.write_features(name, features)
        hunt.example_sets.filter(pk=examples.pk).update(feature_sets=list(embedded))
        request_ranking(hunt)
    rerank(hunt.pk)
