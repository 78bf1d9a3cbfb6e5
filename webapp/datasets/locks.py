"""Let one job at a time add to a dataset."""

import hashlib

from django.conf import settings
from filelock import FileLock


def dataset_lock(name: str) -> FileLock:
    """Held by whatever adds a batch or a feature set to the dataset of this name."""
    digest = hashlib.sha256(name.encode()).hexdigest()[:16]
    return FileLock(settings.HOME / "locks" / f"import-{digest}.lock")
