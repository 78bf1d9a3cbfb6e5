import re
import uuid

import pytest
from django.urls import URLResolver, get_resolver, reverse

from skyglean.sky.errors import InputError
from skyglean.webapp.accounts import tokens
from skyglean.webapp.accounts.models import Token
from skyglean.webapp.datasets.models import Role
from skyglean.webapp.datasets.orders import ImportOrder
from skyglean.webapp.jobs.models import Job, Lane
from skyglean.webapp.uploads.models import Upload


def routes(patterns=None, prefix="/"):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, prefix + str(entry.pattern))
        else:
            yield prefix + str(entry.pattern)


OPEN_ROUTES = {"/sign-in/", "/join/<secret>/", "/reset/<secret>/"}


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
        address = re.sub(r"(\w+)/<key>", lambda found: f"{found[1]}/{keys[found[1]]}", route)
        address = address.replace("<batch>", stamp_hunt.dataset.batches.get().pk)
        return re.sub("<.*?>", "1", re.sub(r"<(uuid:)?step>", str(uuid.uuid4()), address))

    return {route: fill(route) for route in routes() if route not in OPEN_ROUTES}


def statuses(client, address, user=None):
    """Of a GET and a POST that would pass the API's checks of their shape."""
    headers = {"Authorization": f"Bearer {tokens.issue(user, Token.Purpose.API)}"} if user else {}
    body = {"answers": {"s00": "5"}}
    return (
        client.get(address, headers=headers).status_code,
        client.post(f"{address}?id=s00", body, "application/json", headers=headers).status_code,
    )


def test_every_route_needs_a_signed_in_user(client, addresses):
    client.logout()
    assert len(addresses) > 60
    for address in addresses.values():
        if 302 in (found := statuses(client, address)):
            assert found == (302, 302), address
            assert client.get(address).url.startswith("/sign-in/"), address
        else:
            assert set(found) - {405} == {401}, address


def test_outsider_gets_nothing_from_any_route(client, addresses, outsider):
    client.force_login(outsider)
    for address in (address for route, address in addresses.items() if "<key>" in route):
        assert set(statuses(client, address, outsider)) - {405} == {404}, address
    token = tokens.issue(outsider, Token.Purpose.API)
    assert client.get("/api/datasets", headers={"Authorization": f"Bearer {token}"}).json() == []
    assert "Stamps" not in client.get("/").text


def test_viewer_can_change_nothing(client, addresses, stamp_hunt, outsider):
    stamp_hunt.dataset.memberships.create(user=outsider, role=Role.VIEWER)
    client.force_login(outsider)
    for route, address in addresses.items():
        if re.search("(hunts|datasets)/<key>", route):
            assert statuses(client, address, outsider)[1] in (403, 405), address
    for page in ("finds", "progress", "table", "archive", "export"):
        assert client.get(reverse(page, args=[stamp_hunt.pk])).status_code == 200


def test_vetter_labels_but_does_not_manage(client, hunt, teammate):
    client.force_login(teammate)
    assert client.post(reverse("candidate", args=[hunt.pk, 0]), {"answer": "5"}).status_code == 302
    for name in ("hunt-settings", "train", "upload-implants", "restrict-queue"):
        assert client.post(reverse(name, args=[hunt.pk])).status_code == 403
    for name in ("team", "new-hunt", "crossmatch"):
        assert client.post(reverse(name, args=[hunt.dataset_id])).status_code == 403
    with pytest.raises(InputError, match="taken"):
        ImportOrder(hunt.dataset.name).submit(teammate, Lane.BATCH)


def test_token_signs_in_and_leaves_the_address_bar(client, owner, hunt):
    client.logout()
    response = client.get(
        reverse("sign-in"), {"token": tokens.issue(owner, Token.Purpose.SERVER), "next": "/import/"}
    )
    assert response.url == "/import/"
    assert client.get(hunt.get_absolute_url()).status_code == 200


@pytest.mark.parametrize("destination", ["https://example.org/", "//example.org/", "home"])
def test_sign_in_never_leads_off_the_site(client, owner, destination):
    assert client.get(reverse("sign-in"), {"next": destination}).url == "/"


def test_wrong_token_is_refused(client, owner):
    client.logout()
    tokens.issue(owner, Token.Purpose.SERVER)
    assert client.get(reverse("sign-in"), {"token": "guess"}).status_code == 403


def test_single_use_token_works_once(owner):
    token = tokens.issue(owner, Token.Purpose.BROWSER)
    assert [tokens.redeem(token), tokens.redeem(token)] == [owner, None]


def test_token_is_good_only_for_its_own_purpose(owner):
    assert tokens.redeem(tokens.issue(owner, Token.Purpose.API)) is None
    assert tokens.redeem(tokens.issue(owner, Token.Purpose.RESET)) is None


def test_tokens_are_stored_hashed(owner):
    assert tokens.issue(owner, Token.Purpose.API) not in str(list(Token.objects.values()))


def test_post_without_a_csrf_token_is_refused(client, hunt):
    client.handler.enforce_csrf_checks = True
    assert client.post(reverse("candidate", args=[hunt.pk, 0]), {"answer": "5"}).status_code == 403
    assert not hunt.verdicts.exists()


def test_another_host_name_is_refused(client):
    assert client.get("/", HTTP_HOST="example.org").status_code == 400
