"""Earlier work: any table of ids and answers, such as Astronomaly's or AnomalyMatch's."""

import re
from pathlib import Path

from skyglean.sky.candidates import Remark
from skyglean.sky.errors import InputError
from skyglean.sky.formats import zooniverse
from skyglean.sky.formats.columns import id_text, plain
from skyglean.sky.formats.damage import blaming
from skyglean.sky.formats.names import ANSWERS, UNNAMED, find, key, listed
from skyglean.sky.formats.options import ReadOptions
from skyglean.sky.formats.roles import id_columns, pick
from skyglean.sky.formats.tables import open_table
from skyglean.sky.formats.tables.table import Table
from skyglean.sky.formats.unpacking import Unpacker
from skyglean.sky.formats.votes import Labels, Vote

__all__ = ["Labels", "Vote", "read_labels"]

_VOTERS = ("voter", "user", "username", "vetter", "labeller", "labeler", "annotator", "rater")
# How Astronomaly, KBMOD's rater and AnomalyMatch say that there is no label.
_UNLABELLED = {"humanlabel": "-1", "userclass": "Not Classified (0)", "label": "removed"}


def read_labels(path: Path, options: ReadOptions) -> Labels:
    """Read a file of labels or scores. `Labels.matched` then ties its ids to a dataset's."""
    with Unpacker() as unpacker, blaming(path.name):
        table = open_table(unpacker.file(path), options, zooniverse.COLUMNS)
        if all(find(table.names, [name]) for name in zooniverse.COLUMNS):
            return zooniverse.read_zooniverse(table, options)
        return _read_plain(table, options)


def _read_plain(table: Table, options: ReadOptions) -> Labels:
    ids, answer = _columns(table, options)
    whole, voter = table.whole(), find(table.names, _VOTERS)
    rows = zip(
        id_text(whole, ids, table.place).to_pylist(),
        plain(whole[answer]).to_pylist(),
        whole[voter].cast("string").to_pylist() if voter else [None] * len(whole),
        strict=True,
    )
    votes, skipped = [], [*table.skipped]
    for number, (candidate, value, who) in enumerate(rows):
        text = re.sub(r"^(-?\d+)\.0+$", r"\1", "" if value is None else str(value).strip())
        if not candidate:
            skipped.append(Remark(table.place(number), "No id"))
        elif text in ("", _UNLABELLED.get(key(answer))):
            skipped.append(Remark(table.place(number), "Not labelled"))
        else:
            votes.append(Vote(candidate, text, who, table.place(number)))
    return Labels(votes, skipped)


def _columns(table: Table, options: ReadOptions) -> tuple[list[str], str]:
    ids = id_columns(table, options) or [name for name in table.names if name == UNNAMED]
    answer = pick(table, options, "label_column", ANSWERS)
    others = [name for name in table.names if name not in (*ids, answer)]
    if len(others) == 1 and len(table.names) == 2:  # One of two is known, so the other is too.
        ids, answer = ids or others, answer or others[0]
    if not ids or not answer:
        missing, option = ("answers", "--label-column") if ids else ("ids", "--id-column")
        raise InputError(
            f"{table.file.name}: No column is named like one of {missing}. "
            f"Choose from {listed(table.names)} with {option}."
        )
    return ids, answer
