"""What must hold before anybody is offered pay: workers can reach us, and every clip plays."""

import secrets

import httpx2
from django.core import signing
from django.db.models import Q
from django.urls import reverse

from accounts.services import site_address
from annotation.models import Campaign
from curation.core.errors import InputError
from curation.core.wording import counted, some_of
from curation.models import Video
from curation.storage import local_copy
from jobs.errors import UserError
from jobs.progress import Progress, silent

__all__ = ["check_address", "check_clips", "proof_of"]


def proof_of(challenge: str) -> str:
    """Only a server with this workspace's secret key can give it."""
    return signing.Signer(salt="annotation.preflight").signature(challenge)


def check_address() -> None:
    address, challenge = site_address(), secrets.token_hex(16)
    remedy = "Start `groupcap serve`, with GROUPCAP_PUBLIC_URL set to the address that workers use."
    try:
        reply = httpx2.get(address + reverse("address-check", args=[challenge]), timeout=10)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise UserError(f"{address} does not answer ({type(error).__name__}). {remedy}") from None
    if reply.text != proof_of(challenge):
        raise UserError(
            f"{address} answers (status {reply.status_code}), but not as this server. {remedy}"
        )


def check_clips(campaign: Campaign, progress: Progress = silent) -> None:
    """Decodes each stored clip of the groups on offer, and of the practice and check groups."""
    tasks = campaign.tasks.exclude(group__held=True)
    shown = Q(members__group__in=tasks.exclude(group=None).values("group"))
    if campaign.practice or campaign.check_every:
        shown |= Q(members__group__in=campaign.collection.known_answers.values("group"))
    in_groups = Video.objects.filter(shown).values("pk")
    videos = Video.objects.filter(
        Q(pk__in=in_groups) | Q(pk__in=tasks.exclude(video=None).values("video"))
    )
    files = list(videos.order_by("video_id").values_list("video_id", "clip__playable_file"))
    broken = []
    for number, (video_id, name) in enumerate(files):
        progress("Checking that every clip plays", number, len(files))
        if not (name and _plays(name)):
            broken.append(video_id)
    if broken:
        raise UserError(
            f"{counted(len(broken), 'clip')} would not play: {some_of(broken)}. "
            "Import the files again, then publish. Nothing was spent."
        )


def _plays(name: str) -> bool:
    from curation.core.media import probe

    try:
        with local_copy(name) as path:
            return not probe(path).truncated
    except (InputError, OSError):
        return False
