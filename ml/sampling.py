"""Choose some of a dataset's rows to learn from."""

import numpy as np
from numpy.typing import NDArray


def sample_rows(size: int, count: int) -> NDArray[np.int64]:
    """Up to `count` of `size` rows, in order. They are the same each time, so a job can resume."""
    return np.sort(np.random.default_rng(0).permutation(size)[:count])
