from typing import Any

from django import template
from django.http import QueryDict

from skyglean.sky.export import WRITERS
from skyglean.webapp.hunts.models import Hunt

register = template.Library()


@register.inclusion_tag("exports/form.html")
def export_form(hunt: Hunt, *selections: str, query: QueryDict | None = None) -> dict[str, Any]:
    """A download button, offering only the formats that the dataset can fill."""
    store = hunt.dataset.store
    lacking = set() if store.channels else {"stamps", "sheet"}
    if "ra_deg" not in store.catalogue.column_names:
        lacking.add("regions")
    writers = {name: writer for name, writer in WRITERS.items() if name not in lacking}
    return {"hunt": hunt, "selections": selections, "writers": writers, "query": query}
