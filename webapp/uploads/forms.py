from dataclasses import Field, fields
from typing import Any, get_args

from django import forms

from skyglean.ml.features import EXTRACTORS
from skyglean.sky.formats import ReadOptions
from skyglean.webapp.datasets.models import NAME_LENGTH

_FIELD_FOR = {str: forms.CharField, int: forms.IntegerField, float: forms.FloatField}
_READING = [option for option in fields(ReadOptions) if not option.metadata.get("labels")]
FILE_OPTIONS = [option.name for option in _READING if option.metadata.get("path")]


class ImportForm(forms.Form):
    """The options of `skyglean import`, less those that would name something on the server."""

    name = forms.CharField(
        max_length=NAME_LENGTH, help_text="The name of an existing dataset adds a batch to it."
    )
    features = forms.ChoiceField(
        choices=[("", "the usual ones"), *((name, name) for name in EXTRACTORS)], required=False
    )
    reject_if = forms.CharField(
        required=False, help_text="Rows to send straight to the archive, such as drb < 0.5."
    )
    id_prefix = forms.CharField(required=False, help_text="Put before every id in this batch.")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields.update({option.name: _form_field(option) for option in _READING})

    @property
    def main_fields(self) -> list[forms.BoundField]:
        return [self["name"]]

    @property
    def further_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name != "name"]

    def reading(self) -> dict[str, Any]:
        """The `ReadOptions` that were filled in, apart from files."""
        names = [option.name for option in _READING if option.name not in FILE_OPTIONS]
        given = {name: self.cleaned_data.get(name) for name in names}
        return {name: value for name, value in given.items() if value not in (None, "")}


def _form_field(option: Field[Any]) -> forms.Field:
    kind = get_args(option.type)[0]
    common = {"required": False, "help_text": option.metadata["help"]}
    if option.name in FILE_OPTIONS:
        return forms.FileField(**common)
    if choices := option.metadata.get("choices"):
        pairs = [("", "work it out"), *((choice, choice) for choice in choices)]
        return forms.TypedChoiceField(choices=pairs, coerce=kind, **common)
    return _FIELD_FOR[kind](**common)
