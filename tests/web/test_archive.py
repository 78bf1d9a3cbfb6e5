import numpy as np
import pytest
from django.urls import reverse

from skyglean.sky.errors import InputError
from skyglean.webapp.archive.contents import shelves
from skyglean.webapp.datasets.cuts import make_cut
from skyglean.webapp.datasets.models import Cut
from skyglean.webapp.hunts import labels
from skyglean.webapp.hunts.standing import rescued_rows
from skyglean.webapp.hunts.starting import start_hunt
from tests.samples import write_features
from tests.web.driving import deal, label, run_import, work


def archived(hunt):
    return [shelf.rows.tolist() for shelf in shelves(hunt)]


def queued(hunt):
    work()
    return [offer.row for offer in deal(hunt, "tab", keep=[], want=99).offers]


@pytest.fixture
def cut_hunt(tmp_path):
    """Rows 0 and 1 were rejected upstream."""
    path = write_features(tmp_path / "f.csv", "abcdef")
    return run_import(path, reject_if="DRB < 0.2").hunts.get()


def test_zero_goes_to_this_hunts_archive_only(client, hunt):
    other = start_hunt(hunt.dataset, scheme="real-bogus")
    label(hunt, {3: 0, 4: 1})
    label(other, {5: "bogus"})
    assert (archived(hunt), archived(other)) == ([[3]], [[5]])
    assert 3 in queued(other)
    assert "Restore c3" in client.get(reverse("archive", args=[hunt.pk])).text


def test_restored_candidate_comes_next_and_keeps_its_history(client, hunt):
    label(hunt, {3: 0})
    client.post(reverse("restore", args=[hunt.pk, 3]))
    assert archived(hunt) == [[]]
    assert queued(hunt)[0] == 3
    assert [str(event) for event in labels.history(hunt, 3)] == ["restore", "0"]


def test_upstream_rejects_go_straight_to_the_archive(client, cut_hunt):
    assert archived(cut_hunt) == [[], [0, 1]]
    assert sorted(queued(cut_hunt)) == [2, 3, 4, 5]
    page = client.get(reverse("candidate", args=[cut_hunt.pk, 1])).text
    assert "Cut by the upstream pipeline: DRB &lt; 0.2 (it has 0.1)" in page


def test_upstream_reject_can_be_restored_for_one_hunt(client, cut_hunt):
    other = start_hunt(cut_hunt.dataset, scheme="real-bogus")
    client.post(reverse("restore", args=[cut_hunt.pk, 1]))
    assert queued(cut_hunt)[0] == 1
    assert (archived(cut_hunt)[1], archived(other)[1]) == ([0], [0, 1])


def test_whole_cut_can_be_undone(client, cut_hunt):
    client.post(reverse("undo-cut", args=[cut_hunt.pk, cut_hunt.dataset.cuts.get().pk]))
    assert len(queued(cut_hunt)) == 6


def test_cut_of_a_further_batch_counts_rows_from_the_end_of_the_last(hunt, tmp_path):
    dataset = run_import(write_features(tmp_path / "n.csv", "xyz"), reject_if="drb = 0.1")
    assert archived(dataset.hunts.get()) == [[], [31]]


def test_condition_on_a_missing_column_names_the_columns(tmp_path):
    with pytest.raises(InputError, match=r"no such column among .*drb"):
        run_import(write_features(tmp_path / "f.csv", "abc"), reject_if="rb < 0.5")


def test_find_is_a_rescue_if_it_had_been_rejected_whatever_happens_later(client, cut_hunt, owner):
    label(cut_hunt, {2: 0, 3: 5})
    labels.restore(cut_hunt, owner, [0, 2])
    label(cut_hunt, {0: 5, 2: 5, 4: 5})
    client.post(reverse("undo-cut", args=[cut_hunt.pk, cut_hunt.dataset.cuts.get().pk]))
    make_cut(cut_hunt.dataset, owner, Cut.Kind.MODEL, "later", np.array([3]), np.zeros(1))
    assert sorted(rescued_rows(cut_hunt)) == [0, 2]
