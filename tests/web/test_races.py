"""Two requests at once do what they would have done one after the other."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from django.db import connection, transaction

from skyglean.sky.errors import InputError
from skyglean.webapp.datasets.models import Role
from skyglean.webapp.hunts import examples
from skyglean.webapp.hunts.models import Hunt, Label
from skyglean.webapp.teams import members
from tests import servers
from tests.samples import write_features
from tests.web.driving import answers_of, label, run_import

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(not servers.IS_WANTED_THROUGHOUT, reason="make test-cluster runs these"),
]


def overlapping(first, second):
    """Start `second` when `first` is all but committed, and commit once `second` waits for it."""

    def run_second():
        try:
            second()
        finally:
            connection.close()

    def is_waited_for():
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted")
            return cursor.fetchone()

    with ThreadPoolExecutor(1) as thread, transaction.atomic():
        first()
        later = thread.submit(run_second)
        while not (later.done() or is_waited_for()):
            time.sleep(0.01)
    later.result()


def test_a_batch_joins_while_a_label_is_being_saved(hunt, tmp_path):
    more = write_features(tmp_path / "more.csv", "xyz")
    overlapping(lambda: label(hunt, {0: 5}), lambda: run_import(more))
    assert (answers_of(hunt), len(hunt.dataset.open_store())) == ({0: "5"}, 33)


def test_a_second_click_labels_nothing_twice(hunt, owner):
    def click():
        with suppress(InputError):
            examples.add_candidates(Hunt.objects.get(), owner, ["c1", "c2"])

    overlapping(click, click)
    assert Label.objects.count() == 2


def test_two_owners_cannot_both_leave(hunt, teammate):
    hunt.dataset.memberships.update(role=Role.OWNER)
    one, other = hunt.dataset.memberships.all()
    with pytest.raises(InputError, match="needs an owner"):
        overlapping(lambda: members.set_role(one, None), lambda: members.set_role(other, None))
    assert hunt.dataset.memberships.get().user == other.user
