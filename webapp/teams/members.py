"""Who belongs to a dataset, and in what role."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from skyglean.sky.errors import InputError
from skyglean.webapp.accounts import tokens
from skyglean.webapp.accounts.models import Token
from skyglean.webapp.datasets.models import Dataset, Membership, Role
from skyglean.webapp.hunts.rankings import request_ranking
from skyglean.webapp.teams.models import Invitation


def invite(dataset: Dataset, role: Role) -> str:
    secret = tokens.new_secret()
    dataset.invitations.create(digest=tokens.digest(secret), role=role)
    return secret


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(created_at__gt=timezone.now() - tokens.LINK_LIFE)


def find_invitation(secret: str) -> Invitation:
    invitation = open_invitations().filter(digest=tokens.digest(secret)).first()
    if invitation is None:
        raise InputError("This invitation has been used or has expired. Ask for another.")
    return invitation


@transaction.atomic
def accept(invitation: Invitation, user: User) -> None:
    """Somebody who already belongs keeps the higher of the two roles."""
    if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:
        raise InputError("Somebody else has just used this invitation.")
    memberships = invitation.dataset.memberships
    memberships.get_or_create(user=user, defaults={"role": invitation.role})
    memberships.filter(user=user, role__lt=invitation.role).update(role=invitation.role)


@transaction.atomic
def set_role(membership: Membership, role: Role | None) -> None:
    """None takes the person out of the dataset. Their labels stay."""
    dataset = membership.dataset
    dataset.lock()
    try:
        membership.refresh_from_db()
    except Membership.DoesNotExist as error:
        raise InputError("That person has just left the dataset.") from error
    if membership.role == Role.OWNER and role != Role.OWNER:
        dataset.invitations.all().delete()  # Or they could come back by a link that they made.
    if role is None:
        membership.delete()
        for hunt in dataset.hunts.filter(taste=membership.user):
            dataset.hunts.filter(pk=hunt.pk).update(taste=None)
            request_ranking(hunt)
    else:
        membership.role = role
        membership.save()
    if not dataset.memberships.filter(role=Role.OWNER).exists():
        raise InputError("A dataset needs an owner. Make somebody else one first.")


def reset_link_secret(owner: User, member: User) -> str:
    """Whoever holds the link becomes that person, so it must open nothing new to the owner."""
    elsewhere = Dataset.objects.visible_to(member).exclude(
        pk__in=Dataset.objects.visible_to(owner, Role.OWNER)
    )
    if not owner.is_superuser and (member.is_superuser or elsewhere.exists()):
        raise InputError(
            f"{member} also works on datasets that you do not own, so only the person who runs "
            f"the server can reset their password: skyglean reset-password {member}"
        )
    return tokens.issue(member, Token.Purpose.RESET)
