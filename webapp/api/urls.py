from django.contrib.auth.decorators import login_not_required
from django.urls import URLPattern, path

from skyglean.webapp.api.routes import api

# The operations check a token in place of a session. The pages that describe them need a session.
_DESCRIBING = ("openapi-json", "openapi-view", "api-root")
_urls = api.urls
for _pattern in _urls[0]:
    if isinstance(_pattern, URLPattern) and _pattern.name not in _DESCRIBING:
        login_not_required(_pattern.callback)

urlpatterns = [path("api/", _urls)]
