import pytest
from django.urls import reverse
from sklearn.metrics import cohen_kappa_score

from skyglean.sky.errors import InputError
from skyglean.sky.formats import ReadOptions
from skyglean.webapp.hunts import labels, rankings
from skyglean.webapp.hunts.earlier_labels import import_labels
from skyglean.webapp.hunts.starting import start_hunt
from skyglean.webapp.teams.agreement import agreement, contributions
from tests.web.driving import answers_of, configure, deal, label, vet


def test_without_overlap_nobody_sees_what_another_has(hunt, owner, teammate):
    first = vet(hunt, owner, lambda row: 1, views=10)
    assert not set(first) & set(vet(hunt, teammate, lambda row: 1))


def test_overlap_is_blind_goes_to_somebody_else_and_stops_at_two(hunt, owner, teammate, outsider):
    configure(hunt, overlap_share=1.0)
    first = vet(hunt, owner, lambda row: 5)
    assert sorted(first) == list(range(30))
    assert not any(offer.because for offer in deal(hunt, "tab", teammate, keep=[], want=30).offers)
    assert sorted(vet(hunt, teammate, lambda row: 4)) == list(range(30))
    assert not vet(hunt, outsider, lambda row: 1)


def test_share_of_overlap_is_kept(hunt, owner, teammate):
    configure(hunt, overlap_share=0.5)
    vet(hunt, owner, lambda row: 1)
    assert 4 <= len(vet(hunt, teammate, lambda row: 1)) <= 26


def test_agreement_is_cohens_kappa(hunt, owner, teammate):
    configure(hunt, overlap_share=1.0)
    vet(hunt, owner, lambda row: 5 * (row < 10))
    vet(hunt, teammate, lambda row: 4 * (3 <= row < 15))
    expected = cohen_kappa_score(
        [row < 10 for row in range(30)], [3 <= row < 15 for row in range(30)]
    )
    measured = agreement(hunt)
    assert (measured.pairs, measured.agreed, measured.kappa) == (30, 22, pytest.approx(expected))
    assert sorted(contributions(hunt)) == sorted([(owner.username, 30, 10), ("teammate", 30, 12)])


def test_disagreement_keeps_the_find_until_it_is_settled(client, hunt, owner, teammate):
    label(hunt, {1: 5, 2: 4}, teammate)
    label(hunt, {1: 0, 2: 5}, owner)
    assert answers_of(hunt) == {1: "5", 2: "5"}
    assert "Settle 1 disagreement" in client.get(reverse("progress", args=[hunt.pk])).text
    (offer,) = deal(hunt, "tab", lineup="disputes", keep=[], want=9).offers
    assert offer.because == f"teammate said 5, {owner} said 0"

    assert vet(hunt, owner, lambda row: 2, lineup="disputes") == [1]
    assert answers_of(hunt)[1] == "2"
    assert [str(event) for event in labels.history(hunt, 1)] == ["2", "0", "5"]


def test_hunt_learns_one_persons_taste_if_asked(hunt, owner, teammate):
    label(hunt, {1: 5, 2: 4}, owner)
    label(hunt, {1: 0}, teammate)
    configure(hunt, taste=teammate)
    learned = rankings.snapshot(hunt.pk)[1].labels
    assert (list(learned.rows), list(learned.scores)) == ([1], [0])


def test_named_classes_have_keys_and_disagree_by_name(client, hunt, owner, teammate):
    form = {
        "question": "Kind",
        "scheme": "classes",
        "wanted": "ring, lens",
        "others": "disc",
        "ranker": "gp",
    }
    client.post(reverse("new-hunt", args=[hunt.dataset_id]), form)
    classes = hunt.dataset.hunts.get(question="Kind")
    assert [(a.key, a.name, a.is_find) for a in classes.answers] == [
        ("0", "reject", False),
        ("1", "disc", False),
        ("2", "ring", True),
        ("3", "lens", True),
    ]
    label(classes, {0: "ring"}, owner)
    label(classes, {0: "lens"}, teammate)
    assert classes.verdicts.get().is_disputed


def test_imported_classes_go_by_majority_and_not_by_score(hunt, owner, tmp_path):
    classes = start_hunt(hunt.dataset, scheme="classes", wanted=["ring", "lens"])
    (tmp_path / "votes.csv").write_text("id,label,user\nc1,Lens,a\nc1,ring,b\nc1,lens,c\n")
    import_labels(classes, owner, tmp_path / "votes.csv", ReadOptions())
    assert answers_of(classes) == {1: "lens"}


def test_notes_and_tags_are_kept_filtered_on_and_exported(client, hunt, owner):
    configure(hunt, tags=["follow up", "odd"])
    address = reverse("comments", args=[hunt.pk, 3])
    for form in ({"tag": "follow up"}, {"tag": "odd"}, {"tag": "odd"}, {"note": "<b>=2+2</b>"}):
        page = client.post(address, form)
    assert "&lt;b&gt;=2+2" in page.text
    assert "took off the tag odd" in client.get(reverse("candidate", args=[hunt.pk, 3])).text
    export = client.get(
        reverse("export", args=[hunt.pk]),
        {"select": "query", "where": "tag = Follow Up and tag != none"},
    )
    _, line = export.getvalue().decode().splitlines()
    assert f'"follow up","{owner}: <b>=2+2</b>"' in line


def test_blind_view_hides_other_peoples_notes(client, hunt, teammate):
    hunt.comments.create(row=3, user=teammate, kind="note", text="surely a lens")
    address = reverse("comments", args=[hunt.pk, 3])
    assert "surely a lens" in client.get(address).text
    assert "surely a lens" not in client.get(address, {"own": 1}).text


def test_answer_on_a_candidates_page_overrules_the_earlier_ones(client, hunt, teammate):
    label(hunt, {1: 3}, teammate)
    client.post(reverse("candidate", args=[hunt.pk, 1]), {"answer": "0"})
    assert answers_of(hunt) == {1: "0"}


def test_owner_can_undo_somebody_elses_bulk_but_not_the_reverse(hunt, owner, teammate):
    theirs, mine = (
        labels.record(hunt, user, [labels.Response(row, answer="0")], source="bulk")
        for row, user in enumerate([teammate, owner])
    )
    labels.undo(hunt, owner, theirs.key)
    with pytest.raises(InputError):
        labels.undo(hunt, teammate, mine.key)
    assert answers_of(hunt) == {1: "0"}
