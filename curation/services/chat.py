"""Chat models in a workspace: who may use an endpoint, what may be sent, and the cached replies."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

from accounts.models import User
from curation.core.chat.asking import Chat
from curation.core.chat.limits import ChatLimits
from curation.core.chat.messages import ClipFile, Reply, Request
from curation.core.chat.names import endpoint_host, is_remote
from curation.core.chat.store import ReplyStore
from curation.core.checksums import checksum_in
from curation.core.release.manifest import clips_in
from curation.models import ChatReply, Clip, Collection, Member, Release
from curation.services.groups.derived import held_sets, held_video_ids
from curation.services.releases.stored import stored_clip
from curation.services.rows import batches
from curation.storage import local_copy
from groupcap_common.errors import UserError
from groupcap_common.progress import Progress
from jobs.fence import current_job, writing

# A report that is made during a job holds back what is sent this much later.
_SECONDS_BETWEEN_LOOKS = 1.0


class Unconfirmed(UserError):
    """Nothing was started. The same call with `confirm_endpoint=endpoint` starts it."""

    def __init__(self, message: str, endpoint: str) -> None:
        super().__init__(message)
        self.endpoint = endpoint


def require_consent(
    models: Sequence[str], user: User | None, limits: ChatLimits, confirmed: str, what: str
) -> None:
    """For a page or the API: an endpoint is the operator's money, so they confirm each use."""
    if not (remote := [name for name in dict.fromkeys(models) if is_remote(name)]):
        return
    if user is None or not user.is_superuser:
        raise UserError(
            "Only the server's operator may send to its endpoint. Ask them to start this, or "
            "choose an hf: model, which runs on the server."
        )
    if confirmed != (host := endpoint_host()):
        raise Unconfirmed(
            f"This sends {what} to {' and '.join(remote)} on {host}, less what is cached. Its cap "
            f"is {limits.max_requests:,}, with retries counted. Confirm the endpoint to start.",
            host,
        )


def clip_file(clip: Clip) -> ClipFile:
    return ClipFile(lambda: clip.key, partial(local_copy, clip.media.file), clip.start, clip.end)


def clip_files(collection: Collection, video_ids: Sequence[str]) -> dict[str, ClipFile]:
    """The clips of those of these videos that have one which is not blank."""
    videos = collection.videos.filter(clip__blank=False).select_related("clip__media")
    return {
        video.video_id: clip_file(video.clip)
        for some in batches(videos, "video_id", video_ids)
        for video in some
    }


def release_clip_files(release: Release, video_ids: Sequence[str]) -> dict[str, ClipFile]:
    """A release's own clips, which never change. One that holds none takes its collection's."""
    if not clips_in(release.manifest):
        return clip_files(release.collection, video_ids)
    return {
        video: ClipFile(partial(checksum_in, stored), partial(local_copy, stored))
        for video in video_ids
        if (stored := stored_clip(release, video))
    }


class StoredReplies(ReplyStore):
    """A collection's replies. A job's cap holds over all its attempts."""

    lasts = True

    def __init__(self, collection: Collection) -> None:
        job = current_job()
        self._collection, self._job = collection, job.pk if job else None
        self._rows = ChatReply.objects.filter(collection=collection)
        self.spent = self._rows.filter(job=job.pk).count() if job else 0
        self._present: set[str] = set()
        self._reported: set[str] = set()
        self._looked_at = -_SECONDS_BETWEEN_LOOKS

    def get_many(self, keys: Sequence[str]) -> dict[str, Reply]:
        found = (row for some in batches(self._rows, "key", keys) for row in some)
        return {row.key: Reply(**row.reply) for row in found}

    def put(self, key: str, request: Request, reply: Reply) -> None:
        # PostgreSQL's JSON holds neither a null character nor half a surrogate pair.
        text = reply.text.replace("\0", "").encode(errors="replace").decode()
        odds = {token: value for token, value in reply.odds.items() if token.isprintable()}
        values = {"reply": asdict(reply) | {"text": text, "odds": odds}, "job": self._job}
        shown = self._collection.videos.filter(video_id__in=request.videos)
        with writing():
            # A video may have been taken down while the request was on its way.
            if shown.count() < len(set(request.videos)):
                return
            ChatReply.objects.update_or_create(
                values | {"videos": list(request.videos)}, collection=self._collection, key=key
            )

    def may_send(self, videos: Sequence[str]) -> bool:
        """A release outlives reports and takedowns, so the collection is asked as it is now."""
        collection = self._collection
        if time.monotonic() - self._looked_at >= _SECONDS_BETWEEN_LOOKS:
            held = collection.videos.filter(pk__in=held_video_ids(collection))
            members = Member.objects.filter(
                group__collection=collection, group__set_key__in=held_sets(collection)
            )
            self._reported = {
                *held.values_list("video_id", flat=True),
                *members.values_list("video__video_id", flat=True),
            }
            self._present, self._looked_at = set(), time.monotonic()
        for some in batches(collection.videos.all(), "video_id", [*set(videos) - self._present]):
            self._present.update(some.values_list("video_id", flat=True))
        return self._present.issuperset(videos) and self._reported.isdisjoint(videos)


def open_chat(
    collection: Collection, name: str, limits: ChatLimits, progress: Progress, notes: list[str]
) -> Chat:
    """What it has to say goes to the job's log and the terminal at once, and into `notes`."""

    def note(text: str) -> None:
        notes.append(text)
        progress(text)

    return Chat(name, limits, StoredReplies(collection), progress, note)
