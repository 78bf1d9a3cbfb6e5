from typing import Any

from django import forms

from skyglean.ml.rankers import DEFAULT_RANKER, RANKERS
from skyglean.webapp.fixtures import fixture
from skyglean.webapp.hunts.models import Hunt


class HuntForm(forms.Form):
    question = forms.CharField(max_length=100, help_text="What you are looking for: “Rings?”")
    ranker = forms.ChoiceField(
        choices=[(name, f"{name}: {entry.summary}") for name, entry in RANKERS.items()],
        initial=DEFAULT_RANKER,
        widget=forms.RadioSelect,
    )

    def __init__(self, *args: Any, taken: list[str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.taken = taken

    def clean_question(self) -> str:
        if self.cleaned_data["question"] in self.taken:
            raise forms.ValidationError("Another hunt on this dataset asks that already.")
        return self.cleaned_data["question"]


class SettingsForm(HuntForm):
    implant_share = forms.TypedChoiceField(
        label="Implants in the queue",
        choices=[(0.0, "none"), *((share, f"{share:.0%}") for share in (0.05, 0.1, 0.25, 0.5))],
        coerce=float,
        help_text="Mixed in blind, to measure how many real sources people miss.",
    )

    def __init__(self, data: Any, hunt: Hunt) -> None:
        taken = [other.question for other in hunt.dataset.hunts.exclude(pk=hunt.pk)]
        initial = {name: getattr(hunt, name) for name in self.base_fields}
        super().__init__(data, taken=taken, initial=initial)
        if not hunt.dataset.implant_lists.exists():
            del self.fields["implant_share"]


class NewHuntForm(HuntForm):
    scheme = forms.ChoiceField(
        label="Answers",
        choices=lambda: [(name, scheme["title"]) for name, scheme in fixture("schemes").items()],
        widget=forms.RadioSelect,
    )
    field_order = ["question", "scheme", "ranker"]


class LabelFileForm(forms.Form):
    file = forms.FileField(
        help_text="Astronomaly’s ml_scores.csv, AnomalyMatch’s label file, a Zooniverse export, "
        "or any table of id and label."
    )
    answers = forms.CharField(
        required=False, help_text="What the file’s answers mean here, if unclear: Yes=5, No=0."
    )
    id_column = forms.CharField(required=False, empty_value=None)
    label_column = forms.CharField(
        required=False, empty_value=None, label="Label column or Zooniverse task"
    )
    workflow = forms.CharField(required=False, empty_value=None, label="Zooniverse workflow")
