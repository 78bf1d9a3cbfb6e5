"""Write a small data folder with one of everything, and keep it for later releases to open.

    python -m tests.stored.make

Run it for each release that changes what is stored. Never make an earlier release's again.
"""

import json
import os
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from skyglean import __version__
from skyglean.webapp.startup import start


def fill(inputs):
    """All of it is simulated, the labels too."""
    from django.contrib.auth.models import User

    from skyglean.sky.simulation.survey.design import Design
    from skyglean.webapp.accounts.tokens import local_user
    from skyglean.webapp.classifiers import cutting
    from skyglean.webapp.classifiers.implants import import_implants
    from skyglean.webapp.classifiers.orders import TrainingOrder
    from skyglean.webapp.datasets.models import Role
    from skyglean.webapp.explore.crossmatch import add_catalogue
    from skyglean.webapp.hunts import examples, labels
    from skyglean.webapp.jobs.lifecycle import enqueue
    from skyglean.webapp.jobs.models import Job, Lane
    from skyglean.webapp.rescue import confirming, tracks
    from skyglean.workers.stack_search import SURVEY_READ_OPTIONS, write_survey
    from tests.samples import brightest_object, write_features, write_noise
    from tests.web.driving import label, run_import, work

    owner, teammate = local_user(), User.objects.create_user("teammate")

    names = [f"s{number:02}" for number in range(12)]
    reading = {"catalogue": str(write_features(inputs / "catalogue.csv", names))}
    folder = write_noise(inputs / "stamps", names)
    run_import(folder, name="Stamps", features=["morphology", "isophotes"], reading=reading)
    dataset = run_import(write_noise(inputs / "later", "xyz", seed=1), name="Stamps")
    dataset.memberships.create(user=teammate, role=Role.VETTER)
    hunt = dataset.hunts.get()
    label(hunt, {0: 5, 1: 0, 13: 3})
    label(hunt, {0: 1}, teammate)
    labels.undo(hunt, owner, label(hunt, {2: 4}).key)
    hunt.comments.create(row=0, user=teammate, kind="note", text="Arc, 2″ to the north")
    hunt.comments.create(row=0, user=owner, kind="tag", text="lens")
    add_catalogue(dataset, write_features(inputs / "known.csv", ["K1", "K2"]), 2)
    examples.add_stamps(hunt, owner, [write_noise(inputs / "examples", "ab", seed=2)], Lane.BATCH)
    enqueue("map", {"hunt": hunt.pk}, title="Mapping", lane=Lane.BATCH)

    design = Design(seed=3, side_px=96, exposures=6, objects=1, implants=2, faintest_mag=23.5)
    files = write_survey(design, inputs / "survey")
    ids = [night["candidate"] for night in brightest_object(files)]
    order = {"reading": asdict(SURVEY_READ_OPTIONS), "reject_if": f"id = {ids[2]}"}
    hunt = run_import(*files.results, features=["table"], **order).hunts.get()
    import_implants(hunt.dataset, files.implants)
    label(hunt, dict.fromkeys(hunt.dataset.store.rows_of(ids[:2]).tolist(), "real"))
    tracks.request_everything(hunt, owner, [], Lane.BATCH)
    recipe = {"steps": 40, "examples": 200, "networks": 1}
    TrainingOrder(recipe=recipe).submit(hunt, owner, Lane.BATCH)
    work()
    confirming.confirm(hunt.tracks.get(), hunt.tracks.get().matches[0], owner)
    tracks.request_search(hunt, owner, Lane.BATCH)
    cutting.apply(hunt.classifiers.get(), cutting.choose(hunt.classifiers.get()), owner)
    work()
    Job.objects.all().delete()  # They name paths.


def main():
    with tempfile.TemporaryDirectory() as scratch:
        home, inputs = Path(scratch, "home"), Path(scratch, "inputs")
        os.environ.update(SKYGLEAN_HOME=str(home), LOGNAME="owner")
        inputs.mkdir()
        start()
        fill(inputs)

        from django.db import connection

        from tests.stored.contents import contents

        stem = Path(__file__).with_name(f"{__version__}.")
        Path(f"{stem}json").write_text(json.dumps(contents(), indent=1) + "\n")
        connection.close()
        with closing(sqlite3.connect(home / "skyglean.sqlite3")) as database:
            database.execute("VACUUM")
        with zipfile.ZipFile(f"{stem}zip", "x", zipfile.ZIP_DEFLATED) as archive:
            for path in [home / "skyglean.sqlite3", *sorted(home.glob("*/**/*"))]:
                if path.is_file() and path.suffix != ".lock":
                    archive.write(path, path.relative_to(home))


if __name__ == "__main__":
    main()
