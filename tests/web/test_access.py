import re
import uuid

import pytest
from django.urls import URLResolver, get_resolver, reverse

from skyglean.webapp.accounts import tokens
from skyglean.webapp.accounts.models import SignInToken
from skyglean.webapp.jobs.models import Job
from skyglean.webapp.uploads.models import Upload


def routes(patterns=None, prefix="/"):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, prefix + str(entry.pattern))
        else:
            yield prefix + str(entry.pattern)


@pytest.fixture
def addresses(stamp_hunt, owner):
    """Every route, filled in with things that belong to the owner."""
    keys = {
        "datasets": stamp_hunt.dataset.pk,
        "hunts": stamp_hunt.pk,
        "jobs": Job.objects.get(kind="import").pk,
        "import": Upload.objects.create(user=owner).pk,
    }

    def fill(route):
        address = route.replace("<key>", keys.get(route.split("/")[1], ""))
        address = address.replace("<batch>", stamp_hunt.dataset.batches.get().pk)
        return re.sub("<.*?>", "1", re.sub("<uuid:.*?>", str(uuid.uuid4()), address))

    return {route: fill(route) for route in routes() if route != "/sign-in/"}


def test_every_route_needs_a_signed_in_user(client, addresses):
    client.logout()
    assert len(addresses) > 20
    for address in addresses.values():
        for response in (client.get(address), client.post(address)):
            assert response.status_code == 302, address
            assert response.url.startswith("/sign-in/"), address


def test_outsider_gets_nothing_from_any_route(client, addresses, outsider):
    client.force_login(outsider)
    for address in (address for route, address in addresses.items() if "<key>" in route):
        assert {client.get(address).status_code, client.post(address).status_code} <= {404, 405}
    assert "Stamps" not in client.get("/").text


def test_token_signs_in_and_leaves_the_address_bar(client, owner, hunt):
    client.logout()
    response = client.get(reverse("sign-in"), {"token": tokens.issue(owner), "next": "/import/"})
    assert response.url == "/import/"
    assert client.get(hunt.get_absolute_url()).status_code == 200


@pytest.mark.parametrize("destination", ["https://example.org/", "//example.org/", "home"])
def test_sign_in_never_leads_off_the_site(client, owner, destination):
    assert client.get(reverse("sign-in"), {"next": destination}).url == "/"


def test_wrong_token_is_refused(client, owner):
    client.logout()
    tokens.issue(owner)
    assert client.get(reverse("sign-in"), {"token": "guess"}).status_code == 403


def test_single_use_token_works_once(owner):
    token = tokens.issue(owner, single_use=True)
    assert [tokens.redeem(token), tokens.redeem(token)] == [owner, None]


def test_tokens_are_stored_hashed(owner):
    assert tokens.issue(owner) not in str(list(SignInToken.objects.values()))


def test_post_without_a_csrf_token_is_refused(client, hunt):
    client.handler.enforce_csrf_checks = True
    assert client.post(reverse("candidate", args=[hunt.pk, 0]), {"answer": "5"}).status_code == 403
    assert not hunt.verdicts.exists()


def test_another_host_name_is_refused(client):
    assert client.get("/", HTTP_HOST="example.org").status_code == 400
