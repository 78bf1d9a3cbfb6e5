"""What every response passes through."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from skyglean.sky.errors import InputError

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
        if not isinstance(error, InputError):
            return None
        if "text/html" in request.headers.get("Accept", ""):
            return render(request, "400.html", {"message": error}, status=400)
        return HttpResponse(str(error), content_type="text/plain; charset=utf-8", status=400)
