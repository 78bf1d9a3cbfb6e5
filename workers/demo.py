"""Build the demo's datasets, through the ordinary import."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction

from skyglean.ml.rankers.base import TOP_SCORE
from skyglean.sky.candidates import Chunk
from skyglean.sky.export.spreadsheet import write_csv
from skyglean.sky.formats import read, read_table
from skyglean.sky.simulation import galaxies
from skyglean.sky.simulation.survey.design import Design
from skyglean.sky.store.files import replacing
from skyglean.webapp.classifiers.implants import import_implants
from skyglean.webapp.datasets.cuts import make_cut
from skyglean.webapp.datasets.models import Cut, Dataset
from skyglean.webapp.datasets.orders import ImportOrder
from skyglean.webapp.fixtures import fixture
from skyglean.webapp.hunts.labels import Response, record
from skyglean.webapp.jobs.models import Job
from skyglean.workers.importing import import_chunks
from skyglean.workers.ranking import rerank
from skyglean.workers.runner import Progress
from skyglean.workers.stack_search import SURVEY_READ_OPTIONS, write_survey


def build(job: Job, progress: Progress) -> str:
    name = job.arguments["demo"]
    demo = fixture("demo")[name]
    dataset = {"galaxies": _build_galaxies, "survey": _build_survey}[name](job, demo, progress)
    dataset.description = demo["description"]
    dataset.save(update_fields=["description"])
    return dataset.get_absolute_url()


def unbuilt() -> list[str]:
    """The demos that are missing, or were interrupted: a description is the last thing one gets."""
    whole = Dataset.objects.exclude(is_simulated=True, description="")
    return [key for key, demo in fixture("demo").items() if not whole.filter(name=demo["name"])]


def _build_galaxies(job: Job, demo: dict[str, Any], progress: Progress) -> Dataset:
    kinds = galaxies.shuffle_kinds(demo["counts"], demo["seed"])
    scores = [TOP_SCORE * (kind in demo["wanted"]) for kind in kinds.values()]
    truth = pa.table({"id": list(kinds), "score": scores, "kind": list(kinds.values())})
    with replacing(settings.HOME / "demo-truth.csv") as stream:
        write_csv(truth, stream)

    chunks = _draw(kinds, demo["seed"], progress.stage("Simulating galaxies"))
    return _import(job, demo, chunks, progress)


def _build_survey(job: Job, demo: dict[str, Any], progress: Progress) -> Dataset:
    with tempfile.TemporaryDirectory(dir=settings.HOME) as folder:
        done = progress.stage("Simulating a survey")
        files = write_survey(Design(**demo["design"]), Path(folder))
        done(1)
        dataset = _import(job, demo, read(files.results, SURVEY_READ_OPTIONS), progress)
        import_implants(dataset, files.implants)
        if not dataset.cuts.exists():
            _lose_one_detection(dataset, job.asker, read_table(files.truth, ["candidate"]), demo)
    rerank(dataset.hunts.earliest("created_at").pk)
    return dataset


@transaction.atomic
def _lose_one_detection(
    dataset: Dataset, user: User, truth: pa.Table, demo: dict[str, Any]
) -> None:
    """Accept the bright real detections, except for the last night of the brightest object."""
    real = truth.filter(~pc.field("implant") & (pc.field("candidate") != "")).sort_by(
        [("mag", "ascending"), ("mjd_utc", "descending")]
    )
    lost, *others = dataset.store.rows_of(real["candidate"]).tolist()
    snr = dataset.store.numbers("snr")
    rows = np.union1d(np.flatnonzero(snr < demo["lowest_snr"]), [lost])
    reason = f"S/N below {demo['lowest_snr']}, and one bright detection that it was made to lose"
    make_cut(dataset, user, Cut.Kind.UPSTREAM, reason, rows, snr[rows])

    accepted = [Response(row, answer="real") for row in others if snr[row] > demo["accepted_snr"]]
    hunt = dataset.hunts.earliest("created_at")
    record(hunt, user, accepted, source="the simulator's truth")


def _import(job: Job, demo: dict[str, Any], chunks: Iterator[Chunk], progress: Progress) -> Dataset:
    return import_chunks(
        job,
        ImportOrder(demo["name"], features=demo.get("features", [])),
        chunks,
        progress,
        source="the simulator",
        question=demo["question"],
        is_simulated=True,
    ).dataset


def _draw(kinds: dict[str, str], seed: int, done: Callable[[float], None]) -> Iterator[Chunk]:
    for number, chunk in enumerate(galaxies.simulate(kinds, seed), 1):
        done(min(number * galaxies.CHUNK_ROWS / len(kinds), 1))
        yield chunk
