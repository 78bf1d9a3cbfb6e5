from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache

from skyglean.webapp.accounts import tokens


@login_not_required
@never_cache
def sign_in(request: HttpRequest) -> HttpResponse:
    token = (request.POST.get("token") or request.GET.get("token", "")).strip()
    user = tokens.redeem(token) if token else None
    if user is None and not request.user.is_authenticated:
        context = {"refused": bool(token)}
        return render(request, "accounts/sign_in.html", context, status=403 if token else 200)

    # Signing in again would change the CSRF token under the tabs that are already open.
    if user and user != request.user:
        login(request, user)
    destination = request.GET.get("next", "")
    is_ours = destination.startswith("/") and url_has_allowed_host_and_scheme(destination, None)
    return HttpResponseRedirect(destination if is_ours else "/")
