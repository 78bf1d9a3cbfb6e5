import csv
import io
import json

import numpy as np
import pytest

from skyglean.sky.errors import InputError
from skyglean.sky.formats import ReadOptions, read_labels


def answers(labels):
    return [(vote.id, vote.answer) for vote in labels.votes]


def zooniverse(*rows):
    stream = io.StringIO()
    writer = csv.writer(stream)
    writer.writerow(["user_name", "workflow_id", "workflow_version", "annotations", "subject_data"])
    for user, workflow, name, value in rows:
        tasks = [{"task": "T0", "value": value}, {"task": "T1", "value": ["b", "a"]}]
        subject = {"99": {"retired": None, "#objectId": name, "field": f"f{name}"}}
        writer.writerow([user, workflow, "1.10", json.dumps(tasks), json.dumps(subject)])
    return stream.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        ",score,human_label\n007,4.9,5.0\n008,3.1,-1\n",
        "Filename;Score\n007;5\n008;\n",
        "id,label,note\n007,5,x\n008,removed,y\n",
        "id,verdict\n007,5\n,4\n",
    ],
)
def test_a_row_without_a_label_is_counted(write, text):
    labels = read_labels(write("l.csv", text), ReadOptions())
    assert answers(labels) == [("007", "5")]
    assert [remark.place for remark in labels.skipped] == ["l.csv, row 2"]


def test_astronomaly_ids_may_be_row_numbers(write):
    path = write("ml_scores.csv", ",score,human_label\n0,4.5,3\n1,2.5,0\n")
    assert answers(read_labels(path, ReadOptions())) == [("0", "3"), ("1", "0")]
    assert answers(read_labels(path, ReadOptions(label_column="score")))[0] == ("0", "4.5")


def test_anomalymatch_scores_may_be_arrays(tmp_path):
    np.savez(tmp_path / "s.npz", filenames=["a.png"], scores=[0.5])
    assert answers(read_labels(tmp_path / "s.npz", ReadOptions())) == [("a.png", "0.5")]


def test_ids_match_with_or_without_an_extension(write):
    path = write("l.csv", "id,label,user\nimages/a.jpeg,x,ann\nb,y,bo\nJ1.5,z,bo\n")
    labels = read_labels(path, ReadOptions()).matched({"a", "b.png", "J1"})
    assert [(vote.id, vote.voter) for vote in labels.votes] == [("a", "ann"), ("b.png", "bo")]
    assert [remark.reason for remark in labels.skipped] == ["No candidate has this id"]


def test_a_table_without_answers_says_which_option_helps(write):
    with pytest.raises(InputError, match="Choose from id, a, b with --label-column"):
        read_labels(write("l.csv", "id,a,b\nx,1,2\n"), ReadOptions())


def test_zooniverse_drops_and_counts_other_workflows_and_repeats(write):
    text = zooniverse(("ann", 1, "s", "No"), ("bo", 2, "s", "No"), ("ann", 1, "s", "Yes"))
    labels = read_labels(write("z.csv", text), ReadOptions())
    assert [(vote.id, vote.answer, vote.voter) for vote in labels.votes] == [("s", "Yes", "ann")]
    assert {remark.place: remark.reason for remark in labels.skipped} == {
        "z.csv, row 1": "The same volunteer answered again",
        "z.csv, row 2": "From another workflow",
    }


def test_options_choose_the_workflow_task_and_id(write):
    path = write("z.csv", zooniverse(("ann", 1, "s", "No"), ("bo", 2, "t", "No")))
    options = ReadOptions(workflow="2:1.10", label_column="T1", id_column="field")
    assert answers(read_labels(path, options)) == [("ft", "a; b")]


@pytest.mark.parametrize(
    ("given", "ids", "found"),
    [
        ("NGC1.north", ["NGC1.south", "NGC1"], []),
        ("a", ["a.png", "a.fits"], []),
        ("old/a.JPEG", ["a.png", "b.png"], ["a.png"]),
        ("NGC1.north.fits.gz", ["NGC1.north", "NGC1"], ["NGC1.north"]),
    ],
)
def test_a_label_never_lands_on_a_candidate_with_a_similar_id(write, given, ids, found):
    labels = read_labels(write("l.csv", f"id,label\n{given},5\n"), ReadOptions())
    assert [vote.id for vote in labels.matched(ids).votes] == found
