"""Match candidates with catalogues of known objects, later batches included."""

import functools
from pathlib import Path

import numpy as np
import pyarrow as pa
from django.db import transaction

from skyglean.sky import formats
from skyglean.sky.errors import InputError
from skyglean.sky.matching import nearest
from skyglean.sky.store import columns
from skyglean.sky.store.dataset import Store
from skyglean.sky.store.files import read_arrow, write_arrow
from skyglean.webapp.datasets.editions import is_new_edition
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.explore.models import KnownCatalogue

_KEPT = ["id", "ra_deg", "dec_deg"]


def add_catalogue(dataset: Dataset, path: Path, radius_arcsec: float) -> str:
    """Add a catalogue, in place of an earlier edition of its file, and say how many match."""
    chunks = formats.read([path], formats.ReadOptions(format="catalogue"))
    table = columns.stack([chunk.catalogue for chunk in chunks])
    for name, each in ((path.name, table), (dataset.name, dataset.store.catalogue)):
        if "ra_deg" not in each.column_names:
            raise InputError(f"{name} has no sky positions to match on.")

    catalogue = KnownCatalogue(dataset=dataset, source=path.name, radius_arcsec=radius_arcsec)
    write_arrow(table.select(_KEPT), catalogue.path)
    with transaction.atomic():
        dataset.lock()
        for earlier in dataset.known_catalogues.filter(source=path.name):
            if is_new_edition(table, read_arrow(earlier.path)):
                earlier.delete()
        catalogue.save()
    matched = len(dataset.store) - nearest_known(dataset)["name"].null_count
    return f"{matched:,} of {len(dataset.store):,} candidates match a known object."


def nearest_known(dataset: Dataset) -> pa.Table:
    """Each row's `name` and `separation_arcsec`, null where no catalogue has a match."""
    catalogues = tuple((each.path, each.radius_arcsec) for each in dataset.known_catalogues.all())
    return _match(dataset.store, catalogues)


@functools.lru_cache(maxsize=2)
def _match(store: Store, catalogues: tuple[tuple[Path, float], ...]) -> pa.Table:
    places, separations = np.full(len(store), -1), np.full(len(store), np.nan)
    names = pa.chunked_array([], pa.string())
    for path, radius_arcsec in catalogues:
        known = read_arrow(path)
        ours = store.numbers("ra_deg"), store.numbers("dec_deg")
        index, separation = nearest(
            *ours, known["ra_deg"].to_numpy(), known["dec_deg"].to_numpy(), radius_arcsec
        )
        closer = (index >= 0) & ~(separations <= separation)
        places[closer], separations[closer] = len(names) + index[closer], separation[closer]
        names = pa.chunked_array([*names.chunks, *known["id"].chunks], pa.string())
    return pa.table(
        {
            "name": names.take(pa.array(places, mask=places < 0)),
            "separation_arcsec": pa.array(separations, from_pandas=True),
        }
    )
