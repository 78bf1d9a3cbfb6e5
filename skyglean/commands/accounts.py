"""`skyglean reset-password`."""

from typing import Annotated

import typer

from skyglean.commands.session import open_data_folder
from skyglean.sky.errors import InputError


def reset_password(username: Annotated[str, typer.Argument(help="Whose.")]) -> None:
    """Print a link at which somebody can choose a new password."""
    owner = open_data_folder()

    from django.conf import settings
    from django.contrib.auth.models import User
    from django.urls import reverse

    from skyglean.webapp.teams.members import reset_link_secret

    member = User.objects.filter(username=username).first()
    if member is None:
        raise InputError(f"There is no account called {username}.")
    path = reverse("reset", args=[reset_link_secret(owner, member)])
    print(f"{settings.PUBLIC_URL or 'On the server, open '}{path}")
