"""What people would miss from a data folder, read as the product reads it.

`python -m tests.stored.contents` prints that of SKYGLEAN_HOME.
"""

import hashlib
import json

from skyglean.webapp.startup import start


def contents():
    from skyglean.webapp.datasets.models import Dataset

    return {dataset.name: _of_dataset(dataset) for dataset in Dataset.objects.all()}


def _of_dataset(dataset):
    from skyglean.webapp.explore.maps import laid_out

    store = dataset.store
    stamps = filter(None, map(store.stamp, range(len(store))))
    return {
        "members": {str(each.user): each.role for each in dataset.memberships.all()},
        "stamps": _digest(stamp.pixels for stamp in stamps),
        "features": {name: _digest([store.features(name)]) for name in dataset.feature_sets},
        "mapped": laid_out(dataset),
        "hunts": {hunt.question: _of_hunt(hunt) for hunt in dataset.hunts.all()},
    }


def _of_hunt(hunt):
    import numpy as np

    from skyglean.webapp.hunts.columns import Columns
    from skyglean.webapp.hunts.models import Label
    from skyglean.webapp.hunts.rankings import snapshot

    columns = Columns(hunt)
    names = [name for name in columns.names if name not in ("score", "predicted", "spread")]
    table = columns.table(np.arange(len(columns.store)), names).to_pydict()
    history = Label.objects.filter(action__hunt=hunt).order_by("pk")
    return {
        "columns": {name: _digest([json.dumps(values).encode()]) for name, values in table.items()},
        "history": [
            f"{each.action.created_at.isoformat()} {each.action.user} {each.row} {each}"
            for each in history
        ],
        "undone": hunt.actions.exclude(undoes=None).count(),
        "examples": {n: _digest([f]) for n, f in snapshot(hunt.pk)[1].labels.examples.items()},
        "models": [
            _digest([each.scores.probability, *(w for _, w in sorted(each.model.weights.items()))])
            for each in hunt.classifiers.all()
        ],
        "tracks": {
            str(track): [[str(d), bool(d.evidence)] for d in track.detections.order_by("pk")]
            for track in hunt.tracks.all()
        },
    }


def _digest(arrays):
    return hashlib.sha256(b"".join(bytes(memoryview(each)) for each in arrays)).hexdigest()[:16]


if __name__ == "__main__":
    start()
    print(json.dumps(contents()))
