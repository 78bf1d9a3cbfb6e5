"""Whole journeys in Chromium, against the real server and Celery workers."""

import re
import signal

import pytest
from playwright.sync_api import expect

from tests.journeys.screen import answer, expect_seen, on_screen
from tests.samples import write_galaxies

pytestmark = pytest.mark.browser


def test_import_label_undo_and_restart(skyglean, page, tmp_path):
    kinds = write_galaxies(tmp_path / "galaxies", spiral=90, ring=20)
    page.goto(skyglean.serve())
    page.get_by_role("link", name="Import").click()
    page.set_input_files("[name=folder]", tmp_path / "galaxies")
    page.get_by_role("button", name="Upload and preview").click()
    expect(page.locator(".figures")).to_contain_text("110")
    page.get_by_text("Correct a guess").click()
    page.select_option("[name=features]", "morphology")
    page.get_by_role("button", name="Import").click()
    expect(page.locator("#ranking")).to_have_text("Ranking 1, up to date")

    given = {}
    for _ in range(14):
        key = "5" if kinds[on_screen(page)] == "ring" else "1"
        given[answer(page, key)] = key
    waiting = on_screen(page)
    expect_seen(page, 14)
    expect(page.locator("#ranking")).to_have_text(re.compile(r"Ranking (?!1,)\d+, up to date"))
    assert on_screen(page) == waiting
    given[answer(page, "0")] = "0"
    expect(page.locator(".why")).to_contain_text("Shown")

    picture = page.locator(".panels img")
    page.keyboard.press("t")
    expect(picture).to_have_attribute("src", re.compile("stretch=linear"))

    undone = [answer(page, "3") for _ in range(3)]
    for name in reversed(undone):
        page.keyboard.press("z")
        assert on_screen(page) == name
    page.reload()
    assert on_screen(page) == undone[0]
    page.keyboard.press("z")
    assert on_screen(page) == given.popitem()[0]
    expect_seen(page, 14)

    assert skyglean.stop() == []
    assert skyglean.server.returncode == 0
    page.goto(skyglean.serve())
    page.get_by_text("Vet →").click()
    expect_seen(page, 14)
    assert skyglean.labels("galaxies") == given


def test_grid_page_is_one_step_and_two_tabs_share_nothing(skyglean, vetting):
    page, other = vetting, vetting.context.new_page()
    answer(page, "g")
    tiles = page.locator("#view[aria-busy=false] .tile")
    expect(tiles).to_have_count(24)
    names = [tile.get_attribute("title") for tile in tiles.all()]
    other.goto(page.url.removesuffix("grid/"))
    elsewhere = answer(other, "2")
    assert elsewhere not in names
    expect_seen(other, 1)
    other.close()

    for key in ("Space", "ArrowRight", "4"):
        page.keyboard.press(key)
    tiles.nth(5).click()
    page.keyboard.press("Enter")
    expect_seen(page, 25)
    marked = {names[0]: "5", names[1]: "4", names[5]: "5", elsewhere: "2"}
    assert skyglean.labels("Table") == dict.fromkeys(names, "0") | marked

    page.keyboard.press("z")
    expect_seen(page, 1)
    expect(page.locator(".grid [aria-checked=true]")).to_have_count(3)
    assert [tile.get_attribute("title") for tile in tiles.all()] == names


def test_labels_given_while_the_server_is_down_arrive_later(skyglean, vetting):
    given = {answer(vetting, "1"): "1" for _ in range(20)}
    assert len(given) == 20
    expect_seen(vetting, 20)
    vetting.wait_for_selector(".similar .tile")
    assert skyglean.stop(signal.SIGKILL) == []

    given[answer(vetting, "5")] = "5"
    expect(vetting.get_by_role("alert")).to_contain_text("not saved yet: 1")
    context, address = vetting.context, vetting.url
    vetting.close()
    skyglean.serve()
    reopened = context.new_page()
    reopened.goto(address)
    expect_seen(reopened, 21)
    assert skyglean.labels("Table") == given
