import functools
from pathlib import Path
from typing import Self

import pyarrow as pa
from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse

from skyglean.ml.rankers.base import Pool
from skyglean.sky.errors import InputError
from skyglean.sky.store.batch import Manifest
from skyglean.sky.store.dataset import Store
from skyglean.sky.store.files import read_arrow
from skyglean.webapp.keys import new_key

NAME_LENGTH = 100


def batch_folder(key: str) -> Path:
    return settings.HOME / "batches" / key


# A batch never changes, so the same folders always read the same.
_open_store = functools.lru_cache(maxsize=8)(Store)


class Role(models.IntegerChoices):
    """Each can do all that the ones before it can."""

    VIEWER = 1, "viewer"
    VETTER = 2, "vetter"
    OWNER = 3, "owner"


class DatasetQuerySet(models.QuerySet["Dataset"]):
    def visible_to(self, user: User, role: Role = Role.VIEWER) -> Self:
        return self.filter(memberships__user=user, memberships__role__gte=role)


class Dataset(models.Model):
    id = models.CharField(primary_key=True, max_length=12, default=new_key)
    name = models.CharField(max_length=NAME_LENGTH, unique=True)
    description = models.TextField(blank=True)
    is_simulated = models.BooleanField(default=False)
    feature_sets = models.JSONField(default=list)  # Their names.
    notice = models.TextField(blank=True)  # Why the features are not the usual ones.
    created_at = models.DateTimeField(auto_now_add=True)

    objects = DatasetQuerySet.as_manager()

    role = Role.VIEWER  # Of the person asking, once `access.require` has looked.

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("dataset", args=[self.pk])

    @property
    def can_vet(self) -> bool:
        return self.role >= Role.VETTER

    @property
    def can_manage(self) -> bool:
        return self.role >= Role.OWNER

    def allows(self, user: User, role: Role) -> bool:
        return self.memberships.filter(user=user, role__gte=role).exists()

    def lock(self) -> None:
        """Hold off other writers to it and to its hunts, until the transaction ends.

        Whatever changes several hunts calls this first, so that no two writers wait for each other.
        """
        # A stronger lock would block the check of its key with which every label ends.
        if not Dataset.objects.select_for_update(no_key=True).filter(pk=self.pk):
            raise InputError(f"{self} was deleted.")
        list(self.hunts.select_for_update())

    def open_store(self) -> Store:
        """As it stands now. `store` stays as it stood when it was first asked for."""
        batches = dict(self.batches.values_list("pk", "shards"))
        return _open_store(tuple(map(batch_folder, batches)), tuple(batches.values()))

    @functools.cached_property
    def store(self) -> Store:
        return self.open_store()

    @property
    def index_path(self) -> Path:
        """Of the similarity index. Rows and feature sets are only ever added, so counts name it."""
        name = f"{len(self.store)}-{len(self.feature_sets)}.faiss"
        return settings.HOME / "indexes" / self.pk / name

    def load_pool(self) -> Pool:
        """Read afresh, and whole: about a gigabyte for each million candidates."""
        sets = {name: self.store.features(name) for name in self.feature_sets}
        return Pool(sets, self.store.stamp if self.store.channels else None)


class Membership(models.Model):
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE)
    role = models.PositiveSmallIntegerField(choices=Role)

    class Meta:
        ordering = ["-role", "pk"]
        constraints = [models.UniqueConstraint("dataset", "user", name="one_role_per_person")]

    def __str__(self) -> str:
        return f"{self.user} in {self.dataset}"


class Batch(models.Model):
    id = models.CharField(primary_key=True, max_length=12)  # That of the job that imported it.
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="batches")
    first_row = models.PositiveBigIntegerField()
    source = models.TextField()
    shards = models.PositiveIntegerField(null=True)  # That count so far. Null once they all do.
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["first_row", "created_at"]

    def __str__(self) -> str:
        return self.source

    @property
    def folder(self) -> Path:
        return batch_folder(self.pk)

    @functools.cached_property
    def manifest(self) -> Manifest:
        return Manifest.load(self.folder)

    @property
    def rows(self) -> int:
        return sum(self.manifest.shard_rows[: self.shards])


class Cut(models.Model):
    """Candidates that a pipeline or a model rejected, for every hunt on the dataset."""

    class Kind(models.TextChoices):
        UPSTREAM = "upstream", "the upstream pipeline"
        MODEL = "model", "a model"

    id = models.CharField(primary_key=True, max_length=12, default=new_key)
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="cuts")
    kind = models.CharField(max_length=10, choices=Kind)
    reason = models.TextField()
    count = models.PositiveBigIntegerField()
    user = models.ForeignKey(User, models.PROTECT)
    created_at = models.DateTimeField(auto_now_add=True)
    undone_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        return f"{self.get_kind_display()}: {self.reason}"

    @property
    def path(self) -> Path:
        return settings.HOME / "cuts" / f"{self.pk}.arrow"

    @functools.cached_property
    def table(self) -> pa.Table:
        """`row`, ascending, and the `score` that each was rejected for, which may be null."""
        return read_arrow(self.path)


class ImplantList(models.Model):
    """Fake sources that were put into the images before the search, to measure what is lost."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="implant_lists")
    source = models.CharField(max_length=300)
    radius_arcsec = models.FloatField()
    file_key = models.CharField(max_length=12, default=new_key)  # New each time it is matched.
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        return self.source

    def path(self, part: str) -> Path:
        """`implants` is the list, each with its nearest `row`; `rows` is each row that is one."""
        return settings.HOME / "implants" / f"{self.file_key}.{part}.arrow"

    @property
    def paths(self) -> list[Path]:
        return [self.path("implants"), self.path("rows")]
