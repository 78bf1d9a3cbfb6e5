"""Several people and a notebook on one hunt, and the map."""

import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.journeys.screen import answer, expect_seen

pytestmark = pytest.mark.browser

NOTEBOOK = """
import asyncio
from skyglean.notebook import open_hunt

async def cell():
    hunt = open_hunt("Table")
    name = hunt.queue(1)["id"][0]
    hunt.label({name: 5})
    finds = hunt.finds()
    assert finds["ra_deg"].unit == "deg"
    assert len(hunt.search("label = 2", sort="-size")) == 12
    print(*finds["id"])

asyncio.run(cell())
"""


def join(browser, owner, name):
    owner.get_by_role("button", name="As vetter").click()
    page = browser.new_context().new_page()
    page.goto(owner.inner_text("#link"))
    page.fill("[name=username]", name)
    for field in ("password1", "password2"):
        page.fill(f"[name={field}]", "seven quiet nights")
    page.get_by_role("button", name="Join").click()
    page.get_by_text("Vet →").click()
    return page


def test_three_people_vet_at_once_and_no_label_is_lost_or_crossed(skyglean, browser, vetting):
    team = vetting.context.new_page()
    team.goto(vetting.url)
    team.get_by_role("link", name="Table", exact=True).first.click()
    team.get_by_role("link", name="Team").click()
    pages = {"1": vetting, "2": join(browser, team, "second"), "3": join(browser, team, "third")}

    given = [(answer(page, key), key) for _ in range(12) for key, page in pages.items()]
    for page in pages.values():
        expect_seen(page, 36)
    assert skyglean.labels("Table") == dict(given)
    assert len(dict(given)) == 36
    exported = skyglean("export", "Table", "--select", "labelled")
    assert exported.count('"2","second"') == exported.count('"3","third"') == 12

    command = [sys.executable, "-P", "-c", NOTEBOOK]
    found = subprocess.check_output(command, env=skyglean.environment, text=True).strip()
    assert found.startswith("c")
    assert found not in dict(given)


def test_lasso_on_the_map_labels_in_bulk_and_undoes(skyglean, vetting):
    page = vetting
    page.get_by_role("link", name="Map").click()
    page.wait_for_selector(".map[aria-busy=false]")
    page.get_by_role("link", name="Sky", exact=True).click()
    page.wait_for_url("**/?map=sky")
    expect(page.locator("#legend")).to_contain_text("unseen")

    # The candidates lie along a line of declination, the first of them on the right.
    box = page.locator("#map").bounding_box()
    middle, right = box["y"] + box["height"] / 2, box["x"] + box["width"]
    page.mouse.move(right - 0.04 * box["width"], middle)
    expect(page.locator("#peek")).to_have_attribute("src", re.compile("/stamps/0$"))
    page.keyboard.down("Shift")
    page.mouse.move(right - 5, middle - 60)
    page.mouse.down()
    for x, y in ((right / 2, middle - 60), (right / 2, middle + 60), (right - 5, middle + 60)):
        page.mouse.move(x, y, steps=4)
    page.mouse.up()
    page.keyboard.up("Shift")

    expect(page.locator("h1")).to_have_text("30 candidates")
    page.get_by_role("button", name="1", exact=True).click()
    expect(page.locator(".gallery .mark")).to_have_count(30)
    assert skyglean.labels("Table") == {f"c{number}": "1" for number in range(30)}
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".gallery .mark")).to_have_count(0)


def test_map_and_table_work_by_keyboard_and_enter_labels_nothing(skyglean, vetting):
    page = vetting
    page.goto(f"{page.url}map/?map=sky")
    page.wait_for_selector(".map[aria-busy=false]")
    for key in ("+", "+", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text(re.compile(r"^[23]\d candidates"))
    page.get_by_role("checkbox").first.focus()
    for key in ("Space", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#scope")).to_have_text("Label the 1 ticked as")
    assert skyglean.labels("Table") == {}
