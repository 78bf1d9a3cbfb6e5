import uuid

import pytest
from django.urls import reverse

from skyglean.webapp.archive.contents import shelves
from skyglean.webapp.hunts.standing import rescued_rows
from tests.samples import brightest_object
from tests.web.driving import label, run_import

TABLE = """id,ra,dec,mjd,snr,drb
a,359.9999,10,60000.1,5,0.1
b,0.0002,10,60001.1,50,0.2
c,0.0002,10.01,60002.1,7,0.3
d,20,10,60003.1,49,0.9
e,30,10,60004.1,8,0.8
"""


@pytest.fixture
def hunt(tmp_path):
    (tmp_path / "table.csv").write_text(TABLE)
    hunt = run_import(tmp_path / "table.csv", reject_if="drb < 0.5").hunts.get()
    label(hunt, {4: 0})
    return hunt


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ({}, "eabc"),
        ({"shelf": "people"}, "e"),
        ({"ra": 0, "dec": 10, "radius": 1}, "ab"),
        ({"mjd_utc_from": 60001, "mjd_utc_to": 60003}, "bc"),
        ({"snr_from": 7.5}, "eb"),
        ({"score_to": 0.2}, "ab"),
        ({"like": "d", "score_from": 0}, "bca"),
    ],
)
def test_search_and_its_export_agree(client, hunt, query, ids):
    found = client.get(reverse("archive", args=[hunt.pk]), query).context["found"]
    assert "".join(hunt.dataset.store.ids(found.rows)) == ids
    export = client.get(reverse("export", args=[hunt.pk]), {"select": "search", **query})
    assert "".join(line[1] for line in export.getvalue().decode().splitlines()[1:]) == ids


@pytest.mark.parametrize(
    ("query", "cause"), [({"ra": 0}, "needs RA, Dec and a radius"), ({"like": "z"}, "No candidate")]
)
def test_unclear_search_says_why_and_finds_nothing(client, hunt, query, cause):
    page = client.get(reverse("archive", args=[hunt.pk]), query)
    assert cause in page.text
    assert not len(page.context["found"].rows)


def test_second_look_offers_bright_point_sources_first_and_each_once(
    client, import_survey, survey_files
):
    hunt = import_survey(slice(1), reject_if="snr > 0")

    def post(name, **body):
        return client.post(
            reverse(name, args=[hunt.pk]), body, content_type="application/json"
        ).json()

    def offers():
        return post("hand", tab="0" * 32, keep=[], want=12, lineup="second-look")["offers"]

    first = offers()
    assert brightest_object(survey_files)[0]["candidate"] in [offer["id"] for offer in first]
    said = [{"answer": "real"}, {"answer": "bogus"}, {"kind": "skip"}]
    post("step", key=str(uuid.uuid4()), labels=[o | s for o, s in zip(first, said, strict=False)])

    assert offers()[0]["row"] == first[3]["row"]
    assert rescued_rows(hunt) == [first[0]["row"]]
    assert first[2]["row"] in shelves(hunt)[1].rows
