import numpy as np
from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from skyglean.ml.rankers.base import Ranking, Reason
from skyglean.webapp.hunts import labels, rankings
from skyglean.webapp.hunts.columns import Columns
from skyglean.webapp.hunts.models import Label
from skyglean.webapp.jobs.models import Job
from skyglean.webapp.vetting import queue
from tests.web.driving import configure, deal, label, work


def offered(hunt, tab="a", keep=(), want=30):
    return [offer.row for offer in deal(hunt, tab, keep=keep, want=want).offers]


def shuffle_ranking(hunt, seed):
    rankings.request_ranking(hunt)
    hunt, basis = rankings.snapshot(hunt.pk)
    leaders = np.random.default_rng(seed).permutation(np.flatnonzero(basis.available))
    rankings.publish(hunt, basis, Ranking(leaders, [Reason.RANDOM] * len(leaders), np.zeros(30)))


def test_queue_follows_the_newest_ranking(hunt):
    shuffle_ranking(hunt, 1)
    assert offered(hunt) == hunt.latest_ranking().leaders["row"].to_pylist()


def test_labelled_candidate_is_not_offered_before_the_next_ranking(hunt):
    first = offered(hunt)[0]
    label(hunt, {first: 3})
    assert first not in offered(hunt)


def test_new_ranking_leaves_the_candidate_on_screen(hunt):
    on_screen = offered(hunt)[0]
    shuffle_ranking(hunt, 1)
    hand = deal(hunt, "a", keep=[on_screen], want=29)
    assert hand.kept == [on_screen]
    assert on_screen not in [offer.row for offer in hand.offers]


def test_two_tabs_get_different_candidates(hunt):
    first = offered(hunt, "a", want=5)
    assert not set(first) & set(offered(hunt, "b", want=5))
    assert deal(hunt, "b", keep=first[:1], want=0).kept == []


def test_candidates_of_a_vanished_tab_come_back(hunt):
    held = offered(hunt, "a", want=5)
    hunt.holds.update(renewed_at=timezone.now() - queue.LEASE)
    assert offered(hunt, "b", want=5) == held


def test_skipped_candidate_waits_until_it_is_asked_for(client, hunt, owner):
    labels.record(hunt, owner, [labels.Response(7, Label.Kind.SKIP)])
    work()
    assert 7 not in offered(hunt)
    client.post(reverse("return-skipped", args=[hunt.pk]))
    assert offered(hunt)[0] == 7


def test_waiting_reranks_collapse_to_one_that_sees_every_label(hunt):
    steps = [label(hunt, {row: row % 6}) for row in range(12)]
    assert Job.objects.filter(state=Job.State.WAITING).count() == 1
    work()
    ranking = hunt.latest_ranking()
    assert (ranking.number, ranking.last_action) == (2, steps[-1])
    assert sorted(ranking.leaders["row"].to_pylist()) == list(range(12, 30))


def test_slow_old_ranking_does_not_replace_a_newer_one(hunt):
    rankings.request_ranking(hunt)
    _, old = rankings.snapshot(hunt.pk)
    shuffle_ranking(hunt, 1)
    newest = hunt.latest_ranking()
    rankings.publish(hunt, old, Ranking(np.array([0]), [Reason.RANDOM], np.zeros(30)))
    assert hunt.latest_ranking() == newest


def test_only_the_newest_rankings_keep_their_files(hunt, home):
    for seed in range(6):
        shuffle_ranking(hunt, seed)
    assert len(list((home / "rankings" / hunt.pk).iterdir())) == 2 * rankings.KEPT_ON_DISK


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(moves=st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from("lllurc")), max_size=30))
def test_every_candidate_is_answered_exactly_once(hunt, owner, moves):
    """Two tabs label, undo and close in any order, while rankings and audits change."""
    with transaction.atomic():
        configure(hunt, audit_share=0.1)
        shuffle_ranking(hunt, 0)
        screens, steps = {"a": [], "b": []}, []
        for seed, (tab, move) in enumerate([*moves, ("b", "c"), ("a", "r"), *[("a", "l")] * 30]):
            hand = deal(hunt, tab, keep=screens[tab], want=3)
            screens[tab] = hand.kept or [offer.row for offer in hand.offers[:1]]
            if move == "l" and screens[tab]:
                row = screens[tab].pop()
                steps.append((row, label(hunt, {row: 1}).key))
            elif move == "u" and steps:
                labels.undo(hunt, owner, steps.pop()[1])
            elif move == "r":
                shuffle_ranking(hunt, seed)
            elif move == "c":
                screens[tab] = deal(hunt, tab, keep=[], want=0).kept
        assert sorted(row for row, _ in steps) == list(range(30))
        transaction.set_rollback(True)


def test_a_row_that_was_screened_out_has_no_predicted_label(hunt):
    rankings.request_ranking(hunt)
    hunt, basis = rankings.snapshot(hunt.pk)
    predicted = np.where(np.arange(30) == 0, 4.0, np.nan)
    result = Ranking(np.array([0]), [Reason.LIKE_FINDS], np.zeros(30), predicted, predicted / 8)
    rankings.publish(hunt, basis, result)
    assert [rankings.prediction(hunt.latest_ranking(), row) for row in (0, 1)] == ["4.0 ± 0.5", ""]
    assert Columns(hunt)["predicted"].to_pylist()[:2] == [4.0, None]


def test_offers_that_a_new_ranking_displaces_stay_held_for_one_more_exchange(hunt):
    configure(hunt, audit_share=0)
    shuffle_ranking(hunt, 1)
    before = set(offered(hunt, "a", want=5))
    shuffle_ranking(hunt, 2)
    displaced = before - set(offered(hunt, "a", want=5))
    assert displaced
    assert not displaced & set(offered(hunt, "b"))
    offered(hunt, "a", want=5)
    assert displaced <= set(offered(hunt, "b"))
