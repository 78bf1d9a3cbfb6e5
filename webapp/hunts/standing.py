"""Where candidates stand in a hunt, once models and cuts have had their say beside people."""

import numpy as np
from numpy.typing import NDArray

from skyglean.webapp.datasets.cuts import cut_mask, row_mask
from skyglean.webapp.datasets.implants import implant_mask
from skyglean.webapp.hunts.models import Hunt


def accepted_mask(hunt: Hunt) -> NDArray[np.bool_]:
    standing = hunt.acceptances.filter(cut__undone_at=None).select_related("cut")
    return row_mask(tuple(acceptance.path for acceptance in standing), len(hunt.dataset.store))


def settled_mask(hunt: Hunt) -> NDArray[np.bool_]:
    """Rows that need nobody's answer. A label in this hunt overrules that."""
    return cut_mask(hunt.dataset) | accepted_mask(hunt)


def accepted_rows(hunt: Hunt) -> NDArray[np.int64]:
    """Those that a model accepted and nobody has had a say on. Implants are never among them."""
    rows = np.flatnonzero(accepted_mask(hunt) & ~implant_mask(hunt.dataset))
    return np.setdiff1d(rows, hunt.verdicts.decided().rows()) if len(rows) else rows


def rescued_rows(hunt: Hunt) -> list[int]:
    """Finds that had been rejected, and so lie outside the measured selection function."""
    return hunt.verdicts.finds().filter(label__was_rejected=True).rows()
