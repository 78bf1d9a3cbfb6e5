from django import forms
from django.http import HttpRequest

from skyglean.sky.render import COLOUR_MAPS, STRETCHES, Look


class LookForm(forms.Form):
    stretch = forms.ChoiceField(choices=[(name, name) for name in STRETCHES])
    contrast = forms.IntegerField(min_value=-4, max_value=12)
    band = forms.CharField()
    colour_map = forms.ChoiceField(choices=[(name, name) for name in COLOUR_MAPS])


def look_of(request: HttpRequest) -> Look:
    """The look in the query string. Whatever is missing or invalid takes its default."""
    form = LookForm(request.GET)
    form.is_valid()
    return Look(**form.cleaned_data)
