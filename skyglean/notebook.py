"""skyglean from Python, on the data folder in SKYGLEAN_HOME. Tables are astropy's.

>>> from skyglean.notebook import open_hunt
>>> open_hunt("Simulated galaxies").finds()
"""

import os
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

from astropy.table import Table

from skyglean.commands.session import find_hunt, open_data_folder, run_here
from skyglean.sky.errors import InputError
from skyglean.sky.export.tables import to_astropy
from skyglean.sky.formats import ReadOptions
from skyglean.sky.stamps import Stamp

# A notebook's cells run inside an event loop, where Django would refuse to use the database.
os.environ.setdefault("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
_user = open_data_folder()

from skyglean.webapp.api import operations  # noqa: E402
from skyglean.webapp.datasets.orders import ImportOrder  # noqa: E402
from skyglean.webapp.exports.selections import select  # noqa: E402
from skyglean.webapp.hunts import labels, models  # noqa: E402
from skyglean.webapp.jobs.models import Lane  # noqa: E402
from skyglean.webapp.rescue import tracks  # noqa: E402
from skyglean.webapp.rescue.reports import summaries  # noqa: E402
from skyglean.workers.ranking import rerank  # noqa: E402

__all__ = ["Hunt", "InputError", "ReadOptions", "import_files", "open_hunt"]


class Hunt:
    """One question put to a dataset. It can be used while people vet in their browsers."""

    def __init__(self, key: str) -> None:
        self._key = key

    def __repr__(self) -> str:
        return f"<Hunt “{self._hunt}” on {self._hunt.dataset}>"

    @property
    def _hunt(self) -> models.Hunt:
        return models.Hunt.objects.get(pk=self._key)

    def queue(self, count: int = 10) -> Table:
        """Rank on the labels so far, and return the next candidates: `id`, `rank` and `reason`."""
        rerank(self._key)
        return to_astropy(operations.next_candidates(self._hunt, _user, count, "notebook"))

    def label(self, answers: Mapping[str, str | int]) -> uuid.UUID:
        """Store answers by id as one step, and return what `undo` takes."""
        as_text = {str(name): str(answer) for name, answer in answers.items()}
        return operations.label(self._hunt, _user, as_text, None)

    def undo(self, step: uuid.UUID) -> None:
        labels.undo(self._hunt, _user, step)

    def finds(self) -> Table:
        return to_astropy(select(self._hunt, "finds").table)

    def search(
        self,
        where: str = "",
        *,
        cone: tuple[float, float, float] | None = None,
        like: Sequence[str] = (),
        sort: str = "",
        limit: int | None = None,
    ) -> Table:
        """As the table page does. `cone` is RA and Dec in degrees, and a radius in arcsec."""
        ra, dec, radius = cone or (None, None, None)
        query = operations.query(
            self._hunt, where=where, ra=ra, dec=dec, radius=radius, like=like, sort=sort
        )
        return to_astropy(query.columns.table(query.rows(limit)))

    def stamp(self, candidate_id: str) -> Stamp | None:
        store = self._hunt.dataset.store
        return store.stamp(store.require_rows([candidate_id])[0])

    def rescue(self) -> Table:
        """Link and search everything, and return a row for each match: `track`, `id`, `chance`."""
        hunt = self._hunt
        run_here(tracks.request_everything(hunt, _user, [], Lane.TERMINAL))
        found = summaries(hunt, hunt.tracks.order_by("number"))
        rows = [(t["track"], m["id"], m["chance"]) for t in found for m in t["matches"]]
        return Table(rows=rows or None, names=("track", "id", "chance"), dtype=(str, str, float))


def open_hunt(dataset: str, question: str | None = None) -> Hunt:
    """`question` is needed only if the dataset has several hunts."""
    return Hunt(find_hunt(dataset, question).pk)


def import_files(
    *paths: str | Path, name: str, options: ReadOptions | None = None, features: Sequence[str] = ()
) -> Hunt:
    """Do as `skyglean import` does, and return the dataset's first hunt."""
    reading = vars(options or ReadOptions())
    order = ImportOrder(name, [str(path) for path in paths], reading, list(features))
    run_here(order.submit(_user, Lane.TERMINAL))
    return Hunt(models.Hunt.objects.filter(dataset__name=name).earliest("created_at").pk)
