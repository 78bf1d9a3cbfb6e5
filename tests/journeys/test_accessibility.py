"""Every page passes axe, on a data folder that has one of everything."""

from pathlib import Path

import pytest
from axe_playwright_python.base import AXE_SCRIPT

from tests.samples import write_noise

STORED = Path(__file__).parents[1] / "stored" / "0.1.0.zip"
OF_DATASET = ["", "team/", "hunts/new/", "delete/"]
OF_HUNT = ["", "grid/", "finds/", "table/", "table/?view=grid", "map/?map=sky", "archive/"]
OF_HUNT += ["second-look/", "disputes/", "progress/", "settings/", "candidates/0"]
OF_SURVEY = ["", "candidates/0", "models/", "models/1/", "rescue/", "rescue/1/"]


def violations(page):
    page.wait_for_load_state()
    if page.locator("#undo, .map").count():
        page.wait_for_selector(".view[aria-busy=false], #nothing:not([hidden])")
    page.evaluate(AXE_SCRIPT)
    found = page.evaluate("axe.run()")["violations"]
    return [f"{page.url}: {v['id']}: {node['html'][:120]}" for v in found for node in v["nodes"]]


@pytest.mark.browser
def test_no_page_has_a_violation(skyglean, page, tmp_path):
    skyglean("restore", STORED)
    link = skyglean.serve()
    site = link.split("/sign-in")[0]
    page.goto(site)
    found = violations(page)
    page.goto(link)

    keys = "SELECT d.id, h.id FROM hunts_hunt h JOIN datasets_dataset d ON d.id = h.dataset_id"
    (dataset, hunt), (_, survey) = skyglean.query(f"{keys} ORDER BY d.name")
    paths = ["/", "/account/", "/import/", *(f"/datasets/{dataset}/{p}" for p in OF_DATASET)]
    paths += [f"/hunts/{hunt}/{p}" for p in OF_HUNT] + [f"/hunts/{survey}/{p}" for p in OF_SURVEY]
    for path in paths:
        assert page.goto(site + path).ok, path
        found += violations(page)

    page.goto(f"{site}/import/")
    page.set_input_files("[name=folder]", write_noise(tmp_path / "stamps", "abc"))
    for button, arrival in (("Upload and preview", ".figures"), ("Import", ".job")):
        page.get_by_role("button", name=button).click()
        page.wait_for_selector(arrival)
        found += violations(page)
    assert not found, "\n".join(found)
