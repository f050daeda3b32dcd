"""Workers have no account. A signed token in their link names them and their campaign."""

import hashlib
import secrets

from django.core import signing

from annotation.models import Campaign, Worker

__all__ = ["new_worker_key", "pseudonym_of", "read_token", "worker_for", "worker_token"]

_SALT = "annotation.worker"


def new_worker_key() -> str:
    return secrets.token_urlsafe(12)


def pseudonym_of(key: str) -> str:
    return f"W-{hashlib.sha256(key.encode()).hexdigest()[:10]}"


def worker_token(campaign: Campaign, key: str) -> str:
    return signing.Signer(salt=_SALT, sep=".").sign(f"{campaign.pk}.{key}")


def read_token(token: str) -> tuple[Campaign, str] | None:
    """The campaign and the worker's key, if this server issued the token."""
    try:
        number, _, key = signing.Signer(salt=_SALT, sep=".").unsign(token).partition(".")
    except signing.BadSignature:
        return None
    campaign = Campaign.objects.filter(pk=number).first()
    return (campaign, key) if campaign else None


def worker_for(key: str) -> Worker:
    """The row is made when a worker starts, so that link previews and crawlers leave none."""
    return Worker.objects.get_or_create(key=key, defaults={"pseudonym": pseudonym_of(key)})[0]
