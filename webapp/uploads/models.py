import shutil
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse

from skyglean.webapp.keys import new_key


class Upload(models.Model):
    """Files that a browser has sent, waiting to be previewed and imported."""

    id = models.CharField(primary_key=True, max_length=12, default=new_key)
    user = models.ForeignKey(User, models.CASCADE)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Upload by {self.user}"

    def get_absolute_url(self) -> str:
        return reverse("upload-preview", args=[self.pk])

    @property
    def folder(self) -> Path:
        return settings.HOME / "uploads" / self.pk

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.delete()
