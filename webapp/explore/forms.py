from django import forms


class CrossmatchForm(forms.Form):
    file = forms.FileField(label="Catalogue of known objects")
    radius_arcsec = forms.FloatField(
        label="Match within (″)", initial=2, min_value=0.001, max_value=3600
    )
