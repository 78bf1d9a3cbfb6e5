from typing import Any

from django import forms
from django.contrib.auth.models import User

from skyglean.sky.astrometry.ades import Submitter
from skyglean.webapp.datasets.models import Dataset, Role
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.rescue.tracks import lacking
from skyglean.webapp.submissions import NamesField


class SearchForm(forms.Form):
    """What to search along depends on the button that was pressed."""

    others = forms.ModelMultipleChoiceField(
        Dataset.objects.none(),
        label="Also search the archives of",
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    ids = NamesField(
        label="Or give the ids of one object", required=False, help_text="Separated by commas."
    )
    file = forms.FileField(
        label="Known detections", required=False, help_text="ADES, MPC 80-column lines or a table."
    )

    def __init__(self, data: Any, files: Any, hunt: Hunt, user: User) -> None:
        super().__init__(data, files)
        # Its matches will be shown to this dataset's members, which only its owner may allow.
        others = Dataset.objects.visible_to(user, Role.OWNER).exclude(pk=hunt.dataset_id)
        searchable = [dataset.pk for dataset in others if not lacking(dataset)]
        self.fields["others"].queryset = others.filter(pk__in=searchable)  # type: ignore[attr-defined]


class ReportForm(forms.Form):
    format = forms.ChoiceField(choices=[("psv", "ADES PSV"), ("obs80", "80-column lines")])
    submitter = forms.CharField(required=False, label="Submitter, if any")
    aperture_m = forms.FloatField(
        required=False, min_value=0.01, max_value=100, label="Aperture (m)"
    )
    star_catalogue = forms.CharField(
        required=False, empty_value="UNK", widget=forms.TextInput({"placeholder": "such as Gaia3"})
    )

    def clean(self) -> None:
        if bool(self.cleaned_data.get("submitter")) != bool(self.cleaned_data.get("aperture_m")):
            raise forms.ValidationError("A submission's headers need both a name and an aperture.")

    def to_submitter(self) -> Submitter | None:
        name, aperture_m = self.cleaned_data["submitter"], self.cleaned_data["aperture_m"]
        return Submitter(name, aperture_m) if name else None
