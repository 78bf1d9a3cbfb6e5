"""Build the demo's datasets, through the ordinary import."""

from collections.abc import Callable, Iterator

import pyarrow as pa
from django.conf import settings

from skyglean.ml.rankers.base import TOP_SCORE
from skyglean.sky.candidates import Chunk
from skyglean.sky.export.spreadsheet import write_csv
from skyglean.sky.simulation import galaxies
from skyglean.sky.store.files import replacing
from skyglean.webapp.datasets.orders import ImportOrder
from skyglean.webapp.fixtures import fixture
from skyglean.webapp.jobs.models import Job
from skyglean.workers.importing import import_chunks
from skyglean.workers.runner import Progress


def build_galaxies(job: Job, progress: Progress) -> str:
    demo = fixture("demo")["galaxies"]
    kinds = galaxies.shuffle_kinds(demo["counts"], demo["seed"])
    scores = [TOP_SCORE * (kind in demo["wanted"]) for kind in kinds.values()]
    truth = pa.table({"id": list(kinds), "score": scores, "kind": list(kinds.values())})
    with replacing(settings.HOME / "demo-truth.csv") as stream:
        write_csv(truth, stream)

    batch = import_chunks(
        job,
        ImportOrder(demo["name"]),
        _draw(kinds, demo["seed"], progress.stage("Simulating galaxies")),
        progress,
        source="the simulator",
        question=demo["question"],
        description=demo["description"],
        is_simulated=True,
    )
    return batch.dataset.get_absolute_url()


def _draw(kinds: dict[str, str], seed: int, done: Callable[[float], None]) -> Iterator[Chunk]:
    for number, chunk in enumerate(galaxies.simulate(kinds, seed), 1):
        done(min(number * galaxies.CHUNK_ROWS / len(kinds), 1))
        yield chunk
