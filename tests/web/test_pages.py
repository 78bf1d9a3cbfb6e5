import io

import pytest
from django.urls import reverse
from PIL import Image

from skyglean.webapp.hunts.discovery import discovery_curve
from tests.samples import write_features
from tests.web.driving import answers_of, label, run_import, settings_of, work

HUNT_PAGES = ["vet", "grid", "finds", "archive", "progress", "hunt-settings"]


@pytest.mark.parametrize(
    ("page", "advice"),
    [("finds", "No finds yet"), ("archive", "archive is empty"), ("progress", "first label")],
)
def test_empty_page_says_what_to_do(client, hunt, page, advice):
    text = client.get(reverse(page, args=[hunt.pk])).text
    assert advice in text
    assert "Start vetting" in text


def test_users_text_stays_text_on_every_page(client, tmp_path):
    markup = "<script>alert(1)</script>"
    path = write_features(tmp_path / "f.csv", [f"{markup}{number}" for number in range(3)])
    path.write_text(path.read_text().replace("colour", markup))
    hunt = run_import(path, name=markup).hunts.get()
    label(hunt, {0: 5, 1: 0})
    addresses = ["/", hunt.dataset.get_absolute_url()]
    addresses += [reverse(page, args=[hunt.pk]) for page in HUNT_PAGES]
    addresses += [reverse(page, args=[hunt.pk, 0]) for page in ("candidate", "card", "similar")]
    for address in addresses:
        response = client.get(address)
        assert "&lt;script&gt;" in response.text, address
        assert markup not in response.text, address
        assert "default-src 'self'" in response["Content-Security-Policy"]


def test_long_id_is_exact_on_its_page_and_in_the_queue(client, tmp_path):
    name = "1705871155239323231"
    hunt = run_import(write_features(tmp_path / "f.csv", [name])).hunts.get()
    assert f">{name}<" in client.get(reverse("candidate", args=[hunt.pk, 0])).text
    wish = {"tab": "0" * 32, "keep": [], "want": 1}
    reply = client.post(reverse("hand", args=[hunt.pk]), wish, content_type="application/json")
    assert reply.json()["offers"][0]["id"] == name


def test_candidate_page_has_position_columns_and_sky_links(client, stamp_hunt):
    text = client.get(reverse("candidate", args=[stamp_hunt.pk, 0])).text
    assert "00:40:00.00 -05:30:00.0" in text
    assert "legacysurvey.org/viewer?ra=10.000000&amp;dec=-5.500000" in text
    assert "colour" in text


def test_candidate_can_be_relabelled_on_its_page(client, hunt):
    label(hunt, {3: 1})
    client.post(reverse("candidate", args=[hunt.pk, 3]), {"answer": "5"})
    assert answers_of(hunt) == {3: "5"}


def test_row_past_the_end_is_not_found(client, hunt):
    assert client.get(reverse("candidate", args=[hunt.pk, 30])).status_code == 404


def test_stamp_follows_the_look_and_ignores_nonsense(client, stamp_hunt):
    def picture(**look):
        response = client.get(reverse("stamp", args=[stamp_hunt.dataset.pk, 0]), look)
        return Image.open(io.BytesIO(response.content)).tobytes()

    looks = [{}, {"stretch": "log"}, {"contrast": 3}, {"colour_map": "viridis"}]
    assert len({picture(**look) for look in looks}) == 4
    assert picture(stretch="?", contrast="1e999", band="x") == picture()


def test_curve_counts_finds_in_the_order_they_were_seen(hunt):
    for row, answer in enumerate([0, 5, 3, 4]):
        label(hunt, {row: answer})
    curve = discovery_curve(hunt, (0, 10, 0, 4))
    assert curve.points == "0.0,0.0 1.0,0.0 2.0,1.0 3.0,1.0 4.0,2.0"


def test_curve_is_drawn_with_its_axes(client, hunt):
    label(hunt, {0: 5})
    text = client.get(reverse("progress", args=[hunt.pk])).text
    assert ">candidates seen</text>" in text
    assert ">10</text>" in text


def test_hunt_changes_ranker_without_losing_labels(client, hunt):
    label(hunt, {3: 5})
    client.post(reverse("hunt-settings", args=[hunt.pk]), settings_of(hunt, ranker="neighbour"))
    work()
    assert (hunt.latest_ranking().ranker, answers_of(hunt)) == ("neighbour", {3: "5"})


def test_new_hunt_needs_its_own_question(client, hunt):
    address = reverse("new-hunt", args=[hunt.dataset.pk])
    form = {"question": hunt.question, "scheme": "real-bogus", "ranker": "gp"}
    assert "asks that already" in client.post(address, form).text
    assert "bogus" in client.post(address, {**form, "question": "Real?"}, follow=True).text


def test_deleting_asks_first_and_takes_only_its_own(client, hunt, stamp_hunt, home):
    label(hunt, {1: 5, 2: 0})
    address = reverse("delete-dataset", args=[hunt.dataset_id])
    assert "2 labels" in client.post(address, {"name": "yes"}).text
    client.post(address, {"name": "Survey"})
    assert [path.name for path in (home / "rankings").iterdir()] == [stamp_hunt.pk]
    assert list((home / "batches").iterdir()) == list(stamp_hunt.dataset.store.folders)
    assert client.get(hunt.get_absolute_url()).status_code == 404
    work()


def test_last_hunt_of_a_dataset_cannot_be_deleted(client, hunt):
    page = client.post(reverse("delete-hunt", args=[hunt.pk]), {"name": hunt.question})
    assert "only hunt" in page.text
