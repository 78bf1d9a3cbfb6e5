"""The commands in the manual work, in the order in which each page gives them."""

import functools
import re
import shlex
import shutil
from pathlib import Path

import pytest
import timm
import typer
from typer.testing import CliRunner

from skyglean import cli
from skyglean.ml.features import byol
from skyglean.ml.realbogus.recipe import Recipe
from skyglean.webapp.hunts.models import Hunt
from skyglean.workers import classifying
from tests import samples
from tests.web.driving import label

CHECKOUT = Path(__file__).parents[2]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
# These run until they are stopped, or need a database to themselves. tests/journeys runs them.
ONLY_PARSED = ("backup", "demo", "doctor", "restore", "serve", "worker")


def commands_in(page):
    script = "".join(re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.S))
    lines = re.findall(r"^(?:\w+=\S+ )*skyglean (.*)", script, re.M)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, survey_files):
    """A file of each name that the manual uses."""
    folder = tmp_path_factory.mktemp("manual")
    kinds = samples.write_galaxies(folder / "stamps", spiral=20, ring=6)
    shutil.make_archive(folder / "stamps", "zip", folder / "stamps")
    samples.write_features(folder / "sources.csv", kinds)
    scores = "".join(f"{name},{5 * (kind == 'ring')}\n" for name, kind in kinds.items())
    (folder / "truth.csv").write_text(f"id,score\n{scores}")
    (folder / "ml_scores.csv").write_text(f"id,human_label\n{scores}")
    (folder / "votes.csv").write_text(f"id,label\n{next(iter(kinds))},Yes\n")
    for night in (1, 2):
        samples.write_alerts(folder / f"night{night}.tar.gz", range(100 * night, 100 * night + 30))
    for path in (*survey_files.results, survey_files.implants):
        shutil.copy(path, folder)
    samples.write_exposures(folder / "night1")
    nights = [
        f"A,{60600.4 + h / 24},{23 - 7.7e-4 * h},{9.6 - 2.9e-4 * h},568" for h in (0, 1, 48, 49)
    ]
    (folder / "known.csv").write_text("\n".join(["object,mjd,ra,dec,obscode", *nights]))
    (folder / "targets.csv").write_text("mjd,obscode\n60605.4,568\n")
    return folder


@pytest.fixture
def brief_training(monkeypatch):
    create = timm.create_model
    monkeypatch.setattr(
        timm, "create_model", lambda *a, **k: create(*a, **k | {"pretrained": False})
    )
    monkeypatch.setattr(
        classifying, "Recipe", functools.partial(Recipe, steps=60, examples=300, networks=1)
    )
    monkeypatch.setattr(byol, "STEPS", 2)


@pytest.mark.usefixtures("brief_training")
@pytest.mark.parametrize("page", list(filter(commands_in, PAGES)), ids=lambda page: page.stem)
def test_commands_run(page, inputs, survey_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))
    for name, *words in commands_in(page):
        words = [found for word in words for found in _expanded(word)]
        if name in ONLY_PARSED:
            typer.main.get_command(cli.app).commands[name].make_context(name, words)
            _vet_the_survey(survey_files)
        else:
            result = CliRunner().invoke(cli.app, [name, *words], catch_exceptions=False)
            assert result.exit_code == 0, result.output


def _vet_the_survey(survey_files):
    """Do in brief what the manual asks for in the browser."""
    ids = [night["candidate"] for night in samples.brightest_object(survey_files)[:2]]
    for hunt in Hunt.objects.filter(dataset__name="Survey"):
        label(hunt, dict.fromkeys(hunt.dataset.store.rows_of(ids).tolist(), "real"))


def _expanded(word):
    return sorted(map(str, Path().glob(word))) if "*" in word else [word]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], anchor
