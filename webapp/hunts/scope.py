"""The candidates that a hunt has yet to decide."""

import numpy as np
from django.http import QueryDict
from numpy.typing import NDArray

from skyglean.webapp.datasets.cuts import cut_mask
from skyglean.webapp.datasets.implants import implant_mask
from skyglean.webapp.explore.queries import Query
from skyglean.webapp.explore.repeats import one_for_each_source, sources
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.hunts.standing import accepted_mask


def undecided_mask(hunt: Hunt) -> NDArray[np.bool_]:
    """Rows within the hunt's filter that nobody has answered or skipped and no model accepted.

    Those that a cut rejected are among them. A source seen several times has one row among the
    cut and one among the rest at most, and implants have none.
    """
    undecided = ~(accepted_mask(hunt) | implant_mask(hunt.dataset))
    undecided[hunt.verdicts.rows()] = False
    if hunt.restriction:
        undecided &= Query(hunt, QueryDict(hunt.restriction)).mask
    if (groups := sources(hunt)) is None:
        return undecided
    cut = cut_mask(hunt.dataset)
    among_cut, among_rest = (
        one_for_each_source(hunt, groups, undecided & side) for side in (cut, ~cut)
    )
    return among_cut | among_rest
