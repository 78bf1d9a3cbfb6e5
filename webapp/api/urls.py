from django.contrib.auth.decorators import login_not_required
from django.urls import path

from skyglean.webapp.api.routes import api

# The operations check a token in place of a session. The pages that describe them need a session.
_patterns, *_names = api.urls
for _pattern in _patterns:
    if _pattern.name not in ("openapi-json", "openapi-view", "api-root"):
        login_not_required(_pattern.callback)  # type: ignore[union-attr]

urlpatterns = [path("api/", (_patterns, *_names))]  # type: ignore[call-overload]
