"""Real processes, killed or cut off."""

import pytest
from playwright.sync_api import expect

from tests import servers
from tests.journeys import mayhem
from tests.journeys.screen import answer, expect_seen
from tests.samples import write_features


def test_no_label_is_lost_and_no_job_sticks_when_processes_are_killed(
    skyglean, survey_files, tmp_path
):
    outcome = mayhem.run(skyglean, survey_files, tmp_path, kills=3, seed=1)
    assert {name: outcome[name] for name in mayhem.FAULTS} == dict.fromkeys(mayhem.FAULTS, 0)
    assert outcome["labels"] > 20
    assert set(outcome["jobs_done"]) == {"import", "link", "train"}


@pytest.mark.browser
def test_browser_that_goes_offline_says_so_and_sends_its_labels_later(skyglean, vetting):
    given = {answer(vetting, "1"): "1"}
    expect_seen(vetting, 1)
    vetting.wait_for_load_state("networkidle")
    vetting.context.set_offline(True)
    given |= {answer(vetting, "4"): "4" for _ in range(2)}
    expect(vetting.get_by_role("alert")).to_contain_text("not saved yet: 2")
    vetting.context.set_offline(False)
    expect_seen(vetting, 3)
    assert skyglean.labels("Table") == given


@pytest.mark.browser
def test_vetting_goes_on_while_the_broker_is_down_and_ranking_resumes(cluster, page, tmp_path):
    broker = servers.Redis()
    cluster.environment["SKYGLEAN_BROKER_URL"] = broker.url
    cluster("import", write_features(tmp_path / "t.csv", range(60)), "--name", "Table")
    page.goto(cluster.serve())
    page.get_by_text("Vet →").click()
    given = {answer(page, "1"): "1"}
    expect(page.locator("#ranking")).to_have_text("Ranking 2, up to date")

    broker.stop()
    given |= {answer(page, "4"): "4" for _ in range(3)}
    expect_seen(page, 4)
    expect(page.get_by_role("alert")).to_contain_text("The broker cannot be reached")
    broker.start()
    expect(page.locator("#ranking")).to_have_text("Ranking 3, up to date")
    assert cluster.labels("Table") == given
