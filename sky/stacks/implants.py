"""Read a list of implanted sources, and match it to the candidates that a search returned."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.spatial import KDTree

from skyglean.sky import formats
from skyglean.sky.errors import InputError
from skyglean.sky.orbits.sphere import ARCSEC, local_axes, to_direction
from skyglean.sky.store.columns import numbers, stack

UNMATCHED = -1


@dataclass(frozen=True, eq=False)
class Matches:
    """Row numbers in the other table, or `UNMATCHED`."""

    candidate_of_implant: NDArray[np.int64]  # The closest. Unmatched: the search missed it.
    implant_of_candidate: NDArray[np.int64]  # A search may return one implant several times.


def read_implants(path: Path) -> pa.Table:
    """Read a table of any format into standard columns, as an import would."""
    # One implant is listed once for each epoch, so its name is no id.
    options = formats.ReadOptions(format="catalogue", id_column="none")
    implants = stack([chunk.catalogue for chunk in formats.read([path], options)])
    if missing := [
        name for name in ("ra_deg", "dec_deg", "mag") if name not in implants.schema.names
    ]:
        raise InputError(f"{path.name}: Implants need a column for {' and '.join(missing)}.")
    # Either would be counted as an implant that the search missed.
    if unplaced := implants["ra_deg"].null_count:
        row = implants["ra_deg"].is_null().index(True).as_py() + 1
        raise InputError(f"{path.name}, row {row}: {unplaced:,} implants have no position.")
    if unread := [name for name in implants.schema.names if name.endswith("per_hour_given")]:
        raise InputError(f"{path.name}: {unread[0].removesuffix('_given')} must hold numbers.")
    return implants


def match_implants(
    implants: pa.Table,
    candidates: pa.Table,
    *,
    radius_arcsec: float = 1.0,
    rate_arcsec_per_hour: float = 1.0,
    within_hours: float = 12.0,
) -> Matches:
    """Match two tables of standard columns by position and rate.

    Each implant is moved at its own rate to a candidate's time, if that is `within_hours` of its
    own. They match where (separation / radius)² + (difference in rate / its tolerance)² ≤ 1.
    A time or a rate that either one lacks is not compared.
    """
    fakes, found = _Motion.of(implants, "implants"), _Motion.of(candidates, "candidates")
    reach = radius_arcsec + within_hours * np.linalg.norm(np.nan_to_num(fakes.rate), axis=1)
    placed = np.flatnonzero(np.isfinite(found.position).all(axis=1))
    tree = KDTree(found.position[placed])

    candidate_of_implant = np.full(len(implants), UNMATCHED)
    implant_of_candidate = np.full(len(candidates), UNMATCHED)
    least_misfit = np.ones(len(candidates))
    for implant in np.flatnonzero(np.isfinite(fakes.position).all(axis=1)):
        near = placed[tree.query_ball_point(fakes.position[implant], reach[implant])]
        hours = np.nan_to_num(found.hours[near] - fakes.hours[implant])
        moved = fakes.position[implant] + np.nan_to_num(fakes.rate[implant]) * hours[:, None]
        misfit = np.sum(
            ((found.position[near] - moved) / radius_arcsec) ** 2
            + (np.nan_to_num(found.rate[near] - fakes.rate[implant]) / rate_arcsec_per_hour) ** 2,
            axis=1,
        )
        misfit[np.abs(hours) > within_hours] = np.inf
        if misfit.min(initial=np.inf) <= 1:
            candidate_of_implant[implant] = near[misfit.argmin()]
        closer = misfit <= least_misfit[near]
        implant_of_candidate[near[closer]] = implant
        least_misfit[near[closer]] = misfit[closer]
    return Matches(candidate_of_implant, implant_of_candidate)


@dataclass(frozen=True, eq=False)
class _Motion:
    """Cartesian positions (arcsec) and rates (arcsec/h) on the sphere, which have no seam."""

    position: NDArray[np.float64]
    rate: NDArray[np.float64]
    hours: NDArray[np.float64]

    @classmethod
    def of(cls, table: pa.Table, name: str) -> "_Motion":
        if not {"ra_deg", "dec_deg"} <= set(table.column_names):
            raise InputError(f"The {name} have no sky positions, so they cannot be matched.")
        column = partial(numbers, table)
        direction = to_direction(column("ra_deg"), column("dec_deg"))
        east_north = [column("rate_ra_arcsec_per_hour"), column("rate_dec_arcsec_per_hour")]
        rate = np.einsum("an,nai->ni", east_north, local_axes(direction)[:, :2])
        return cls(direction / ARCSEC, rate, column("mjd_utc") * 24)
