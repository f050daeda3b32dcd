"""Machine captions, drafts and cluster names from a chat model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from django.db.models import QuerySet

from accounts.models import Role
from curation.core.chat.asking import Chat
from curation.core.chat.messages import Frames, Message, Request
from curation.core.formats.groups import Group
from curation.models import Collection, Video
from curation.services.chat import clip_file, clip_files, open_chat
from curation.services.releases.withholding import Readable
from curation.services.rows import batches
from curation.services.videos.records import captions_of
from groupcap_common.progress import Progress
from modeling.core.naming.options import NamingOptions
from modeling.core.prompting.prompts import NAMING, ONE_VIDEO, Prompter, in_language
from modeling.core.prompting.settings import PromptedSettings

# The primary keys of some videos, and of those that they are set against.
Sides = tuple[Sequence[int], Sequence[int]]


@dataclass
class Written:
    """A text for each thing that was asked, blank where there is none. `notes` then say why."""

    texts: list[str] = field(default_factory=list)
    signature: str = ""
    notes: list[str] = field(default_factory=list)


def describe_by_chat(
    collection: Collection, chat: Chat, videos: Sequence[Video], frames: int
) -> list[str]:
    """One caption for each video, from all its frames together."""
    prompt, requests = in_language(ONE_VIDEO, collection.language), []
    for video in videos:
        assert video.clip is not None
        message = Message("user", [Frames(clip_file(video.clip), frames), prompt])
        requests.append(Request(video.video_id, [message], [video.video_id]))
    return [answer.text for answer in chat.ask(requests, "Machine captions")]


def write_drafts(
    collection: Collection, options: NamingOptions, groups: Mapping[str, Sides], progress: Progress
) -> Written:
    return _write(collection, options, groups, "", "Drafts", progress)


def write_names(
    collection: Collection, options: NamingOptions, groups: Mapping[str, Sides], progress: Progress
) -> Written:
    prompt = in_language(NAMING, collection.language)
    return _write(collection, options, groups, prompt, "Names", progress)


def _write(
    collection: Collection,
    options: NamingOptions,
    groups: Mapping[str, Sides],
    prompt: str,
    subject: str,
    progress: Progress,
) -> Written:
    written = Written()
    chat = open_chat(collection, options.chat_model, options, progress, written.notes)
    settings = PromptedSettings(inputs=options.inputs, prompt=prompt)
    pks = {pk for sides in groups.values() for side in sides for pk in side}
    ids = _ids(collection.videos.all(), pks)
    # A mined test caption that is withheld can be read from its videos' own captions.
    readable = _ids(Readable(collection, Role.VIEWER).videos(collection.videos.all()), pks)
    prompter = Prompter(
        settings,
        {ids[pk]: texts for pk, texts in captions_of(readable).items()},
        clip_files(collection, list(ids.values())) if settings.shows_frames else {},
        collection.language,
    )
    requests = []
    for label, sides in groups.items():
        targets, references = ([ids[pk] for pk in side] for side in sides)
        requests.append(prompter.request(label, Group(None, targets, references, [], [])))
    written.texts = [answer.text for answer in chat.ask(requests, subject)]
    written.signature = f"chat:{chat.public_signature}|prompt:{prompter.digest}"
    written.signature += f"|inputs:{options.inputs}"
    return written


def _ids(videos: QuerySet[Video], pks: set[int]) -> dict[int, str]:
    parts = batches(videos, "pk", pks)
    return {pk: video_id for some in parts for pk, video_id in some.values_list("pk", "video_id")}
