import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from skyglean.sky.errors import InputError
from skyglean.sky.formats import ReadOptions
from skyglean.webapp.hunts.earlier_labels import import_labels
from tests.samples import write_features
from tests.web.driving import answers_of, label, run_import


@pytest.fixture
def bring(hunt, owner, tmp_path):
    def run(text, meanings="", into=hunt):
        (tmp_path / "labels.csv").write_text(text)
        return import_labels(into, owner, tmp_path / "labels.csv", ReadOptions(), meanings)

    return run


def test_astronomaly_scores_bring_only_the_human_labels(bring, hunt):
    bring(",score,human_label\nc1,4.9,-1\nc2,0.3,5\nc3,2.0,0\n")
    assert answers_of(hunt) == {2: "5", 3: "0"}


def test_anomalymatch_words_and_file_names_are_understood(bring, hunt):
    outcome = bring("filename,label\nc1.jpeg,anomaly\nc2.jpeg,Normal\nelse.jpeg,normal\n")
    assert answers_of(hunt) == {1: "5", 2: "0"}
    assert outcome.left_out == {"No candidate has this id": 1}


def test_each_voter_counts_once(bring, hunt):
    bring("id,label,user\nc1,0,a\nc1,0,a\nc1,5,a\nc1,3,b\n")
    assert answers_of(hunt) == {1: "4"}


def test_answers_given_here_are_never_replaced(bring, hunt):
    label(hunt, {1: 5})
    assert bring("id,label\nc1,0\nc2,3\n").left_out == {"Already labelled in this hunt": 1}
    assert answers_of(hunt) == {1: "5", 2: "3"}


def test_zero_and_one_are_ambiguous_until_explained(bring, hunt):
    with pytest.raises(InputError, match="--answers 1=5,0=0"):
        bring("id,label\nc1,1\nc2,0\n")
    bring("id,label\nc1,1\nc2,0\n", "1=5")
    assert answers_of(hunt) == {1: "5", 2: "0"}


@pytest.mark.parametrize("word", ["spiral", "7"])
def test_unknown_answer_is_named_and_nothing_is_stored(bring, hunt, word):
    with pytest.raises(InputError, match=word):
        bring(f"id,label\nc1,4\nc2,{word}\n")
    assert not answers_of(hunt)


def test_exported_labels_come_back_the_same(bring, client, tmp_path):
    path = write_features(tmp_path / "odd.csv", ["=1+1", "007", "170587115523932323", "x"])
    first, second = (run_import(path, name=name).hunts.get() for name in "AB")
    label(first, {0: 5, 1: 0, 2: 3})
    bring(client.get(reverse("export", args=[first.pk])).getvalue().decode(), into=second)
    assert answers_of(second) == answers_of(first)


def test_uploaded_labels_can_be_undone_together(client, hunt):
    file = SimpleUploadedFile("old.csv", b"id;label\nc1;4\nc2;2\n")
    page = client.post(reverse("upload-labels", args=[hunt.pk]), {"file": file}, follow=True)
    assert "Labelled 2 candidates" in page.text
    client.post(reverse("undo-labels", args=[hunt.pk, hunt.actions.get().key]))
    assert not answers_of(hunt)
