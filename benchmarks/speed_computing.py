"""The speed of commands and of the workers' tasks."""

import time
import warnings
from unittest import mock

import numpy as np
from coniferest.isoforest import IsolationForest
from sklearn.ensemble import RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from sklearn.neighbors import KDTree
from speed_timing import command, seconds, timed

from skyglean.ml.rankers import make_ranker, neighbour, screening
from skyglean.ml.rankers.base import Labels, Pool, best
from skyglean.ml.similarity import SimilarityIndex
from skyglean.webapp.accounts.tokens import local_user
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.hunts import audits, labels, rankings
from skyglean.webapp.jobs.lifecycle import enqueue
from skyglean.webapp.jobs.models import Lane
from skyglean.workers.ranking import rerank, rerank_dataset
from skyglean.workers.runner import Progress, run_job

LABELS = 1000
PEER_ROWS = 200_000
NO_LABELS = Labels(np.empty(0, int), np.empty(0))


def help_seconds():
    return min(command("--help").seconds for _ in range(3))


def exact_process_peer(model_name, seed):
    """scikit-learn's fit and prediction, which is what Protégé runs, on the first feature set."""
    random = np.random.default_rng(seed)
    centres = Dataset.objects.get(name=model_name).load_pool().first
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
    first = seconds(rerank, hunt.pk)
    labels.record(hunt, local_user(), given[:LABELS])
    rerank(hunt.pk)
    labels.record(hunt, local_user(), given[LABELS:])
    again = seconds(rerank, hunt.pk)
    rerank_dataset(hunt.dataset)  # Which frees the features.
    scores = hunt.latest_ranking().scores["score"].to_numpy()
    hunt.audits.all().delete()
    return {
        "first_ranking_seconds": first,
        "rerank_seconds": again,
        "rerank_ratio": len(store) / again / peer["peer_rerank_candidates_per_second"],
        "draw_audits_seconds": seconds(audits.draw_audits, hunt, scores, 0),
    }


def agreement(hunt):
    """The share of the exact model's top 100 that the stored ranking also has in its top 100."""
    hunt, basis = rankings.snapshot(hunt.pk)
    pool = hunt.dataset.load_pool()
    with mock.patch.object(screening, "WHOLE_ROWS", len(pool)):
        ranker = make_ranker(basis.ranker, random_state=hunt.seed).fit(pool)
        exact = ranker.rank(basis.labels, basis.available, 100).scores
    stored = hunt.latest_ranking().scores["score"].to_numpy()
    tops = [best(scores, basis.available, 100) for scores in (exact, stored)]
    return {"rerank_top100_overlap": len(np.intersect1d(*tops)) / 100}


def other_rankers(hunt):
    """`neighbour` and `gp`, which both work on the first feature set."""
    hunt, basis = rankings.snapshot(hunt.pk)
    features = hunt.dataset.store.features(hunt.dataset.feature_sets[0])
    pool, asked = Pool({"first": features}), (basis.available, rankings.LEADERS)

    ranker = make_ranker("neighbour")
    first, outliers = timed(lambda: ranker.fit(pool).rank(NO_LABELS, *asked))
    ours, ranking = timed(ranker.rank, basis.labels, *asked)
    forest = seconds(lambda: IsolationForest().fit(features).score_samples(features))
    peer, scores = timed(_astronomaly, features, basis.labels, outliers.scores)
    shared = np.intersect1d(ranking.leaders[:100], best(scores, basis.available, 100))
    return {
        "first_outliers_seconds": first,
        "coniferest_seconds": forest,
        "neighbour_seconds": ours,
        "neighbour_ratio": peer / ours,
        "neighbour_top100_overlap": len(shared) / 100,
        "gp_seconds": seconds(make_ranker("gp").fit(pool).rank, basis.labels, *asked),
    }


def _astronomaly(features, given, outlier_scores):
    forest = RandomForestRegressor(neighbour.TREES, random_state=0)
    predicted = forest.fit(features[given.rows], given.scores).predict(features)
    distances = KDTree(features[given.rows]).query(features)[0][:, 0]
    return neighbour.neighbour_score(outlier_scores, predicted, distances / distances.mean())


def commands(hunt, folder):
    # A body at about 44 au, near opposition, seen twice on each of two nights.
    hours = np.array([0, 1, 48, 49])
    places = zip(60600.4 + hours / 24, 23 - 7.7e-4 * hours, 9.6 - 2.9e-4 * hours, strict=True)
    lines = ["object,mjd,ra,dec,obscode", *("A,{},{},{},568".format(*each) for each in places)]
    (folder / "known.csv").write_text("\n".join(lines))
    mapping = enqueue("map", {"hunt": hunt.pk}, title="Mapping", lane=Lane.TERMINAL)
    figures = {
        "export_all_seconds": command("export", hunt.dataset, "-o", folder / "all.parquet").seconds,
        "rescue_seconds": command("rescue", hunt.dataset, "--known", folder / "known.csv").seconds,
        "lay_out_map_seconds": seconds(run_job, mapping.pk, Progress()),
    }
    mapping.refresh_from_db()
    assert not mapping.error
    assert not hunt.tracks.get().error
    return figures


def similarity(hunt):
    dataset, start = hunt.dataset, time.perf_counter()
    index = SimilarityIndex(dataset.store, dataset.feature_sets, dataset.index_path)
    built = time.perf_counter() - start

    sets = dataset.load_pool().sets.values()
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
