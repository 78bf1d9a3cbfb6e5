"""Sign-in tokens, and the account of the person who runs skyglean."""

import getpass
import hashlib
import secrets

from django.contrib.auth.models import User
from django.db import transaction

from skyglean.webapp.accounts.models import SignInToken


@transaction.atomic
def local_user() -> User:
    """The account that the command line acts as."""
    first = User.objects.filter(is_superuser=True).order_by("pk").first()
    return first or User.objects.create_superuser(getpass.getuser())


def issue(user: User, *, single_use: bool = False) -> str:
    token = secrets.token_urlsafe(24)
    SignInToken.objects.create(digest=_digest(token), user=user, single_use=single_use)
    return token


def redeem(token: str) -> User | None:
    matching = SignInToken.objects.filter(digest=_digest(token), user__is_active=True)
    found = matching.first()
    # Deleting decides, so that two requests cannot both spend a single-use token.
    if found is None or (found.single_use and not matching.delete()[0]):
        return None
    return found.user


def revoke_all(user: User) -> None:
    SignInToken.objects.filter(user=user).delete()


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
