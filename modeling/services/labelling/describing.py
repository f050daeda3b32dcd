"""Machine captions for a collection's videos: list what is pending, then caption it in chunks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields
from typing import Protocol

from django.conf import settings
from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from accounts.models import User
from curation.core.chat.limits import ChatLimits
from curation.core.chat.names import is_chat_model, is_remote
from curation.models import Collection, FeatureSet, Source, Video, VideoCaption
from curation.services.chat import open_chat, require_consent
from curation.services.collections.language import require_english
from curation.services.features.model_names import allowed_chat_model, model_folders
from curation.services.groups.derived import held_video_ids
from curation.services.rows import batches, content_hash
from curation.services.videos.records import listed_videos, set_machine_captions
from curation.storage import local_copy
from groupcap_common.batches import chunks
from groupcap_common.errors import InputError, UserError
from groupcap_common.progress import Progress, silent
from groupcap_common.wording import counted
from jobs.fence import writing
from jobs.models import Job
from jobs.services import enqueue
from jobs.sharing import fan_out
from modeling.core.naming.describing import (
    DEFAULT_CAPTIONER,
    ClipDescriber,
    FeatureDescriber,
    check_describes_videos,
)
from modeling.core.naming.options import DescribeOptions, NamingOptions
from modeling.models import MachineCaptions
from modeling.services.labelling.chatting import describe_by_chat
from modeling.services.runs.trained import OpenRun, find_trained_run, opened_run

_VIDEOS_PER_CHUNK = 16


@dataclass
class Described:
    captioner: str = ""
    videos: int = 0
    captions: int = 0
    problems: list[str] = field(default_factory=list)
    # What a chat model was sent, what that used, and which videos it left without a caption.
    notes: list[str] = field(default_factory=list)


class Describer(Protocol):
    signature: str

    def readable(self, videos: QuerySet[Video]) -> QuerySet[Video]:
        """Those that have the input which it reads."""

    def content_of(self, video: Video) -> str:
        """A hash of that input."""

    def write(self, video: Video) -> list[str]: ...


class _OfClips:
    def __init__(self, describer: ClipDescriber, count: int) -> None:
        self._describer, self._count = describer, count
        self.signature = f"{describer.signature}/{count}"

    def readable(self, videos: QuerySet[Video]) -> QuerySet[Video]:
        return _with_clips(videos)

    def content_of(self, video: Video) -> str:
        assert video.clip is not None
        return video.clip.key

    def write(self, video: Video) -> list[str]:
        assert video.clip is not None
        with local_copy(video.clip.media.file) as path:
            return self._describer.describe(path, self._count, video.clip.start, video.clip.end)


class _OfFeatures:
    def __init__(self, run: OpenRun, count: int) -> None:
        self._describer, self._count = FeatureDescriber(run.folder, run.name), count
        assert run.feature_set is not None
        if run.feature_set.kind == FeatureSet.Kind.TEXT:
            raise UserError("This run reads features made from captions, so it cannot write any.")
        self._run, self._entries = run, run.feature_set.entries
        self.signature = f"{self._describer.signature}/{count}"

    def readable(self, videos: QuerySet[Video]) -> QuerySet[Video]:
        return videos.filter(pk__in=self._entries.values("video"))

    def content_of(self, video: Video) -> str:
        return self._entries.get(video=video).content_key

    def write(self, video: Video) -> list[str]:
        return self._describer.describe(self._run.frames([video.pk])[video.video_id], self._count)


def _with_clips(videos: QuerySet[Video]) -> QuerySet[Video]:
    return videos.filter(clip__blank=False)


def captioner_name(given: str) -> str:
    return given or settings.GROUPCAP_CAPTIONER or DEFAULT_CAPTIONER


@contextmanager
def opened_captioner(
    collection: Collection, options: DescribeOptions, progress: Progress = silent
) -> Iterator[Describer]:
    if options.run is None:
        require_english(collection, "Describing by a pretrained model", "Use a trained run.")
        yield _OfClips(ClipDescriber(captioner_name(options.model), progress), options.count)
    else:
        with opened_run(collection, options.run) as run:
            yield _OfFeatures(run, options.count)


def _wanted(collection: Collection, include_captioned: bool) -> QuerySet[Video]:
    videos = listed_videos(collection).exclude(pk__in=held_video_ids(collection))
    from_elsewhere = VideoCaption.objects.filter(video=OuterRef("pk"), captioner="")
    return videos if include_captioned else videos.exclude(Exists(from_elsewhere))


def _undone(videos: QuerySet[Video], captioner: Describer) -> QuerySet[Video]:
    done = VideoCaption.objects.filter(video=OuterRef("pk"), captioner=captioner.signature)
    return captioner.readable(videos).exclude(Exists(done)).order_by("pk")


def pending_videos(
    collection: Collection, captioner: Describer, include_captioned: bool = False
) -> list[int]:
    """The primary keys of the videos that this captioner has still to describe."""
    pending = _undone(_wanted(collection, include_captioned), captioner)
    return list(pending.values_list("pk", flat=True))


def describe_chunk(
    collection: Collection,
    captioner: Describer,
    video_pks: Sequence[int],
    progress: Progress = silent,
) -> Described:
    """Caption these videos, saving each. Chunks may run in any order, at once, or twice."""
    result = Described(captioner.signature)
    videos = _undone(collection.videos.filter(pk__in=video_pks), captioner)
    for done, video in enumerate(videos.select_related("clip__media")):
        progress("Describing videos", done, len(video_pks))
        try:
            captions = _cached_captions(captioner, video)
        except InputError as error:
            result.problems.append(f"{video.video_id} could not be described: {error}")
            continue
        if captions:
            set_machine_captions(collection, {video.pk: captions}, captioner.signature)
            result.videos += 1
            result.captions += len(captions)
        else:
            result.problems.append(f"The model wrote no words for {video.video_id}.")
    return result


def _cached_captions(captioner: Describer, video: Video) -> list[str]:
    content = captioner.content_of(video)
    key = content_hash(captioner.signature, content)
    found = MachineCaptions.objects.filter(key=key).first()
    if found is None:
        found = MachineCaptions(key=key, content=content, captions=captioner.write(video))
        with writing():
            MachineCaptions.objects.bulk_create([found], ignore_conflicts=True)
    return found.captions


def describe_share(
    collection: Collection,
    options: DescribeOptions,
    ids: list[int],
    signature: str,
    progress: Progress,
) -> Described:
    """Do a share of another worker's job, if this worker has the very same model."""
    with opened_captioner(collection, options, progress) as captioner:
        if captioner.signature != signature:
            raise UserError(f"It would describe with {captioner.signature}, and not {signature}.")
        return describe_chunk(collection, captioner, ids, progress)


def _in_chunks(
    collection: Collection,
    options: DescribeOptions,
    captioner: Describer,
    pending: Sequence[int],
    progress: Progress,
) -> Described:
    signature = captioner.signature
    outcomes = fan_out(
        pending,
        lambda ids, report: asdict(describe_chunk(collection, captioner, ids, report)),
        size=_VIDEOS_PER_CHUNK,
        kind="describe-chunk",
        arguments={"collection": collection.pk, "options": asdict(options), "signature": signature},
        stage="Describing videos",
        progress=progress,
    )
    return Described(
        signature,
        videos=sum(outcome["videos"] for outcome in outcomes),
        captions=sum(outcome["captions"] for outcome in outcomes),
        problems=[problem for outcome in outcomes for problem in outcome["problems"]],
    )


def _by_chat(
    collection: Collection, options: DescribeOptions, wanted: Sequence[int], progress: Progress
) -> Described:
    """One worker does it all, so that the limits and the cap hold for the whole job."""
    result = Described()
    chat = open_chat(collection, captioner_name(options.model), options, progress, result.notes)
    result.captioner = f"describe-chat:1/{chat.public_signature}/{options.count}"
    done = VideoCaption.objects.filter(video=OuterRef("pk"), captioner=result.captioner)
    undone = _with_clips(collection.videos.exclude(Exists(done))).select_related("clip__media")
    videos = [video for some in batches(undone.order_by("pk"), "pk", wanted) for video in some]
    texts = describe_by_chat(collection, chat, videos, options.count)
    captions = {video.pk: [text] for video, text in zip(videos, texts, strict=True) if text}
    for some in chunks(list(captions), _VIDEOS_PER_CHUNK):
        set_machine_captions(collection, {pk: captions[pk] for pk in some}, result.captioner)
    result.videos = result.captions = len(captions)
    return result


def _is_by_chat(options: DescribeOptions) -> bool:
    return options.run is None and is_chat_model(captioner_name(options.model))


def describe_videos(
    collection: Collection, options: DescribeOptions, progress: Progress = silent
) -> Described:
    """Caption the pending videos. Another model's captions are replaced, and stay cached."""
    _check(collection, options)
    if not _wanted(collection, options.include_captioned).exists():
        return Described()
    if _is_by_chat(options):
        wanted = _wanted(collection, options.include_captioned).values_list("pk", flat=True)
        return _by_chat(collection, options, list(wanted), progress)
    with opened_captioner(collection, options, progress) as captioner:
        pending = pending_videos(collection, captioner, options.include_captioned)
        return _in_chunks(collection, options, captioner, pending, progress)


def describe_missing(
    collection: Collection,
    video_pks: Sequence[int],
    naming: NamingOptions,
    progress: Progress = silent,
) -> Described:
    """Caption those of these videos that have a clip and no caption, if there are any."""
    bare = _with_clips(collection.videos.filter(caption_count=0)).values_list("pk", flat=True)
    pending = sorted(set(bare).intersection(video_pks))
    if not pending:
        return Described()
    limits = {one.name: getattr(naming, one.name) for one in fields(ChatLimits)}
    options = DescribeOptions(naming.captioner, **limits)
    if _is_by_chat(options):
        return _by_chat(collection, options, pending, progress)
    with opened_captioner(collection, options, progress) as captioner:
        return _in_chunks(collection, options, captioner, pending, progress)


def _check(collection: Collection, options: DescribeOptions) -> None:
    """Refuse what is sure to fail."""
    if isinstance(options.run, int):
        run = find_trained_run(collection, options.run)
        check_describes_videos(run.model, run.name)
    if options.run is None and not _with_clips(listed_videos(collection)).exists():
        raise UserError(
            f"{collection} has no playable videos to describe. Import some, or choose a trained "
            "single-video run, which reads features."
        )


def queue_describing(
    collection: Collection, options: DescribeOptions, user: User, confirm_endpoint: str = ""
) -> Job:
    """Queue the job for a page or the API, which may name no folder of their own choice."""
    assert not isinstance(options.run, str)
    _check(collection, options)
    arguments = asdict(options) | {"model": allowed_chat_model(options.model)}
    model = captioner_name(arguments["model"])
    if options.run is None and is_chat_model(model):
        count = _with_clips(_wanted(collection, options.include_captioned)).count()
        what = f"up to {counted(count, 'request')} with {counted(count * options.count, 'image')}"
        require_consent([model], user, options, confirm_endpoint, what)
    folders = model_folders(arguments["model"])
    return enqueue("describe", arguments, owner=user, scope=collection.scope, server_paths=folders)


def allowed_writers(
    options: NamingOptions, user: User, confirm_endpoint: str, what: str
) -> dict[str, str]:
    """The models that a page or the API names for drafts or names, once they may be used."""
    models = {n: allowed_chat_model(getattr(options, n)) for n in ("captioner", "chat_model")}
    captioner, sent = captioner_name(models["captioner"]), []
    if is_remote(models["chat_model"]):
        shown = "frames and captions" if options.inputs == "both" else options.inputs
        sent.append(f"{what}, with the videos' {shown},")
    if is_remote(captioner):
        sent.append("a request with frames for each video that has no captions")
    used = [models["chat_model"], captioner]
    require_consent(used, user, options, confirm_endpoint, " and ".join(sent))
    return models


def caption_counts(collection: Collection) -> dict[str, int]:
    """The videos, those with no caption, and those with a model-written one."""
    by_model = VideoCaption.objects.filter(video=OuterRef("pk"), source=Source.MODEL)
    return listed_videos(collection).aggregate(
        videos=Count("pk"),
        uncaptioned=Count("pk", filter=Q(caption_count=0)),
        model_written=Count("pk", filter=Exists(by_model)),
    )
