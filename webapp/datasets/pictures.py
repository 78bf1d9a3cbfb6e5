"""Views that return a picture of one candidate."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import cache_control

from skyglean.sky.render import main_panel, panels, to_png
from skyglean.sky.render import render as render_panel
from skyglean.webapp.datasets import plots
from skyglean.webapp.datasets.access import dataset_view
from skyglean.webapp.datasets.forms import look_of
from skyglean.webapp.datasets.models import Dataset


@cache_control(private=True, max_age=24 * 3600)
@dataset_view
def stamp(request: HttpRequest, dataset: Dataset, row: int) -> HttpResponse:
    """One panel of the stamp; for a candidate without one, its light curve or its columns."""
    pixels = dataset.store.stamp(row)
    if pixels is None:
        plot = plots.light_curve_plot(dataset.store, row)
        context = {"plot": plot, "bars": [] if plot else plots.profile(dataset.store, row)}
        return render(request, "datasets/thumbnail.svg", context, content_type="image/svg+xml")

    look = look_of(request)
    panel = request.GET.get("panel") or main_panel(pixels, look)
    if panel not in panels(pixels, look):
        raise Http404
    return HttpResponse(to_png(render_panel(pixels, panel, look)), content_type="image/png")
