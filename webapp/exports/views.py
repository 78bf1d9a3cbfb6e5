import tempfile
from collections.abc import Callable
from functools import partial
from typing import BinaryIO

from django.conf import settings
from django.http import FileResponse, Http404, HttpRequest, QueryDict
from django.utils.text import slugify

from skyglean.sky.export import WRITERS, Selection
from skyglean.webapp.archive.search import searched
from skyglean.webapp.explore.queries import Query
from skyglean.webapp.exports.paper import write_bundle
from skyglean.webapp.exports.selections import select, select_rows
from skyglean.webapp.hunts.access import hunt_view
from skyglean.webapp.hunts.columns import Columns
from skyglean.webapp.hunts.models import Hunt


@hunt_view
def download(request: HttpRequest, hunt: Hunt) -> FileResponse:
    name = request.GET.get("select", "all")
    writer = WRITERS.get(request.GET.get("format", "csv"))
    if writer is None:
        raise Http404
    selection = _selection(hunt, name, request.GET)
    return attachment(
        partial(writer.write, selection), slugify(f"{hunt.dataset} {hunt} {name}") + writer.suffix
    )


@hunt_view
def paper(request: HttpRequest, hunt: Hunt) -> FileResponse:
    return attachment(partial(write_bundle, hunt), slugify(f"{hunt.dataset} {hunt} paper") + ".zip")


def attachment(write: Callable[[BinaryIO], None], filename: str) -> FileResponse:
    stream = tempfile.TemporaryFile(dir=settings.HOME)  # noqa: SIM115  The response closes it.
    write(stream)
    stream.seek(0)
    return FileResponse(stream, as_attachment=True, filename=filename)


def _selection(hunt: Hunt, name: str, parameters: QueryDict) -> Selection:
    """A named selection, or what the table or the archive's search shows for these parameters."""
    if name == "query":
        query = Query(hunt, parameters)
        return select_rows(query.columns, query.rows())
    if name == "search":
        return select_rows(Columns(hunt), searched(hunt, parameters).rows)
    return select(hunt, name)
