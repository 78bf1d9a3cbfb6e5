"""Import a list of implants, and match it to a dataset's candidates."""

import hashlib
from pathlib import Path

import numpy as np
import pyarrow as pa
from django.db import transaction
from numpy.typing import NDArray

from skyglean.sky.errors import InputError
from skyglean.sky.orbits.detections import PLACE_COLUMNS
from skyglean.sky.stacks.implants import UNMATCHED, match_implants, read_implants
from skyglean.sky.store.files import read_arrow, write_arrow
from skyglean.webapp.datasets.editions import is_new_edition
from skyglean.webapp.datasets.implants import implant_mask
from skyglean.webapp.datasets.models import Dataset, ImplantList
from skyglean.webapp.hunts.models import Verdict
from skyglean.webapp.hunts.rankings import request_rankings
from skyglean.webapp.keys import new_key

RADIUS_ARCSEC = 1.0
SAME_NIGHT_DAYS = 0.5
_OBJECT_COLUMNS = ("object", "id_given", "name", "fake_id", "implant_id")


def import_implants(dataset: Dataset, path: Path, radius_arcsec: float = RADIUS_ARCSEC) -> str:
    """Add a list, in place of an earlier edition of its file, and say how the matching went."""
    table = read_implants(path)
    kept = [
        name for name in table.column_names if name in (*PLACE_COLUMNS, "mag") or "rate_" in name
    ]
    table = table.select(kept).append_column("draw", [_draws(table)])

    implant_list = ImplantList(dataset=dataset, source=path.name, radius_arcsec=radius_arcsec)
    matched = _match(implant_list, table)
    found, searched = np.sum(matched["row"].to_numpy() >= 0), np.sum(matched["searched"].to_numpy())
    if not found:
        raise InputError(
            f"{path.name}: none of its {len(table):,} implants lies within {radius_arcsec:g}″ of a "
            "candidate of the same night and rate. Check the times, and the rates' unit."
        )
    with transaction.atomic():
        dataset.lock()
        for earlier in dataset.implant_lists.filter(source=path.name):
            if is_new_edition(table, read_arrow(earlier.path("implants"))):
                earlier.delete()
        implant_list.save()
        _mark_verdicts(dataset)
    outcome = f"The search found {found:,} of {searched:,} implants in {dataset}."
    later = len(table) - searched
    return f"{outcome} {later:,} more are of nights that it lacks." if later else outcome


def match_again(dataset: Dataset) -> None:
    """Look for each list's implants in the batches that came after it."""
    for implant_list in dataset.implant_lists.all():
        table = read_arrow(implant_list.path("implants")).drop_columns(["row", "searched"])
        implant_list.file_key = new_key()
        _match(implant_list, table)
        with transaction.atomic():
            dataset.lock()
            dataset.implant_lists.filter(pk=implant_list.pk).update(file_key=implant_list.file_key)
            _mark_verdicts(dataset)


def _match(implant_list: ImplantList, table: pa.Table) -> pa.Table:
    store = implant_list.dataset.store
    matches = match_implants(table, store.catalogue, radius_arcsec=implant_list.radius_arcsec)
    rows = np.flatnonzero(matches.implant_of_candidate != UNMATCHED)
    draws = table["draw"].to_numpy()[matches.implant_of_candidate[rows]]
    write_arrow(pa.table({"row": rows, "draw": draws}), implant_list.path("rows"))

    searched = _were_searched(table, store.numbers("mjd_utc"))
    table = table.append_column("row", [matches.candidate_of_implant])
    table = table.append_column("searched", [searched])
    write_arrow(table, implant_list.path("implants"))
    return table


def _were_searched(implants: pa.Table, candidate_mjd: NDArray[np.float64]) -> NDArray[np.bool_]:
    """An implant of a night that has not been imported yet was not missed."""
    nights = np.unique(candidate_mjd[np.isfinite(candidate_mjd)])
    if "mjd_utc" not in implants.column_names or not len(nights):
        return np.ones(len(implants), bool)
    mjd = implants["mjd_utc"].to_numpy()
    around = nights.searchsorted([mjd - SAME_NIGHT_DAYS, mjd + SAME_NIGHT_DAYS])
    return (around[1] > around[0]) | np.isnan(mjd)


def _draws(table: pa.Table) -> NDArray[np.float64]:
    """From a hash, so that it is the same in every import, and for one object in every epoch."""
    names = [name for name in _OBJECT_COLUMNS if name in table.column_names][:1]
    # Numbering often starts again in each field, where the magnitudes differ.
    keys = table.select([*names, "mag"] if names else ["ra_deg", "dec_deg"]).to_pylist()
    digests = [hashlib.sha256(repr(key).encode()).digest()[:4] for key in keys]
    return np.frombuffer(b"".join(digests), "<u4") / 2**32


def _mark_verdicts(dataset: Dataset) -> None:
    is_implant = implant_mask(dataset)
    verdicts = Verdict.objects.filter(hunt__dataset=dataset).only("row", "is_implant")
    changed = [verdict for verdict in verdicts if verdict.is_implant != is_implant[verdict.row]]
    for verdict in changed:
        verdict.is_implant = not verdict.is_implant
    Verdict.objects.bulk_update(changed, ["is_implant"])
    request_rankings(dataset)
