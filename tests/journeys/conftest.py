import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests import servers
from tests.journeys.installation import Installation
from tests.samples import write_features

expect.set_options(timeout=60_000)


@pytest.fixture
def skyglean(tmp_path):
    installation = Installation(tmp_path / "home")
    yield installation
    installation.kill()


@pytest.fixture
def cluster(tmp_path):
    if not servers.are_installed():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs PostgreSQL and Redis")
    installation = Installation(tmp_path / "cluster", on_cluster=True)
    yield installation
    installation.kill()


@pytest.fixture
def browser():
    chromium = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on the PATH")
    quiet = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def page(browser):
    """A page that fails the test if a script throws or the content security policy is broken."""
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    context.set_default_timeout(60_000)
    faults = []
    context.on("weberror", lambda thrown: faults.append(thrown.error))
    context.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    yield context.new_page()
    assert not faults


@pytest.fixture
def vetting(skyglean, page, tmp_path):
    """A page that is vetting a table of sixty candidates."""
    table = write_features(tmp_path / "table.csv", [f"c{number}" for number in range(60)])
    skyglean("import", table, "--name", "Table")
    page.goto(skyglean.serve())
    page.get_by_text("Vet →").click()
    return page
