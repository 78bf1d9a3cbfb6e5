"""Lay out a dataset's map, or add a later batch to it without moving what is there."""

from functools import partial

import numpy as np
import pyarrow as pa
from django.urls import reverse

from skyglean.ml import layout
from skyglean.ml.sampling import sample_rows
from skyglean.sky.store.files import read_arrow, write_arrow
from skyglean.webapp.explore.maps import laid_out, layout_path
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.jobs.models import Job
from skyglean.workers.runner import Progress

CHUNK_ROWS = 50_000


def lay_out_map(job: Job, progress: Progress) -> str:
    hunt = Hunt.objects.get(pk=job.arguments["hunt"])
    store, path = hunt.dataset.store, layout_path(hunt.dataset)
    vectors = partial(store.vectors, hunt.dataset.feature_sets)
    done = progress.stage("Laying out the map")
    if laid_out(hunt.dataset):
        earlier = read_arrow(path)
        known = np.column_stack([earlier["x"], earlier["y"]])
        landmarks = np.flatnonzero(earlier["is_landmark"])
        anchors = known[landmarks]
    else:
        known, landmarks = np.empty((0, 2), np.float32), sample_rows(len(store), layout.LANDMARKS)
        anchors = layout.lay_out(vectors(landmarks))

    parts, place = [known], layout.Placer(vectors(landmarks), anchors)
    for start in range(len(known), len(store), CHUNK_ROWS):
        stop = min(start + CHUNK_ROWS, len(store))
        parts.append(place(vectors(np.arange(start, stop))))
        done(stop / len(store))
    places = np.concatenate(parts)
    places[landmarks] = anchors
    is_landmark = np.isin(np.arange(len(places)), landmarks)
    write_arrow(pa.table({"x": places[:, 0], "y": places[:, 1], "is_landmark": is_landmark}), path)
    return reverse("map", args=[hunt.pk])
