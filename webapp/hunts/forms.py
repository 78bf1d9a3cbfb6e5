from typing import Any

from django import forms

from skyglean.ml.rankers import DEFAULT_RANKER, RANKERS
from skyglean.webapp.fixtures import fixture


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
