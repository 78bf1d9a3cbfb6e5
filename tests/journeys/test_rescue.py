"""From a search's output to a rescued object in ADES."""

import json

import pytest
from playwright.sync_api import expect

from skyglean.sky.astrometry.reading import read_known
from tests.samples import brightest_object


@pytest.fixture
def ids(skyglean, survey_files, tmp_path):
    """An object's candidates: two were accepted, and the pipeline rejected the third."""
    ids = [night["candidate"] for night in brightest_object(survey_files)]
    options = ["--obscode", 568, "--zero-point", 30, "--features", "table"]
    skyglean(
        "import", *survey_files.results, "--name", "S", "--reject-if", f"id = {ids[2]}", *options
    )
    (tmp_path / "labels.csv").write_text(f"id,label\n{ids[0]},real\n{ids[1]},real\n")
    skyglean("labels", "S", tmp_path / "labels.csv")
    return ids


@pytest.mark.browser
def test_whole_rescue_in_the_browser_and_on_the_command_line(skyglean, page, ids, tmp_path):
    page.goto(skyglean.serve())
    page.get_by_text("Vet →").click()
    page.get_by_role("link", name="Rescue").click()
    page.get_by_role("button", name="Rescue everything").click()
    page.get_by_role("link", name="SG00001").click()
    expect(page.locator(".rescue-desk")).to_contain_text(ids[2])
    expect(page.locator(".lineup img")).to_have_count(3)
    expect(page.locator(".sky .match.chosen")).to_be_visible()

    page.wait_for_load_state()
    page.keyboard.press("y")
    expect(page.get_by_text("The archive has no other visit")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="ADES").click()
    assert len(read_known(download.value.path())["SG00001"]) == 3

    page.get_by_role("button", name="Take back").click()
    expect(page.get_by_role("button", name="Confirm")).to_be_visible()
    output = tmp_path / "tracks.psv"
    printed = skyglean("rescue", "S", "--confirm-below", 0.01, "--output", output, "--json")
    assert [track["rescued"] for track in json.loads(printed)["tracks"]] == [[ids[2]]]
    assert "outside the measured selection function" in output.read_text()
