import io
import os
import pkgutil
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from skyglean.sky.errors import InputError
from skyglean.sky.formats import apart
from skyglean.webapp.datasets.models import Dataset
from tests.web.driving import work

TABLE = b"id,ra,dec,size\na,10,20,1\nb,11,21,2\n"


@pytest.fixture
def urls(client):
    return client.post(reverse("upload")).json()


def send(client, urls, name, content, offset=0):
    piece = SimpleUploadedFile("blob", content)
    return client.post(urls["pieces"], {"name": name, "offset": offset, "piece": piece})


def test_file_sent_in_pieces_is_previewed_then_imported(client, urls, home):
    send(client, urls, "input/night.csv", TABLE[:20])
    send(client, urls, "input/night.csv", TABLE[20:], offset=20)
    assert client.get(urls["preview"]).context["preview"].rows == 2
    assert not Dataset.objects.exists()

    job_page = client.post(urls["preview"], {"name": "Night", "confirm": ""}).url
    work()
    assert client.get(job_page).url == Dataset.objects.get().hunts.get().get_absolute_url()
    assert not list((home / "uploads").iterdir())


def test_option_corrects_a_guess(client, urls):
    send(client, urls, "input/night.csv", TABLE)
    page = client.post(urls["preview"], {"name": "Night", "id_column": "size"})
    assert page.context["preview"].first.id == "1"


def test_bad_file_gets_a_message_that_names_it(client, urls):
    send(client, urls, "input/night.csv", TABLE.replace(b"21", b"95"))
    page = client.get(urls["preview"])
    assert "night.csv" in str(page.context["problem"])
    assert 'name="confirm"' not in page.text


def test_lost_piece_is_noticed(client, urls):
    assert "lost" in send(client, urls, "input/night.csv", TABLE, offset=5).text


@pytest.mark.parametrize("name", ["../../stray", "input/../../../stray", "{home}/stray", ""])
def test_upload_cannot_leave_its_folder(client, urls, home, name):
    assert send(client, urls, name.format(home=home), TABLE).status_code == 400
    assert not list(home.parent.rglob("stray"))


def test_option_cannot_name_a_file_on_the_server(client, urls, tmp_path):
    (tmp_path / "private.csv").write_text("id,secret\na,42\nb,43\n")
    send(client, urls, "input/night.csv", TABLE)
    page = client.post(urls["preview"], {"name": "N", "catalogue": str(tmp_path / "private.csv")})
    assert "secret" not in page.text


def test_suggested_name_is_never_an_existing_dataset(client, urls, hunt):
    send(client, urls, "input/Survey.csv", TABLE)
    assert client.get(urls["preview"]).context["form"]["name"].value() == "Survey 2"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps a process's memory")
def test_file_that_swells_past_the_cap_is_refused_and_others_are_read(
    client, urls, hunt, monkeypatch
):
    monkeypatch.setattr(apart, "MOST_BYTES", 2 * 2**30)
    repeats = pa.DictionaryArray.from_arrays([0] * 400, ["x" * 2**23])
    stream = io.BytesIO()
    pq.write_table(pa.table({"id": range(400), "label": repeats}), stream, store_schema=False)

    send(client, urls, "input/swelling", stream.getvalue())
    assert "too large" in client.get(urls["preview"]).text
    for content, outcome in ((stream.getvalue(), "too large"), (TABLE, "0 of 30")):
        form = {"file": SimpleUploadedFile("known", content), "radius_arcsec": 2}
        address = reverse("crossmatch", args=[hunt.dataset_id])
        assert outcome in client.post(address, form, follow=True).text


def test_parser_that_crashes_takes_only_its_own_process_down():
    with pytest.raises(InputError, match="damaged"):
        apart.apart(os._exit, 1)


def test_process_that_reads_an_upload_may_not_download():
    assert apart.apart(pkgutil.resolve_name, "astropy.utils.data:conf.allow_internet") is False
