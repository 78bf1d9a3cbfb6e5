"""An order to import: what the command line and the upload page hand to the import job."""

from dataclasses import asdict, dataclass, field
from typing import Any

from django.contrib.auth.models import User

from skyglean.ml.features import check_set_name
from skyglean.sky.conditions import Condition
from skyglean.sky.errors import InputError
from skyglean.webapp.datasets.models import NAME_LENGTH, Dataset, Role
from skyglean.webapp.jobs.lifecycle import enqueue
from skyglean.webapp.jobs.models import Job, Lane


@dataclass(frozen=True)
class ImportOrder:
    """A name that is already taken adds a batch to that dataset."""

    name: str
    paths: list[str] = field(default_factory=list)
    reading: dict[str, Any] = field(default_factory=dict)  # The fields of `ReadOptions`.
    features: list[str] = field(default_factory=list)  # Empty for the usual ones.
    backbone: str = ""
    id_prefix: str = ""
    reject_if: str = ""
    upload: str = ""  # The key of the upload that holds the files, which goes once they are in.

    def submit(self, user: User, lane: Lane) -> Job:
        self._check(user)
        return enqueue("import", asdict(self), title=f"Importing {self.name}", lane=lane, user=user)

    def existing(self, user: User) -> Dataset | None:
        """The dataset that this adds a batch to, which the user must own."""
        namesake = Dataset.objects.filter(name=self.name)
        if namesake.exists() and not namesake.visible_to(user, Role.OWNER).exists():
            raise InputError(f"The name {self.name} is taken. Choose another.")
        return namesake.first()

    def _check(self, user: User) -> None:
        if not (self.name.strip() and self.name.isprintable() and len(self.name) <= NAME_LENGTH):
            raise InputError(f"A dataset's name is one line of 1 to {NAME_LENGTH} characters.")
        for name in self.features:
            check_set_name(name)
        if self.reject_if:
            Condition.parse(self.reject_if)

        existing = self.existing(user)
        if existing and (set(self.features) - set(existing.feature_sets) or self.backbone):
            raise InputError(
                f"{self.name} exists, and a further batch gets the features that it already has. "
                "Leave the features and backbone out, or choose another name."
            )


def request_features(dataset: Dataset, name: str, user: User, lane: Lane) -> Job:
    """Add a feature set to every batch. Vetting goes on with the others meanwhile."""
    arguments, title = {"dataset": dataset.pk, "name": name}, f"Adding {name[:40]} to {dataset}"
    return enqueue("features", arguments, title=title, lane=lane, user=user)
