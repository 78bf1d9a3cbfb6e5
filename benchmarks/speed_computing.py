"""The speed of commands and of the workers' tasks."""

import subprocess
import sys
import time
import warnings
from unittest import mock

import numpy as np
import timm
import torch
from django.conf import settings
from PIL import Image
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from speed_inputs import GALAXIES, write_galaxies

from skyglean.ml.rankers import make_ranker, screening
from skyglean.ml.rankers.base import best
from skyglean.ml.similarity import SimilarityIndex
from skyglean.webapp.accounts.tokens import local_user
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.hunts import labels, rankings
from skyglean.workers.ranking import rerank

LABELS = 1000
PEER_ROWS = 200_000
PEER_STAMPS = 300
EXACT_ROWS = 400_000  # Beyond this, the exact model takes too long to compare with.


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def command(*arguments):
    line = [sys.executable, "-P", "-m", "skyglean", *map(str, arguments)]
    return seconds(lambda: subprocess.run(line, check=True, capture_output=True))


def commands(folder, seed):
    """The import's time is that of the whole command, start-up and first ranking included."""
    count = write_galaxies(folder / "galaxies", seed)
    ours = count / command("import", folder / "galaxies", "--name", GALAXIES)
    network = timm.create_model("resnet18", num_classes=0).eval()

    @torch.inference_mode()
    def one_at_a_time():
        for path in sorted((folder / "galaxies").iterdir())[:PEER_STAMPS]:
            pixels = np.array(Image.open(path).resize((224, 224)), np.float32) / 255
            network(torch.from_numpy(pixels).permute(2, 0, 1).contiguous()[None])

    peer = PEER_STAMPS / seconds(one_at_a_time)
    return {
        "help_seconds": min(command("--help") for _ in range(3)),
        "import_stamps_per_second": ours,
        "resnet18_stamps_per_second": peer,
        "embed_ratio": ours / peer,
    }


def exact_process_peer(seed):
    """scikit-learn's fit and prediction, which is what Protégé runs, on the first feature set."""
    random, centres = np.random.default_rng(seed), Dataset.objects.get(name=GALAXIES).pool.first
    features = centres[random.integers(len(centres), size=PEER_ROWS)].astype(float)
    features += 0.3 * centres.std(axis=0) * random.standard_normal(features.shape)
    process = GaussianProcessRegressor(Matern(nu=1.5) + WhiteKernel())

    def refit():
        process.fit(features[:LABELS], _taste(features[:LABELS]))
        process.predict(features, return_std=True)

    with warnings.catch_warnings(action="ignore"):
        return {"peer_rerank_candidates_per_second": PEER_ROWS / seconds(refit)}


def reranking(hunt, peer):
    """Ten new labels on top of a thousand, from reading them to storing the ranking."""
    store = hunt.dataset.store
    rows = np.random.default_rng(0).choice(len(store), LABELS + 10, replace=False)
    answers = _taste(store.vectors(hunt.dataset.feature_sets[:1], rows))
    given = [labels.Response(int(r), answer=str(a)) for r, a in zip(rows, answers, strict=True)]
    labels.record(hunt, local_user(), given[:LABELS])
    first = seconds(rerank, hunt.pk)
    labels.record(hunt, local_user(), given[LABELS:])
    again = seconds(rerank, hunt.pk)
    return {
        "first_ranking_seconds": first,
        "rerank_seconds": again,
        "rerank_ratio": len(store) / again / peer["peer_rerank_candidates_per_second"],
        "export_all_seconds": command("export", hunt.dataset, "-o", settings.HOME / "all.parquet"),
    }


def agreement(hunt):
    """The share of the exact model's top 100 that the stored ranking also has in its top 100."""
    hunt, basis = rankings.snapshot(hunt.pk)
    pool = hunt.dataset.pool
    if len(pool) > EXACT_ROWS:
        return {}
    with mock.patch.object(screening, "WHOLE_ROWS", len(pool)):
        ranker = make_ranker(basis.ranker, random_state=hunt.seed).fit(pool)
        exact = ranker.rank(basis.labels, basis.available, 100).scores
    stored = hunt.latest_ranking().scores["score"].to_numpy()
    tops = [best(scores, basis.available, 100) for scores in (exact, stored)]
    return {"rerank_top100_overlap": len(np.intersect1d(*tops)) / 100}


def similarity(hunt):
    dataset, start = hunt.dataset, time.perf_counter()
    index = SimilarityIndex(dataset.store, dataset.feature_sets, dataset.index_path)
    built = time.perf_counter() - start

    sets = dataset.pool.sets.values()
    lengths = sum(np.einsum("nd,nd->n", each, each) for each in sets)
    ours = peer = shared = 0
    for row in range(1, 21):
        start = time.perf_counter()
        found = index.nearest(row, 20)
        middle = time.perf_counter()
        exact = np.argpartition(lengths - 2 * sum(each @ each[row] for each in sets), 21)[:21]
        ours, peer = ours + middle - start, peer + time.perf_counter() - middle
        shared += len(set(found) & set(exact.tolist()))
    return {"index_seconds": built, "similar_ratio": peer / ours, "similar_recall": shared / 400}


def _taste(features):
    """Answers from 0 to 5 that follow the second component, with about one find in twenty."""
    return np.digitize(features[:, 1], np.quantile(features[:, 1], [0.5, 0.7, 0.85, 0.95, 0.98]))
