"""Who works on a collection, and the invitations by which they join."""

import secrets
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import Role, User
from accounts.services import hash_secret
from curation.models import Collection, Invitation, Membership
from curation.services._rows import lock_collection
from jobs.errors import UserError
from jobs.fence import writing

__all__ = [
    "accept_invitation",
    "find_invitation",
    "invite",
    "open_invitations",
    "remove_member",
    "revoke_invitation",
    "set_role",
]

INVITATION_LIFETIME = timedelta(days=7)


def set_role(collection: Collection, user: User, role: Role) -> Membership:
    with writing():
        lock_collection(collection)
        if role != Role.OWNER:
            _keep_an_owner(collection, user)
        return Membership.objects.update_or_create(
            collection=collection, user=user, defaults={"role": role}
        )[0]


def remove_member(collection: Collection, user: User) -> None:
    with writing():
        lock_collection(collection)
        _keep_an_owner(collection, user)
        collection.memberships.filter(user=user).delete()


def _keep_an_owner(collection: Collection, leaving: User) -> None:
    owners = collection.memberships.filter(role=Role.OWNER)
    if list(owners.values_list("user", flat=True)) == [leaving.pk]:
        raise UserError("A collection needs an owner. Make somebody else an owner first.")


def invite(collection: Collection, role: Role, by: User, note: str = "") -> tuple[Invitation, str]:
    """The invitation and the secret of its link, which cannot be read again."""
    secret = secrets.token_urlsafe(32)
    invitation = Invitation.objects.create(
        collection=collection,
        role=role,
        note=note.strip()[:200],
        secret_hash=hash_secret(secret),
        created_by=by,
        expires_at=timezone.now() + INVITATION_LIFETIME,
    )
    return invitation, secret


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(used_at=None, expires_at__gt=timezone.now())


def find_invitation(secret: str) -> Invitation | None:
    return open_invitations().filter(secret_hash=hash_secret(secret)).first()


def revoke_invitation(invitation: Invitation) -> None:
    invitation.delete()


def accept_invitation(invitation: Invitation, user: User) -> None:
    """It works once, and never lowers a role that the user already has."""
    with writing():
        if not open_invitations().filter(pk=invitation.pk).update(used_at=timezone.now()):
            raise UserError("This invitation has been used or has expired. Ask for a new one.")
        held = invitation.collection.memberships.filter(user=user).first()
        if held is None or not Role(held.role).includes(Role(invitation.role)):
            set_role(invitation.collection, user, Role(invitation.role))
