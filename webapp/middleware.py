"""What every response passes through."""

import sys
from collections.abc import Callable

from django.db import DataError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from skyglean.sky.errors import InputError
from skyglean.webapp import outages

POLICY = (
    "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
    "img-src 'self' data:; object-src 'none'"
)

Handler = Callable[[HttpRequest], HttpResponse]


def content_security_policy(get_response: Handler) -> Handler:
    def add_policy(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response["Content-Security-Policy"] = POLICY
        return response

    return add_policy


class InputErrorMiddleware(MiddlewareMixin):
    """Answer an `InputError` with its message: as a page for people, and as text for scripts."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, DataError):  # PostgreSQL is stricter than SQLite.
            error = InputError("Some of that text is too long, or holds a NUL character.")
        if not isinstance(error, InputError):
            return None
        if "text/html" in request.headers.get("Accept", ""):
            return render(request, "400.html", {"message": error}, status=400)
        return HttpResponse(str(error), content_type="text/plain; charset=utf-8", status=400)


def server_error(request: HttpRequest) -> HttpResponse:
    """Neither reply touches the database, which may be what has failed."""
    message = outages.explain(sys.exception())
    status = 503 if message else 500
    if "text/html" in request.headers.get("Accept", ""):
        return HttpResponse(render_to_string("500.html", {"message": message}), status=status)
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": message or "Something went wrong."}, status=status)
    return HttpResponse(message or "", content_type="text/plain; charset=utf-8", status=status)
