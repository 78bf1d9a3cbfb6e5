import re

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from skyglean.webapp.accounts import forms, tokens
from skyglean.webapp.datasets.models import Dataset, Role
from skyglean.webapp.teams.models import Invitation
from tests.web.driving import answers_of, label

PASSWORD = "three new moons"


@pytest.fixture
def stranger():
    return Client(HTTP_HOST="localhost")


@pytest.fixture
def manage(client, hunt):
    def post(**form):
        return client.post(reverse("team", args=[hunt.dataset_id]), form, follow=True)

    return post


def sign_in(browser, username, password):
    return browser.post(reverse("sign-in"), {"username": username, "password": password})


def test_invitation_makes_one_account_with_its_role(manage, stranger, hunt):
    link = manage(invite="viewer").context["link"]
    stranger.post(link, {"username": "new", "password1": PASSWORD, "password2": PASSWORD})
    assert hunt.dataset.memberships.get(user__username="new").role == Role.VIEWER
    assert stranger.get(reverse("finds", args=[hunt.pk])).status_code == 200
    assert stranger.get(link).status_code == 400


def test_old_or_cancelled_invitation_is_refused(manage, stranger):
    old = manage(invite="vetter").context["link"]
    Invitation.objects.update(created_at=timezone.now() - tokens.LINK_LIFE)
    assert stranger.get(old).status_code == 400
    cancelled = manage(invite="vetter").context["link"]
    manage(cancel="")
    assert stranger.get(cancelled).status_code == 400


def test_invitation_never_lowers_a_role(manage, client, hunt, owner):
    client.post(manage(invite="viewer").context["link"])
    assert hunt.dataset.memberships.get(user=owner).role == Role.OWNER


def test_removed_member_loses_access_and_their_labels_stay(manage, stranger, hunt, teammate):
    label(hunt, {1: 5}, teammate)
    stranger.force_login(teammate)
    manage(member="teammate", role="")
    assert stranger.get(hunt.get_absolute_url()).status_code == 404
    assert answers_of(hunt) == {1: "5"}


def test_last_owner_cannot_step_down(manage, hunt, owner):
    assert "needs an owner" in manage(member=owner.username, role="viewer").text
    assert hunt.dataset.memberships.get().role == Role.OWNER


def test_reset_link_works_once_and_ends_other_sessions(manage, stranger, teammate):
    elsewhere = Client(HTTP_HOST="localhost")
    elsewhere.force_login(teammate)
    link = manage(reset="teammate").context["link"]
    stranger.post(link, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert (stranger.get("/").status_code, elsewhere.get("/").status_code) == (200, 302)
    assert stranger.get(link).status_code == 400


def test_owner_cannot_reset_their_way_into_another_dataset(manage, client, hunt, teammate, owner):
    second = User.objects.create_user("second")
    hunt.dataset.memberships.create(user=second, role=Role.OWNER)
    client.force_login(second)
    assert manage(reset="teammate").context["link"]
    Dataset.objects.create(name="Private").memberships.create(user=teammate, role=Role.OWNER)
    for name in ("teammate", owner.username):
        assert not manage(reset=name).context["link"]


def test_password_change_needs_the_old_one(stranger, teammate):
    stranger.force_login(teammate)
    for old, changed in (("wrong", False), ("a long old password", True)):
        form = {"old_password": old, "new_password1": PASSWORD, "new_password2": PASSWORD}
        stranger.post(reverse("account"), form)
        teammate.refresh_from_db()
        assert teammate.check_password(PASSWORD) is changed


def test_guessing_passwords_is_cut_short(stranger, teammate):
    assert (
        sign_in(Client(HTTP_HOST="localhost"), "teammate", "a long old password").status_code == 302
    )
    for _ in range(forms.MAX_GUESSES):
        sign_in(stranger, "teammate", "guess")
    assert "Too many" in sign_in(stranger, "teammate", "a long old password").text


def test_api_token_is_shown_once_and_can_be_revoked(client, owner):
    secret = re.search(
        "<code>(.*?)</code>", client.post(reverse("account"), {"token_name": "x"}).text
    )[1]
    headers = {"Authorization": f"Bearer {secret}"}
    assert secret not in client.get(reverse("account")).text
    assert client.get("/api/datasets", headers=headers).status_code == 200
    client.post(reverse("account"), {"revoke": owner.tokens.get().pk})
    assert client.get("/api/datasets", headers=headers).status_code == 401
