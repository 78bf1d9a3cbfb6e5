import tempfile

from django.conf import settings
from django.http import FileResponse, Http404, HttpRequest
from django.utils.text import slugify

from skyglean.sky.export import WRITERS
from skyglean.webapp.archive.search import searched
from skyglean.webapp.exports.selections import select, select_rows
from skyglean.webapp.hunts.access import hunt_view
from skyglean.webapp.hunts.models import Hunt


@hunt_view
def download(request: HttpRequest, hunt: Hunt) -> FileResponse:
    name = request.GET.get("select", "all")
    writer = WRITERS.get(request.GET.get("format", "csv"))
    if writer is None:
        raise Http404
    selection = (
        select_rows(hunt, searched(hunt, request.GET).rows)
        if name == "search"
        else select(hunt, name)
    )
    stream = tempfile.TemporaryFile(dir=settings.HOME)  # noqa: SIM115  The response closes it.
    writer.write(selection, stream)
    stream.seek(0)
    stem = slugify(f"{hunt.dataset} {hunt} {name}")
    return FileResponse(stream, as_attachment=True, filename=stem + writer.suffix)
