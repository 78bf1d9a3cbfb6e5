import uuid

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from skyglean.webapp.accounts import tokens
from skyglean.webapp.accounts.models import Token
from tests.samples import brightest_object
from tests.web.driving import answers_of, label, work

NIGHT = b"id,ra,dec,size,serial\n1705871155239323231,10,20,1,1705871155239323231\nb,11,21,nan,2\n"


@pytest.fixture
def api(client, owner):
    client.logout()
    client.handler.enforce_csrf_checks = True
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {tokens.issue(owner, Token.Purpose.API)}"
    return client


def post(api, address, body=None):
    return api.post(f"/api/{address}", body or {}, content_type="application/json")


def send_night(api, **form):
    return api.post(
        "/api/batches", {"name": "Stream", "files": SimpleUploadedFile("n.csv", NIGHT), **form}
    )


def test_pipeline_posts_a_batch_and_posting_it_again_adds_nothing(api):
    for _ in range(2):
        job = send_night(api).json()
        work()
        assert api.get(f"/api/jobs/{job['id']}").json()["state"] == "done"
    (dataset,) = api.get("/api/datasets").json()
    assert dataset["candidates"] == 2

    first, second = api.get(f"/api/hunts/{dataset['hunts'][0]['id']}/candidates").json()[
        "candidates"
    ]
    assert first["id"] == first["serial"] == "1705871155239323231"
    assert second["size"] is None


@pytest.mark.parametrize(
    "options", ['{"catalogue": "/etc/hostname"}', '{"colour": 1}', '{"stamp_size": "big"}', "["]
)
def test_bad_option_is_refused(api, options):
    assert send_night(api, options=options).status_code == 400


def test_queue_label_undo_and_export(api, hunt):
    first, second = (offer["id"] for offer in post(api, f"hunts/{hunt.pk}/queue?count=2").json())
    step = {"answers": {first: "5", second: "0"}, "key": str(uuid.uuid4())}
    for _ in range(2):
        assert post(api, f"hunts/{hunt.pk}/labels", step).json() == {"key": step["key"]}
    assert hunt.actions.count() == 1
    assert f'\n"{first}"' in api.get(f"/api/hunts/{hunt.pk}/export").getvalue().decode()
    post(api, f"hunts/{hunt.pk}/labels/{step['key']}/undo")
    assert not answers_of(hunt)


def test_unknown_id_stores_nothing(api, hunt):
    reply = post(api, f"hunts/{hunt.pk}/labels", {"answers": {"c1": "5", "nobody": "5"}})
    assert (reply.status_code, answers_of(hunt)) == (400, {})
    assert "nobody" in reply.json()["detail"]


def test_search_pages_through_a_sorted_filter(api, hunt):
    query = {"where": "drb > 0.85", "sort": "-ra_deg", "offset": 1, "limit": 1}
    reply = api.get(f"/api/hunts/{hunt.pk}/candidates", query).json()
    assert (reply["count"], [each["id"] for each in reply["candidates"]]) == (3, ["c19"])


def test_rescue_confirm_and_ades(api, import_survey, survey_files):
    ids = [night["candidate"] for night in brightest_object(survey_files)]
    hunt = import_survey()
    label(hunt, {int(hunt.dataset.store.rows_of(ids)[2]): "bogus"})
    post(api, f"hunts/{hunt.pk}/rescue", {"ids": ids[:2]})
    work()
    assert api.get(f"/api/hunts/{hunt.pk}/tracks").json()[0]["matches"][0]["id"] == ids[2]
    assert post(api, f"hunts/{hunt.pk}/tracks/1/confirm?id={ids[2]}").status_code == 202
    assert api.get(f"/api/hunts/{hunt.pk}/tracks.psv").text.count("SG00001") == 3


def test_openapi_page_needs_no_other_host(client):
    assert "/api/batches" in client.get("/api/openapi.json").json()["paths"]
    assert "https://" not in client.get("/api/docs").text


def test_key_that_was_used_for_other_labels_is_refused(api, hunt):
    key = str(uuid.uuid4())
    replies = [
        post(api, f"hunts/{hunt.pk}/labels", {"answers": {name: "5"}, "key": key})
        for name in ("c1", "c2")
    ]
    assert [reply.status_code for reply in replies] == [200, 400]


def test_scripts_label_keeps_why_it_was_offered(api, hunt):
    (offer,) = post(api, f"hunts/{hunt.pk}/queue?count=1").json()
    post(api, f"hunts/{hunt.pk}/labels", {"answers": {offer["id"]: "5"}})
    stored = hunt.verdicts.get().label
    assert (stored.ranking_number, bool(stored.reason)) == (1, True)
