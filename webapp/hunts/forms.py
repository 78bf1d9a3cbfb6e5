from typing import Any

from django import forms
from django.contrib.auth.models import User

from skyglean.ml.rankers import DEFAULT_RANKER, RANKERS
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.fixtures import fixture
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.hunts.schemes import MAX_CLASSES
from skyglean.webapp.submissions import NamesField
from skyglean.webapp.teams.models import TAG_LENGTH


def _share(label: str, help_text: str, shares: list[float]) -> forms.TypedChoiceField:
    choices = [(0.0, "none"), *((share, f"{share:.0%}") for share in shares)]
    return forms.TypedChoiceField(label=label, help_text=help_text, choices=choices, coerce=float)


class HuntForm(forms.Form):
    question = forms.CharField(max_length=100, help_text="What you are looking for: “Rings?”")
    ranker = forms.ChoiceField(initial=DEFAULT_RANKER, widget=forms.RadioSelect)

    def __init__(self, data: Any, dataset: Dataset, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial)
        self.dataset = dataset
        self.fields["ranker"].choices = [  # type: ignore[attr-defined]
            (name, f"{name}: {entry.summary}")
            for name, entry in RANKERS.items()
            if dataset.store.channels or not entry.needs_stamps
        ]

    def clean_question(self) -> str:
        question = self.cleaned_data["question"]
        if (
            "question" in self.changed_data
            and self.dataset.hunts.filter(question=question).exists()
        ):
            raise forms.ValidationError("Another hunt on this dataset asks that already.")
        return question


class NewHuntForm(HuntForm):
    scheme = forms.ChoiceField(
        label="Answers",
        choices=lambda: [(name, scheme["title"]) for name, scheme in fixture("schemes").items()],
        widget=forms.RadioSelect,
    )
    wanted = NamesField(
        longest=TAG_LENGTH,
        required=False,
        label="Classes that are finds",
        help_text="Such as: ring, lens",
    )
    others = NamesField(
        longest=TAG_LENGTH,
        required=False,
        label="Other classes",
        help_text="Such as: spiral, elliptical",
    )
    field_order = ["question", "scheme", "wanted", "others", "ranker"]

    def clean(self) -> None:
        if self.cleaned_data.get("scheme") != "classes":
            self.cleaned_data |= {"wanted": [], "others": []}
            return
        wanted, others = (self.cleaned_data.get(name, []) for name in ("wanted", "others"))
        if not wanted:
            raise forms.ValidationError("Name at least one class that is a find.")
        names = [name.casefold() for name in ("reject", *wanted, *others)]
        if len(set(names)) < len(names) or len(names) > 1 + MAX_CLASSES:
            raise forms.ValidationError(
                f"Give up to {MAX_CLASSES} different names, other than reject."
            )


class SettingsForm(HuntForm):
    taste = forms.ModelChoiceField(
        User.objects.none(), label="Learn from", required=False, empty_label="the whole team"
    )
    tags = NamesField(
        longest=TAG_LENGTH,
        required=False,
        help_text="Separated by commas. Shift and 1 to 9 set them.",
    )
    audit_share = _share(
        "Audits in the queue",
        "Drawn at random, to tell how many finds are left.",
        [0.02, 0.05, 0.1, 0.25, 0.5],
    )
    overlap_share = _share(
        "Seen by two people",
        "A blind second opinion, to measure agreement.",
        [0.05, 0.1, 0.2, 0.5, 1.0],
    )
    implant_share = _share(
        "Implants in the queue", "To measure how many real sources people miss.", [0.05, 0.1, 0.25]
    )
    repeats = forms.ChoiceField(
        label="Repeated detections of one source", choices=Hunt.Repeats.choices
    )
    repeat_arcsec = forms.FloatField(
        label="The same position is within (″)", min_value=0.001, max_value=60
    )

    def __init__(self, data: Any, hunt: Hunt) -> None:
        super().__init__(
            data, hunt.dataset, {name: getattr(hunt, name) for name in self.base_fields}
        )
        self.fields["taste"].queryset = User.objects.filter(membership__dataset=hunt.dataset)  # type: ignore[attr-defined]
        if not hunt.dataset.implant_lists.exists():
            del self.fields["implant_share"]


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


class ExampleForm(forms.Form):
    ids = NamesField(
        required=False,
        label="Candidates that you would call finds",
        help_text="Ids, separated by commas.",
    )
    file = forms.FileField(
        required=False,
        label="Or stamps from elsewhere",
        help_text="One stamp, or an archive of up to 200.",
    )
