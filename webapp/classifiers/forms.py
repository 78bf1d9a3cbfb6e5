from typing import Any

from django import forms
from django.contrib.auth.models import User

from skyglean.ml.realbogus.recipe import Recipe
from skyglean.webapp.classifiers.implants import RADIUS_ARCSEC
from skyglean.webapp.classifiers.orders import TrainingOrder
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.submissions import NamesField


def _switch(label: str, help_text: str, initial: bool) -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=help_text, initial=initial, required=False)


class TrainingForm(forms.Form):
    use_labels = _switch("Learn from labels", "And retrain as more arrive.", True)
    use_implants = _switch("Learn from implants", "Two in five are kept back to measure on.", True)
    inject = _switch("Inject sources", "Into this dataset’s own stamps.", Recipe.inject)
    adapt = _switch("Adapt", "To the unlabelled stamps, by gradient reversal.", Recipe.adapt)
    features = NamesField(
        label="Columns beside the pixels", required=False, help_text="Separated by commas."
    )
    group_by = forms.CharField(
        label="Column of objects or fields",
        required=False,
        help_text="Each goes to training or to calibration, never both.",
    )
    negatives = forms.ChoiceField(
        label="Sure negatives",
        required=False,
        help_text="A dataset that is all bogus, as from reversed velocities.",
    )

    def __init__(self, data: Any, hunt: Hunt, user: User) -> None:
        super().__init__(data)
        others = Dataset.objects.visible_to(user).exclude(pk=hunt.dataset_id)
        self.fields["negatives"].choices = [("", "none"), *others.values_list("pk", "name")]  # type: ignore[attr-defined]

    def order(self) -> TrainingOrder:
        given = dict(self.cleaned_data)
        recipe = {name: given.pop(name) for name in ("inject", "adapt")}
        return TrainingOrder(**given, recipe=recipe)


class ThresholdForm(forms.Form):
    reject_below = forms.FloatField(required=False, min_value=0, max_value=1)
    accept_from = forms.FloatField(required=False, min_value=0, max_value=1)
    fold = forms.FloatField(required=False, min_value=1, label="Or keep one in")


class ImplantForm(forms.Form):
    file = forms.FileField(
        label="List of implants",
        help_text="A table of ra, dec, mag and, for moving sources, mjd, rate_ra_arcsec_per_hour "
        "and rate_dec_arcsec_per_hour. Include those that the search missed.",
    )
    radius_arcsec = forms.FloatField(
        label="Match within (″)", initial=RADIUS_ARCSEC, min_value=0.001, max_value=600
    )
