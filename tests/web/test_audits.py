import io
import zipfile

import numpy as np
import pytest
from astropy.table import Table
from django.urls import reverse

from skyglean.webapp.datasets.cuts import cut_mask
from skyglean.webapp.hunts import audits, labels
from skyglean.webapp.hunts.models import Label
from tests.samples import write_features
from tests.web.driving import configure, deal, label, run_import, vet, work


@pytest.fixture
def hunt(tmp_path):
    """Half are cut upstream. Every fourth candidate is a find, whether cut or not."""
    path = write_features(tmp_path / "f.csv", [f"c{number}" for number in range(400)])
    hunt = run_import(path, reject_if="drb < 0.5").hunts.get()
    configure(hunt, ranker="random", audit_share=0.5)
    return hunt


def vet_in_rounds(hunt, user, rounds):
    for _ in range(rounds):
        vet(hunt, user, lambda row: 5 * (row % 4 == 0), views=20)
        work()


def test_audits_take_their_share_blind_and_draw_on_the_archive(hunt):
    offers = deal(hunt, "tab", keep=[], want=40).offers
    drawn = [offer for offer in offers if offer.reason == Label.AUDIT]
    assert 8 <= len(drawn) <= 30
    assert not any(offer.because or offer.rank for offer in drawn)
    assert any(not offer.because for offer in offers if offer not in drawn)
    assert cut_mask(hunt.dataset)[hunt.audits.values_list("row", flat=True)].any()
    assert all(0 < audit.draw["probability"] < 1 for audit in hunt.audits.all())


def test_progress_says_when_it_cannot_tell_and_then_estimates(client, hunt, owner):
    address = reverse("progress", args=[hunt.pk])
    assert "more are needed" in client.get(address).text
    vet_in_rounds(hunt, owner, 9)
    unfound = client.get(address).context["unfound"]
    assert unfound.can_tell
    assert unfound.low / 1.5 < 100 - hunt.tally().finds < unfound.high * 1.5
    assert audits.likely_yield(hunt).high > 10


def test_audits_of_another_population_are_not_counted(hunt, owner):
    vet_in_rounds(hunt, owner, 1)
    assert audits.still_unfound(hunt)[1] > 0
    configure(hunt, restriction="where=size>0")
    assert audits.still_unfound(hunt)[1] == 0


def test_turning_audits_off_returns_the_waiting_ones_to_the_ranker(hunt):
    configure(hunt, audit_share=0)
    assert not hunt.audits.exists()
    assert all(offer.because for offer in deal(hunt, "tab", keep=[], want=200).offers)


def test_paper_bundle_tells_the_hunts_own_story(client, hunt, owner):
    vet_in_rounds(hunt, owner, 1)
    label(hunt, {0: 5})
    bundle = zipfile.ZipFile(io.BytesIO(client.get(reverse("paper", args=[hunt.pk])).getvalue()))
    tally = hunt.tally()
    assert len(Table.read(bundle.open("finds.fits"), format="fits")) == tally.finds
    assert bundle.read("finds.tex").decode().count("\nc") == tally.finds
    assert r"c0$^\dagger$" in bundle.read("finds.tex").decode()

    funnel = dict(Table.read(bundle.read("funnel.csv").decode(), format="ascii.csv").iterrows())
    assert (funnel["imported"], funnel["left after cuts"], funnel["labelled"]) == (
        400,
        200,
        tally.seen,
    )
    history = Table.read(bundle.read("labels.csv").decode(), format="ascii.csv")
    assert (history["audit_probability"][history["reason"] == "AUDIT"] > 0).all()
    methods = bundle.read("methods.txt").decode()
    assert f"labelled {tally.seen} candidates" in methods
    assert "(drb < 0.5)" in methods
    assert "“random”" in methods


def test_audit_that_was_labelled_in_bulk_does_not_count(hunt, owner):
    responses = [labels.Response(audit.row, answer="0") for audit in hunt.audits.all()]
    labels.record(hunt, owner, responses, source="labelling in bulk")
    assert audits.still_unfound(hunt)[1] == 0


def test_queue_ends_though_another_tab_holds_its_last_candidates(hunt, owner):
    left = np.flatnonzero(~cut_mask(hunt.dataset)).tolist()
    label(hunt, dict.fromkeys(left[5:], 1))
    deal(hunt, "forgotten tab", keep=left[:5], want=0)
    vet_in_rounds(hunt, owner, 2)
    assert deal(hunt, "tab", keep=[], want=5).offers == []
