from pathlib import Path

from django.conf import settings
from django.db import models

from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.keys import new_key


class KnownCatalogue(models.Model):
    """Objects that are already known, to be matched with a dataset's candidates."""

    id = models.CharField(primary_key=True, max_length=12, default=new_key)
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="known_catalogues")
    source = models.CharField(max_length=300)
    radius_arcsec = models.FloatField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        return self.source

    @property
    def path(self) -> Path:
        """`id`, `ra_deg` and `dec_deg`."""
        return settings.HOME / "known" / f"{self.pk}.arrow"
