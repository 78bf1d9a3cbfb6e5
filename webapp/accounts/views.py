from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import SetPasswordForm
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache

from skyglean.sky.errors import InputError
from skyglean.webapp.accounts import tokens
from skyglean.webapp.accounts.access import user_of
from skyglean.webapp.accounts.forms import SignInForm, password_form
from skyglean.webapp.accounts.models import Token


@login_not_required
@never_cache
def sign_in(request: HttpRequest) -> HttpResponse:
    token, form = request.GET.get("token", ""), SignInForm(request, request.POST or None)
    user = form.get_user() if form.is_valid() else tokens.redeem(token) if token else None
    if user is None and not request.user.is_authenticated:
        context = {"form": form, "refused": bool(token)}
        return render(request, "accounts/sign_in.html", context, status=403 if token else 200)

    # Signing in again would change the CSRF token under the tabs that are already open.
    if user and user != request.user:
        login(request, user)
    destination = request.GET.get("next", "")
    is_ours = destination.startswith("/") and url_has_allowed_host_and_scheme(destination, None)
    return HttpResponseRedirect(destination if is_ours else "/")


@never_cache
def account(request: HttpRequest) -> HttpResponse:
    user, asked = user_of(request), request.POST
    api_tokens = user.tokens.filter(purpose=Token.Purpose.API).order_by("pk")
    form = password_form(user, asked if "new_password1" in asked else None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is changed.")
        return redirect("account")
    if asked.get("revoke", "").isdecimal():
        api_tokens.filter(pk=asked["revoke"]).delete()
    name = asked.get("token_name", "").strip()[:100]
    secret = name and tokens.issue(user, Token.Purpose.API, name)
    return render(
        request, "accounts/account.html", {"form": form, "tokens": api_tokens, "secret": secret}
    )


@login_not_required
@never_cache
def reset_password(request: HttpRequest, secret: str) -> HttpResponse:
    token = tokens.find(secret, Token.Purpose.RESET)
    if token is None:
        raise InputError("This link has been used or has expired. Ask an owner for another.")
    form = SetPasswordForm(token.user, request.POST or None)
    if form.is_valid():
        token.user.tokens.all().delete()  # The old password may have been in other hands.
        login(request, form.save())
        return redirect("home")
    return render(request, "accounts/reset.html", {"form": form, "whose": token.user})
