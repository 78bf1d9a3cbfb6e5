from dataclasses import asdict

import pytest
from django.contrib.auth.models import User

from skyglean.webapp.accounts.tokens import local_user
from skyglean.webapp.datasets.models import Dataset, Role
from skyglean.webapp.hunts import starting
from skyglean.workers import runner
from skyglean.workers.stack_search import SURVEY_READ_OPTIONS
from tests.samples import write_features, write_noise
from tests.web.driving import run_import


@pytest.fixture(autouse=True)
def home(db, settings, tmp_path, monkeypatch):
    # The heartbeat's own connection could not see into the test's transaction.
    monkeypatch.setattr(runner, "HEARTBEAT_SECONDS", 3600)
    monkeypatch.setattr(starting, "AUDIT_SHARE", 0)  # Tests that want audits ask for them.
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    settings.HOME = tmp_path / "home"
    settings.HOME.mkdir()
    return settings.HOME


@pytest.fixture
def owner():
    return local_user()


@pytest.fixture
def outsider(owner):
    return User.objects.create_user("outsider")


@pytest.fixture
def client(client, owner):
    client.force_login(owner)
    client.defaults["HTTP_HOST"] = "localhost"
    return client


@pytest.fixture
def hunt(tmp_path):
    """Thirty candidates, c0 to c29, with a table of features."""
    path = write_features(tmp_path / "features.csv", [f"c{number}" for number in range(30)])
    return run_import(path).hunts.get()


@pytest.fixture
def stamp_hunt(tmp_path):
    names = [f"s{number:02}" for number in range(12)]
    catalogue = write_features(tmp_path / "catalogue.csv", names)
    folder = write_noise(tmp_path / "stamps", names)
    reading = {"catalogue": str(catalogue)}
    return run_import(folder, name="Stamps", features=["morphology"], reading=reading).hunts.get()


@pytest.fixture
def import_survey(survey_files):
    """Import some nights of the simulated survey, and return the hunt."""

    def run(nights=slice(None), name="Survey", **order):
        exists = Dataset.objects.filter(name=name).exists()
        order = {
            "reading": asdict(SURVEY_READ_OPTIONS),
            "features": [] if exists else ["table"],
        } | order
        return run_import(*survey_files.results[nights], name=name, **order).hunts.first()

    return run


@pytest.fixture
def teammate(hunt):
    user = User.objects.create_user("teammate", password="a long old password")
    hunt.dataset.memberships.create(user=user, role=Role.VETTER)
    return user
