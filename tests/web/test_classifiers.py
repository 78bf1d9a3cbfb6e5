import os

import numpy as np
import pyarrow as pa
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from typer.testing import CliRunner

from skyglean import cli
from skyglean.ml.realbogus.recipe import Truth
from skyglean.sky.errors import InputError
from skyglean.sky.store.files import write_arrow
from skyglean.webapp.archive.contents import shelves
from skyglean.webapp.classifiers import cutting, losses, orders
from skyglean.webapp.classifiers.implants import import_implants
from skyglean.webapp.classifiers.orders import TrainingOrder
from skyglean.webapp.datasets.implants import WITHHELD, draws, implant_mask, implants_of
from skyglean.webapp.datasets.integrity import damaged_files
from skyglean.webapp.hunts.standing import accepted_rows
from skyglean.webapp.hunts.starting import start_hunt
from skyglean.webapp.jobs.models import Job, Lane
from skyglean.workers import classifying
from skyglean.workers.housekeeping import clear_abandoned
from tests.web.driving import deal, label, settings_of, work

QUICK = {"steps": 10, "examples": 100, "networks": 1}


@pytest.fixture
def hunt(import_survey, survey_files):
    hunt = import_survey()
    import_implants(hunt.dataset, survey_files.implants)
    work()
    return hunt


def trained(hunt, owner, **order):
    TrainingOrder(recipe=QUICK, **order).submit(hunt, owner, Lane.BATCH)
    work()
    return hunt.classifiers.last()


def scoring(classifier, probability):
    """Stand in for a well-trained model's scores, which ten steps cannot give."""
    table = {"probability": probability, "disagreement": np.zeros(len(probability))}
    write_arrow(pa.table(table), classifier.scores_path)
    return classifier.hunt.classifiers.get(pk=classifier.pk)


def queued(hunt):
    work()
    hunt.refresh_from_db()
    return [offer.row for offer in deal(hunt, "tab", keep=[], want=5000).offers]


def implant_rows(hunt):
    return np.flatnonzero(implant_mask(hunt.dataset)).tolist()


def test_implants_are_matched_and_the_missed_ones_counted(hunt, survey_files):
    implants = implants_of(hunt.dataset)
    assert len(implants) == len(survey_files.implants.read_text().splitlines()) - 1
    found = implants["row"].to_numpy() >= 0
    assert found[implants["mag"].to_numpy() < 24].all()
    assert not found.all()


def test_implants_of_a_night_still_to_come_are_matched_when_it_does(import_survey, survey_files):
    hunt = import_survey(slice(2))
    assert "more are of nights" in import_implants(hunt.dataset, survey_files.implants)
    before, after = implants_of(hunt.dataset), implants_of(import_survey(slice(2, 3)).dataset)
    assert len(before) < len(after) == len(survey_files.implants.read_text().splitlines()) - 1
    assert after["row"].to_numpy().max() > before["row"].to_numpy().max()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("200,-40,22,1", "none of its 1 implants"),
        ("200,-40,22,1\n,,23,1", "row 2: 1 implants have no position"),
        ("200,-40,22,(1.5)", "must hold numbers"),
    ],
)
def test_list_that_cannot_be_matched_is_refused(client, hunt, rows, cause):
    file = SimpleUploadedFile("far.csv", f"ra,dec,mag,rate_ra_arcsec_per_hour\n{rows}\n".encode())
    form = {"file": file, "radius_arcsec": 1}
    page = client.post(reverse("upload-implants", args=[hunt.pk]), form, follow=True)
    assert cause in page.text
    assert hunt.dataset.implant_lists.count() == 1


def test_implants_reach_the_queue_only_when_mixed_in_and_then_blind(client, hunt):
    implants = set(implant_rows(hunt))
    assert not implants & set(queued(hunt))
    form = settings_of(hunt, implant_share=0.25)
    client.post(reverse("hunt-settings", args=[hunt.pk]), form)
    mixed = [row for row in queued(hunt)[:80] if row in implants]
    assert 6 <= len(mixed) <= 36
    for page in ("card", "candidate"):
        assert "implant" not in client.get(reverse(page, args=[hunt.pk, mixed[0]])).text


def test_implant_is_never_a_find(client, import_survey, survey_files, hunt):
    late = import_survey(name="Labelled first")
    for each in (hunt, late):
        label(each, {implant_rows(hunt)[0]: "real"})
    import_implants(late.dataset, survey_files.implants)
    for each in (hunt, late):
        assert each.tally().finds == 0
        export = client.get(reverse("export", args=[each.pk]), {"select": "finds"})
        assert len(export.getvalue().splitlines()) == 1


def test_training_sees_labels_and_implants_but_never_the_withheld_ones(
    hunt, owner, import_survey, monkeypatch
):
    given = {}

    def spy(stamps, truth, **options):
        given.update(options, truth=truth)
        return train(stamps, truth, **options)

    train = classifying.train
    monkeypatch.setattr(classifying, "train", spy)
    negatives = import_survey(slice(1), name="Reversed").dataset
    label(hunt, dict(zip(queued(hunt)[:3], ["real", "bogus", "unsure"], strict=True)))
    classifier = trained(hunt, owner, features=["snr"], negatives=negatives.pk)

    withheld = np.sum(draws(hunt.dataset) < WITHHELD)
    assert 0 < withheld == len(implant_rows(hunt)) - classifier.implants
    assert len(given["truth"]) == len(hunt.dataset.store) + len(negatives.store) - withheld
    assert np.sum(given["truth"] == Truth.REAL) == classifier.implants + 1
    assert np.sum(given["truth"] == Truth.BOGUS) == len(negatives.store) + 1
    assert list(given["features"]) == ["snr"]


def test_cut_rejects_accepts_and_leaves_the_middle_until_it_is_undone(client, hunt, owner):
    size, other = len(hunt.dataset.store), start_hunt(hunt.dataset, scheme="interest")
    everything = queued(hunt)
    sure, middling, found, *rest = everything
    label(hunt, {found: "real"})
    probability = np.full(size, 0.001)
    probability[[sure, middling, *implant_rows(hunt)]] = 0.99
    probability[middling] = 0.5
    scoring(trained(hunt, owner), probability)

    thresholds = {"reject_below": 0.1, "accept_from": 0.9}
    preview = client.get(reverse("effects", args=[hunt.pk, 1]), thresholds).context["preview"]
    assert (preview.accepted, preview.for_review, preview.rejected) == (1, 1, len(rest))
    assert not hunt.dataset.cuts.exists()

    for _ in range(2):
        client.post(reverse("apply", args=[hunt.pk, 1]), thresholds)
    _, shelf = shelves(hunt)
    assert sorted(shelf.rows) == sorted(rest)
    assert (queued(hunt), list(accepted_rows(hunt))) == ([middling], [sure])
    assert sorted(queued(other)) == sorted([sure, middling, found])
    page = client.get(reverse("candidate", args=[hunt.pk, rest[0]])).text
    assert "model 1 of “Real or bogus”, score below 0.1 (it has 0.001)" in page

    client.post(reverse("undo-cut", args=[hunt.pk, shelf.cut.pk]))
    assert len(queued(hunt)) == len(everything) - 1


def test_model_scores_a_later_batch_alike(client, import_survey, owner):
    hunt = import_survey(slice(1))
    before = trained(hunt, owner).scores.probability
    import_survey(slice(1), id_prefix="again-")
    assert "came after this model" in client.get(reverse("classifiers", args=[hunt.pk])).text
    client.post(reverse("score", args=[hunt.pk, 1]))
    work()
    np.testing.assert_allclose(
        hunt.classifiers.get().scores.probability, [*before, *before], atol=1e-6
    )


def test_model_is_retrained_as_labels_arrive(hunt, owner):
    trained(hunt, owner)
    rows = queued(hunt)[: orders.LEAST_NEW_LABELS]
    for some, versions in ((rows[1:], 1), (rows[:1], 2)):
        label(hunt, dict.fromkeys(some, "bogus"))
        work()
        assert hunt.classifiers.count() == versions
    assert hunt.classifiers.last().bogus_labels == len(rows)
    assert cutting.usual_model(hunt).number == 1
    cutting.apply(hunt.classifiers.last(), cutting.choose(hunt.classifiers.last()), owner)
    assert cutting.usual_model(hunt).number == 2


def test_alarm_fires_for_a_model_that_loses_bright_real_sources(client, hunt, owner):
    snr, is_implant = hunt.dataset.store.numbers("snr"), implant_mask(hunt.dataset)
    classifier = trained(hunt, owner)
    label(hunt, dict.fromkeys(np.flatnonzero((snr > 10) & ~is_implant)[:40].tolist(), "real"))
    address = reverse("effects", args=[hunt.pk, 1])
    for probability, fires in ((0.01 + 0.8 * is_implant, True), (np.full(len(snr), 0.8), False)):
        scoring(classifier, probability)
        assert ("unlike implants" in client.get(address, {"reject_below": 0.1}).text) is fires
        CliRunner().invoke(cli.app, ["cut", "Survey", "--reject-below", "0.1"])
        assert hunt.dataset.cuts.exists() is not fires


def test_retraining_that_can_no_longer_be_done_fails_for_its_owner_to_see(hunt, owner):
    classifier = trained(hunt, owner)
    hunt.classifiers.update(order=classifier.order | {"negatives": "deleted"})
    label(hunt, dict.fromkeys(queued(hunt)[: orders.LEAST_NEW_LABELS], "bogus"))
    with pytest.raises(InputError, match="another of your datasets"):
        work()
    assert Job.objects.get(state=Job.State.FAILED).user == owner


def test_list_of_the_same_name_replaces_only_an_edition_of_itself(
    import_survey, survey_files, tmp_path, home
):
    dataset, path = import_survey().dataset, tmp_path / "implants.csv"
    header, *lines = survey_files.implants.read_text().splitlines()
    for some, total in ((lines[:20], 20), (lines[20:40], 40), (lines[2:20], 38)):
        path.write_text("\n".join([header, *some]))
        import_implants(dataset, path)
        assert len(implants_of(dataset)) == total

    for each in home.glob("implants/*"):
        os.utime(each, (0, 0))
    clear_abandoned()
    assert (len(list(home.glob("implants/*"))), damaged_files(dataset)) == (4, [])


def test_completeness_follows_implants_through_search_model_and_people(
    client, hunt, owner, monkeypatch
):
    monkeypatch.setattr(losses, "RESAMPLES", 5)
    size = len(hunt.dataset.store)
    cutting.apply(
        scoring(trained(hunt, owner), np.full(size, 0.6)),
        cutting.choose(hunt.classifiers.get()),
        owner,
    )
    label(hunt, dict.fromkeys(implant_rows(hunt), "bogus"))

    search, model, people = losses.stages(hunt)
    implants = implants_of(hunt.dataset)
    found, withheld = implants["row"].to_numpy() >= 0, implants["draw"].to_numpy() < WITHHELD
    assert (search.entered, search.passed) == (len(implants), found.sum())
    assert model.entered == model.passed == people.entered == np.sum(found & withheld)
    assert people.passed == 0
    assert "People" in client.get(reverse("completeness", args=[hunt.pk])).text


def test_unknown_column_is_refused_before_training(hunt, owner):
    with pytest.raises(InputError, match="called sharpness"):
        trained(hunt, owner, features=["sharpness"])
