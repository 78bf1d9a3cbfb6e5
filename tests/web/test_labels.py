import uuid

import pytest
from django.db import transaction
from django.urls import reverse
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from skyglean.sky.errors import InputError
from skyglean.webapp.hunts import labels
from skyglean.webapp.hunts.models import Label
from skyglean.webapp.hunts.starting import start_hunt
from tests.web.driving import answers_of, label


def post_step(client, hunt, **step):
    body = {"key": str(uuid.uuid4()), **step}
    return client.post(reverse("step", args=[hunt.pk]), body, content_type="application/json")


def test_label_records_who_gave_it_and_why_it_was_shown(client, hunt, owner):
    said = {"row": 3, "answer": "4", "ranking_number": 1, "reason": "COVERAGE"}
    assert post_step(client, hunt, labels=[said]).status_code == 200
    stored = Label.objects.get()
    assert (stored.action.user, stored.score, stored.ranking_number) == (owner, 4, 1)
    assert stored.reason == "COVERAGE"


def test_step_that_is_sent_twice_is_stored_once(client, hunt):
    step = {"key": str(uuid.uuid4()), "labels": [{"row": 3, "answer": "4"}]}
    assert [post_step(client, hunt, **step).status_code for _ in range(2)] == [200, 200]
    assert Label.objects.count() == 1


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ({"row": 30, "answer": "4"}, "no row 30"),
        ({"row": -1, "answer": "4"}, "row"),
        ({"row": 1, "answer": "9"}, "not one of the answers"),
        ({"row": 1, "kind": "erase"}, "kind"),
    ],
)
def test_step_with_a_bad_label_stores_none_of_its_labels(client, hunt, said, cause):
    response = post_step(client, hunt, labels=[{"row": 0, "answer": "5"}, said])
    assert response.status_code == 400
    assert cause in response.text
    assert not Label.objects.exists()


def test_undo_restores_the_previous_label_and_deletes_no_event(hunt, owner):
    label(hunt, {3: 5})
    labels.undo(hunt, owner, label(hunt, {3: 0}).key)
    assert answers_of(hunt) == {3: "5"}
    assert [str(event) for event in labels.history(hunt, 3)] == ["0", "5"]


def test_nobody_can_undo_another_persons_step(hunt, outsider):
    with pytest.raises(InputError, match="no such step"):
        labels.undo(hunt, outsider, label(hunt, {3: 5}).key)


def test_late_skip_does_not_erase_an_answer(hunt, owner):
    label(hunt, {3: 5})
    labels.record(hunt, owner, [labels.Response(3, Label.Kind.SKIP)])
    assert answers_of(hunt) == {3: "5"}


def test_hunts_on_one_dataset_keep_their_own_labels(hunt):
    other = start_hunt(hunt.dataset, scheme="real-bogus")
    label(hunt, {3: 0})
    label(other, {3: "real"})
    assert (answers_of(hunt), answers_of(other)) == ({3: "0"}, {3: "real"})


def test_reloaded_page_can_undo_earlier_steps(client, hunt, owner):
    first = label(hunt, {1: 5, 2: 0})
    labels.undo(hunt, owner, label(hunt, {3: 0}).key)
    wish = {"tab": "0" * 32, "keep": [], "want": 0, "with_steps": True}
    reply = client.post(reverse("hand", args=[hunt.pk]), wish, content_type="application/json")
    (step,) = reply.json()["steps"]
    assert step["key"] == str(first.key)
    assert [(said["row"], said["answer"]) for said in step["labels"]] == [(1, "5"), (2, "0")]


pages = st.dictionaries(st.integers(0, 5), st.sampled_from("035"), min_size=1)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(moves=st.lists(pages | st.integers(0, 9), max_size=12))
def test_verdicts_are_those_of_the_steps_that_were_not_undone(hunt, owner, moves):
    with transaction.atomic():
        standing = []
        for move in moves:
            if isinstance(move, dict):
                standing.append((label(hunt, move).key, move))
            elif standing:
                labels.undo(hunt, owner, standing.pop(move % len(standing))[0])
        assert answers_of(hunt) == {row: a for _, page in standing for row, a in page.items()}
        transaction.set_rollback(True)
