import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from skyglean.sky.astrometry.reading import read_known
from skyglean.sky.errors import InputError
from skyglean.webapp.hunts import labels
from skyglean.webapp.hunts.discovery import discovery_curve
from skyglean.webapp.hunts.standing import rescued_rows
from skyglean.webapp.hunts.starting import start_hunt
from skyglean.webapp.rescue import tracks
from skyglean.webapp.rescue.results import chance_among
from tests.samples import brightest_object
from tests.web.driving import answers_of, label, work


@pytest.fixture
def nights(survey_files):
    return brightest_object(survey_files)


@pytest.fixture
def ids(nights):
    return [night["candidate"] for night in nights]


@pytest.fixture
def hunt(import_survey, ids):
    """The object was accepted on two nights, and a tired person rejected the third."""
    hunt = import_survey(reject_if="snr < 8")
    label(
        hunt,
        dict(zip(hunt.dataset.store.rows_of(ids).tolist(), ["real", "real", "bogus"], strict=True)),
    )
    return hunt


def search(client, hunt, **form):
    response = client.post(reverse("start-search", args=[hunt.pk]), form, follow=True)
    work()
    return response


def change(client, track, **form):
    response = client.post(
        reverse("change-track", args=[track.hunt_id, track.number]), form, follow=True
    )
    work()
    return response


@pytest.fixture
def rescued(client, hunt, ids):
    search(client, hunt, picked=ids[:2])
    track = hunt.tracks.get()
    change(client, track, confirm="{dataset}:{row}".format(**track.matches[0]))
    return hunt.tracks.get().detections.get(evidence__isnull=False)


def test_rescue_everything_links_two_nights_and_finds_the_third(client, hunt, ids, owner):
    search(client, hunt, everything="")
    track = hunt.tracks.get()
    assert track.matches[0]["id"] == ids[2]
    assert track.best_chance < 0.01
    page = client.get(track.get_absolute_url()).text
    assert f"Rejected by {owner} in “Real or bogus”" in page
    assert "<polygon" in page


def test_three_accepted_nights_make_one_track_however_often_linking_runs(client, hunt, ids):
    label(hunt, {int(hunt.dataset.store.rows_of(ids)[2]): "real"})
    for _ in range(2):
        search(client, hunt, everything="")
    assert sorted(map(str, hunt.tracks.get().detections.all())) == sorted(ids)


def test_rescue_keeps_the_rejection_and_becomes_a_label(hunt, rescued):
    assert [str(event) for event in labels.history(hunt, rescued.row)] == ["real", "bogus"]
    assert rescued.evidence["chance"] < 0.01
    assert rescued.evidence["rejections"]
    assert len(rescued.track.result["residuals_arcsec"]) == 3


def test_rescue_is_measured_on_its_stamp(rescued, nights):
    true, values = (
        {k: float(v) for k, v in nights[2].items() if k[:3] in ("ra_", "dec", "mjd", "rat", "mag")},
        rescued.values,
    )
    hours = 24 * (values["mjd_utc"] - true["mjd_utc"])
    east = 3600 * (values["ra_deg"] - true["ra_deg"]) * np.cos(np.radians(true["dec_deg"]))
    north = 3600 * (values["dec_deg"] - true["dec_deg"])
    miss = np.hypot(
        east - hours * true["rate_ra_arcsec_per_hour"],
        north - hours * true["rate_dec_arcsec_per_hour"],
    )
    assert miss < 2 * values["position_error_arcsec"] < 0.15
    assert values["mag"] == pytest.approx(true["mag"], abs=0.1 + 2 * values["mag_error"])


def test_rescue_is_marked_in_lists_curves_and_exports(client, hunt, rescued, ids, tmp_path):
    assert client.get(reverse("finds", args=[hunt.pk])).text.count(">rescued<") == 1
    assert len(discovery_curve(hunt, (0, 1, 0, 1)).rescues) == 1
    address = reverse("export", args=[hunt.pk])
    table = client.get(address, {"select": "finds"}).getvalue().decode()
    assert "outside_selection_function" in table.splitlines()[0]
    assert (
        f"{ids[2]} (rescued)"
        in client.get(address, {"select": "finds", "format": "regions"}).getvalue().decode()
    )
    for kind in ("psv", "obs80"):
        text = client.get(reverse("report", args=[hunt.pk]), {"format": kind}).text
        assert "selection function" in text
        (tmp_path / kind).write_text(text)
        assert len(read_known(tmp_path / kind)["SG00001"]) == 3


def test_rescue_can_be_taken_back_and_only_then_its_track_deleted(client, hunt, rescued):
    assert "holds the evidence" in change(client, rescued.track, delete="").text
    change(client, rescued.track, take_back=rescued.pk)
    assert (answers_of(hunt)[rescued.row], rescued_rows(hunt)) == ("bogus", [])
    change(client, rescued.track, delete="")
    assert not hunt.tracks.exists()


def test_confirming_twice_adds_nothing(client, hunt, rescued):
    page = change(client, rescued.track, confirm=f"{hunt.dataset_id}:{rescued.row}")
    assert "no longer a match" in page.text
    assert rescued.track.detections.count() == 3


def test_known_detections_come_from_a_file_and_rejects_from_another_dataset(
    client, import_survey, nights
):
    hunt = import_survey(slice(2))
    other = import_survey(slice(2, 3), name="Third night", reject_if="snr > 0")
    columns = [
        "mjd_utc",
        "ra_deg",
        "dec_deg",
        "rate_ra_arcsec_per_hour",
        "rate_dec_arcsec_per_hour",
    ]
    lines = [
        [*columns, "obscode"],
        *([night[c] for c in columns] + ["568"] for night in nights[:2]),
    ]
    file = SimpleUploadedFile("mine.csv", "\n".join(map(",".join, lines)).encode())
    search(client, hunt, from_file="", file=file, others=[other.dataset_id])

    track = hunt.tracks.get(name="mine")
    assert track.matches[0]["id"] == nights[2]["candidate"]
    change(client, track, confirm="{dataset}:{row}".format(**track.matches[0]))
    assert list(answers_of(other).values()) == ["real"]


def test_another_hunts_rejects_are_searched_too(client, import_survey, ids):
    hunt = import_survey()
    rings = start_hunt(hunt.dataset, scheme="interest", question="Rings?")
    label(rings, {int(hunt.dataset.store.rows_of(ids)[2]): 0})
    search(client, hunt, ids=", ".join(ids[:2]))
    assert "Rings?" in hunt.tracks.get().matches[0]["rejections"][0]


def test_candidates_that_fit_no_orbit_are_refused(client, hunt, ids):
    stranger = hunt.dataset.store.ids([int(hunt.dataset.store.rows_of(ids)[0]) + 40])
    assert "No bound orbit" in search(client, hunt, picked=[ids[0], *stranger]).text
    assert not hunt.tracks.exists()


def test_pages_say_what_rescue_would_need(client, import_survey):
    hunt = import_survey(slice(1), reading={})
    for address in (reverse("tracks", args=[hunt.pk]), reverse("card", args=[hunt.pk, 0])):
        assert "--obscode" in client.get(address).text


def test_chance_allows_for_the_number_of_objects():
    assert chance_among(100, 0.001) == pytest.approx(1 - 0.999**100)
    assert chance_among(3, 1.0) == 1


def test_object_that_two_jobs_linked_gets_one_track(hunt, ids):
    rows = hunt.dataset.store.rows_of(ids[:2]).tolist()
    for _ in range(2):
        tracks.add_tracks(hunt, [("", tracks.candidate_detections(hunt.dataset, rows))])
    assert hunt.tracks.count() == 1


def test_file_may_be_given_again_but_a_changed_one_is_not_passed_over(hunt, tmp_path):
    path, text = tmp_path / "A.csv", "mjd,ra,dec,obscode\n60600.4,23,9.6,568\n60602.4,{},9.6,568"
    path.write_text(text.format(22.96))
    assert tracks.from_file(hunt, path) == tracks.from_file(hunt, path) == [hunt.tracks.get()]
    path.write_text(text.format(22.97))
    with pytest.raises(InputError, match="A has a track already"):
        tracks.from_file(hunt, path)


def test_report_names_the_star_catalogue(client, hunt, ids):
    tracks.from_candidates(hunt, ids[:2])
    asked = {"format": "psv", "star_catalogue": "Gaia3"}
    assert client.get(reverse("report", args=[hunt.pk]), asked).text.count("|Gaia3") == 2
