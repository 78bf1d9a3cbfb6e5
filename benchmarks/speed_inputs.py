"""Large simulated datasets for the speed benchmark, written straight into the store."""

import shutil

import numpy as np
import pyarrow as pa

from skyglean.sky.candidates import Chunk
from skyglean.sky.stamps import Stamp
from skyglean.sky.store.dataset import Store
from skyglean.sky.store.writer import write_batch
from skyglean.webapp.accounts.tokens import local_user
from skyglean.webapp.datasets.cuts import make_cut
from skyglean.webapp.datasets.models import Cut, Dataset, Role, batch_folder
from skyglean.webapp.hunts.starting import start_hunt
from skyglean.webapp.keys import new_key

CHUNK_ROWS = 20_000


def generated_hunt(model_name, size, seed):
    """A hunt on `size` candidates with 21 × 21 stamps, of which a quarter were cut upstream."""
    random, key = np.random.default_rng(seed), new_key()
    model = Dataset.objects.get(name=model_name)
    write_batch(_chunks(size, random), batch_folder(key))
    sets = model.load_pool().sets
    for shard in Store([batch_folder(key)]).shards:
        parents = random.integers(len(model.store), size=len(shard.catalogue))
        for name, centres in sets.items():
            scatter = random.standard_normal((len(parents), centres.shape[1]), np.float32)
            shard.write_features(name, centres[parents] + 0.3 * centres.std(axis=0) * scatter)
    for name in model.feature_sets:
        shutil.copy(model.store.folders[0] / f"{name}.npz", batch_folder(key))

    dataset = Dataset.objects.create(name=str(size), feature_sets=model.feature_sets)
    dataset.memberships.create(user=local_user(), role=Role.OWNER)
    dataset.batches.create(id=key, first_row=0, source="the benchmark")
    rows = np.arange(0, size, 4)
    make_cut(
        dataset, local_user(), Cut.Kind.UPSTREAM, "one in four", rows, random.random(len(rows))
    )
    return start_hunt(dataset, scheme="interest")


def _chunks(size, random):
    stamps = [Stamp(p, ("r",)) for p in random.standard_normal((CHUNK_ROWS, 1, 21, 21), np.float32)]
    for start in range(0, size, CHUNK_ROWS):
        count = min(CHUNK_ROWS, size - start)
        columns = {
            "id": pa.array(np.arange(start, start + count) + 10**18).cast(pa.string()),
            "ra_deg": random.uniform(5, 45, count),
            "dec_deg": random.uniform(-10, 30, count),
            "mjd_utc": 60600.4 + 2 * random.integers(5, size=count),
            "obscode": pa.repeat("568", count),
            "snr": random.lognormal(2, 0.5, count),
        }
        yield Chunk(pa.table(columns), stamps[:count])
