from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from skyglean.sky.errors import InputError
from skyglean.webapp.accounts.access import user_of
from skyglean.webapp.datasets.access import owners_dataset_view
from skyglean.webapp.datasets.models import Dataset, Role
from skyglean.webapp.hunts.access import hunt_view
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.submissions import errors_as_messages
from skyglean.webapp.teams import members
from skyglean.webapp.teams.comments import tags_by_row
from skyglean.webapp.teams.models import NOTE_LENGTH, Comment

ROLES = {role.label: role for role in Role}


@never_cache
@owners_dataset_view
def team(request: HttpRequest, dataset: Dataset) -> HttpResponse:
    """A link is shown once, in the reply to the request that made it."""
    link = None
    if "cancel" in request.POST:
        dataset.invitations.all().delete()
    if role := ROLES.get(request.POST.get("invite", "")):
        link = reverse("join", args=[members.invite(dataset, role)])
    if username := request.POST.get("reset"):
        member = get_object_or_404(dataset.memberships, user__username=username).user
        with errors_as_messages(request):
            link = reverse("reset", args=[members.reset_link_secret(user_of(request), member)])
    if username := request.POST.get("member"):
        membership = get_object_or_404(dataset.memberships, user__username=username)
        with errors_as_messages(request):
            members.set_role(membership, ROLES.get(request.POST.get("role", "")))
            messages.success(request, "Saved.")
        return redirect("home") if membership.user == request.user else redirect("team", dataset.pk)

    context = {
        "dataset": dataset,
        "roles": ROLES,
        "link": link and request.build_absolute_uri(settings.PUBLIC_URL + link),
        "invited": members.open_invitations().filter(dataset=dataset).count(),
    }
    return render(request, "teams/team.html", context)


@login_not_required
@never_cache
def join(request: HttpRequest, secret: str) -> HttpResponse:
    invitation = members.find_invitation(secret)
    is_new = not request.user.is_authenticated
    form: UserCreationForm[User] | None = UserCreationForm(request.POST or None) if is_new else None
    if request.method == "POST" and (form is None or form.is_valid()):
        with transaction.atomic():
            user = form.save() if form else user_of(request)
            members.accept(invitation, user)
        if is_new:
            login(request, user)
        return redirect(invitation.dataset)
    return render(request, "teams/join.html", {"invitation": invitation, "form": form})


@hunt_view
def comments(request: HttpRequest, hunt: Hunt, row: int) -> HttpResponse:
    about = hunt.comments.filter(row=row)
    if request.method == "POST":
        tag, note = request.POST.get("tag", ""), request.POST.get("note", "").strip()
        if len(note) > NOTE_LENGTH:
            raise InputError(f"A note holds {NOTE_LENGTH:,} characters at most.")
        if tag in hunt.tags:
            is_on = tag in tags_by_row(about).get(row, [])
            kind = Comment.Kind.UNTAG if is_on else Comment.Kind.TAG
            hunt.comments.create(row=row, user=user_of(request), kind=kind, text=tag)
        elif note:
            hunt.comments.create(row=row, user=user_of(request), kind=Comment.Kind.NOTE, text=note)

    notes = about.filter(kind=Comment.Kind.NOTE).select_related("user")
    if "own" in request.GET:  # The candidate is being shown blind.
        about, notes = about.filter(user=user_of(request)), notes.filter(user=user_of(request))
    context = {"hunt": hunt, "row": row, "notes": notes, "tagged": tags_by_row(about).get(row, [])}
    return render(request, "teams/comments.html", context)
