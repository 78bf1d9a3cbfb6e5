"""Zooniverse's export of classifications."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from skyglean.sky.candidates import Remark
from skyglean.sky.errors import InputError
from skyglean.sky.formats.damage import blaming
from skyglean.sky.formats.names import IDS, choose, find, key
from skyglean.sky.formats.options import ReadOptions
from skyglean.sky.formats.tables.table import Table
from skyglean.sky.formats.votes import Labels, Vote

COLUMNS = ("annotations", "subjectdata", "username", "workflowid", "workflowversion")
NOTHING = "nothing marked"


def read_zooniverse(table: Table, options: ReadOptions) -> Labels:
    """Keep each volunteer's last answer to one task of one workflow: by default the busiest."""
    whole = table.whole()
    rows = whole.rename_columns([key(name) for name in table.names]).select(COLUMNS).to_pylist()
    workflows = Counter(row["workflowid"] for row in rows)
    workflow = options.workflow or max(workflows, key=workflows.__getitem__, default="")
    task, skipped = options.label_column, []
    votes: dict[tuple[str, str | None], Vote] = {}
    for number, row in enumerate(rows):
        place = table.place(number)
        if workflow not in (row["workflowid"], f"{row['workflowid']}:{row['workflowversion']}"):
            skipped.append(Remark(place, "From another workflow"))
            continue
        with blaming(place, "The annotations or the subject data are not Zooniverse's JSON"):
            answers = {each["task"]: each["value"] for each in json.loads(row["annotations"])}
            subject = _subject(json.loads(row["subjectdata"]), options, place)
        task = task or next(iter(answers), None)
        if answers.get(task) is None:
            skipped.append(Remark(place, "No answer to the task"))
            continue
        if earlier := votes.pop((subject, row["username"]), None):
            skipped.append(Remark(earlier.place, "The same volunteer answered again"))
        votes[subject, row["username"]] = Vote(
            subject, _answer(answers[task]), row["username"], place
        )
    if rows and not votes:
        raise InputError(
            f"{table.file.name}: No row answers the task {task} of the workflow {workflow}. Choose "
            f"with --label-column and --workflow, which can be {', '.join(map(str, workflows))}."
        )
    return Labels(list(votes.values()), skipped)


def _subject(data: Mapping[str, Mapping[str, Any]], options: ReadOptions, place: str) -> str:
    """Return the survey's id: a field named like one, else a picture's name, else Zooniverse's."""
    number, fields = next(iter(data.items()))
    names = [name for name in fields if name != "retired"]
    if options.id_column:
        name = choose(names, options.id_column, "id_column", place)
    else:
        pictures = [name for name in names if re.search(r"(?i)\.(png|jpe?g)$", str(fields[name]))]
        name = find(names, IDS) or min(pictures, key=lambda each: len(fields[each]), default=None)
    return str(fields[name]) if name else number


def _answer(value: object) -> str:
    """Return a choice; or, for several choices or drawn marks, their distinct names."""
    if isinstance(value, list):
        return "; ".join(sorted({_answer(each) for each in value})) or NOTHING
    if isinstance(value, dict):
        names = ("tool_label", "choice", "label", "value")
        return _answer(next((value[name] for name in names if name in value), "marked"))
    return str(value).strip()
