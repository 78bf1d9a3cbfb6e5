"""One download with what a paper needs."""

import io
import zipfile
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import BinaryIO
from urllib.parse import unquote_plus

import numpy as np
import pyarrow as pa
from django.template.loader import render_to_string

from skyglean.ml.features.space import Space
from skyglean.ml.rankers import RANKERS
from skyglean.sky.export import WRITERS, Selection
from skyglean.sky.export.contact_sheet import MAX_STAMPS
from skyglean.sky.export.spreadsheet import write_csv
from skyglean.webapp.classifiers import losses
from skyglean.webapp.datasets.cuts import cut_mask, standing_cuts
from skyglean.webapp.datasets.implants import implant_mask
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.exports import figures
from skyglean.webapp.exports.selections import select
from skyglean.webapp.hunts import audits
from skyglean.webapp.hunts.models import Hunt, Label
from skyglean.webapp.hunts.standing import accepted_rows, rescued_rows
from skyglean.webapp.teams import agreement

LIBRARIES = ("skyglean", "astropy", "scikit-learn", "torch", "timm", "gpytorch")


def write_bundle(hunt: Hunt, stream: BinaryIO) -> None:
    finds, stages = select(hunt, "finds"), losses.stages(hunt)
    parts: dict[str, Callable[[BinaryIO], object]] = {
        f"finds{WRITERS[name].suffix}": partial(WRITERS[name].write, finds)
        for name in ("fits", "votable", "latex")
    }
    if len(finds.table) and hunt.dataset.store.channels:
        best = Selection(finds.table[:MAX_STAMPS], finds.stamp)
        parts["finds.pdf"] = partial(WRITERS["sheet"].write, best)
    parts["funnel.csv"] = partial(write_csv, pa.Table.from_pylist(funnel(hunt)))
    parts["discovery.pdf"] = partial(figures.discovery, hunt)
    if stages:
        parts["completeness.pdf"] = partial(figures.completeness, stages)
    parts["labels.csv"] = partial(write_csv, label_history(hunt))
    parts["methods.txt"] = lambda part: part.write(
        _methods(hunt, losses.table_rows(stages)).encode()
    )

    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as bundle:
        for name, write in parts.items():
            content = io.BytesIO()
            write(content)
            bundle.writestr(name, content.getvalue())


def funnel(hunt: Hunt) -> list[dict[str, object]]:
    """How many candidates reached each step. Implants are counted once, and then left out."""
    dataset, genuine = hunt.dataset, ~implant_mask(hunt.dataset)
    rescued = len(rescued_rows(hunt))
    steps = {
        "input rows left out": sum(sum(b.manifest.skipped.values()) for b in dataset.batches.all()),
        "imported": len(dataset.store),
        "implants among them": np.sum(~genuine),
        **{
            f"cut by {cut}": genuine[cut.table["row"].to_numpy()].sum()
            for cut in standing_cuts(dataset)
        },
        "left after cuts": np.sum(genuine & ~cut_mask(dataset)),
        "accepted by a model": len(accepted_rows(hunt)),
        "labelled": hunt.verdicts.answered().filter(is_implant=False).count(),
        "found": hunt.tally().finds - rescued,
        "rescued, outside the measured selection function": rescued,
    }
    return [{"step": step, "candidates": int(count)} for step, count in steps.items()]


def label_history(hunt: Hunt) -> pa.Table:
    """Every label ever given, undone ones too. An audit has its probability of being drawn."""
    fields = {
        "time": "action__created_at",
        "user": "action__user__username",
        "kind": "kind",
        "answer": "answer",
        "ranking": "ranking_number",
        "reason": "reason",
        "source": "action__source",
        "undone_at": "action__undone_by__created_at",
    }
    events = list(
        Label.objects.filter(action__hunt=hunt).order_by("pk").values("row", *fields.values())
    )
    rows = np.array([event["row"] for event in events], np.int64)
    chances = {audit.row: audit.draw["probability"] for audit in hunt.audits.all()}
    return pa.table(
        {
            "id": hunt.dataset.store.catalogue["id"].take(rows),
            **{name: [event[field] for event in events] for name, field in fields.items()},
            "audit_probability": pa.array(
                [chances.get(row) for row in rows.tolist()], pa.float64()
            ),
        }
    )


def _methods(hunt: Hunt, completeness: list[tuple[str, str, str, str]]) -> str:
    used = hunt.rankings.values_list("ranker", flat=True).distinct().order_by("ranker")
    unfound, audit_count = audits.still_unfound(hunt)
    context = {
        "hunt": hunt,
        "dataset": hunt.dataset,
        "restriction": unquote_plus(hunt.restriction),
        "tally": hunt.tally(),
        "features": {name: _feature_note(hunt.dataset, name) for name in hunt.dataset.feature_sets},
        "find_answers": [answer.name for answer in hunt.answers if answer.is_find],
        "rankers": {name: RANKERS[name].summary for name in used},
        "cuts": standing_cuts(hunt.dataset),
        "people": agreement.contributions(hunt),
        "agreement": agreement.agreement(hunt),
        "disputes": hunt.verdicts.filter(is_disputed=True).count(),
        "unfound": unfound,
        "audits": audit_count,
        "completeness": completeness,
        "rescued": len(rescued_rows(hunt)),
        "versions": {name: version(name) for name in LIBRARIES},
    }
    paragraphs = render_to_string("exports/methods.txt", context).split("¶")
    return "".join(f"{' '.join(words)}\n\n" for words in map(str.split, paragraphs) if words)


def _feature_note(dataset: Dataset, name: str) -> str:
    space = Space.load(dataset.store.folders[0], name)
    model = [space.settings["model"]] if "model" in space.settings else []
    return ", ".join([*model, f"{space.projection.matrix.shape[1]} components"])
