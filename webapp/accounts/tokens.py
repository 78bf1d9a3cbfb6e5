"""Tokens, and the account of the person who runs skyglean."""

import getpass
import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from skyglean.webapp.accounts.models import Token

LINK_LIFE = timedelta(days=7)  # Of an invitation or a password reset.


@transaction.atomic
def local_user() -> User:
    """The account that the command line acts as."""
    first = User.objects.filter(is_superuser=True).order_by("pk").first()
    return first or User.objects.create_superuser(getpass.getuser())


def new_secret() -> str:
    return secrets.token_urlsafe(24)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def issue(user: User, purpose: Token.Purpose, name: str = "") -> str:
    """A new token. Unless it is for the API, it takes the place of any earlier one."""
    if purpose != Token.Purpose.API:
        user.tokens.filter(purpose=purpose).delete()
    secret = new_secret()
    user.tokens.create(digest=digest(secret), purpose=purpose, name=name)
    return secret


def find(secret: str, *purposes: Token.Purpose) -> Token | None:
    matching = Token.objects.filter(
        digest=digest(secret), purpose__in=purposes, user__is_active=True
    )
    expired = {"purpose": Token.Purpose.RESET, "created_at__lt": timezone.now() - LINK_LIFE}
    return matching.exclude(**expired).select_related("user").first()


def redeem(secret: str) -> User | None:
    """The user whom a sign-in link stands for."""
    token = find(secret, Token.Purpose.SERVER, Token.Purpose.BROWSER)
    # Deleting decides, so that two requests cannot both spend a token that is good once.
    if token is None or (token.purpose == Token.Purpose.BROWSER and not token.delete()[0]):
        return None
    return token.user
