"""Judge the videos that have no captions by their frames.

An encoder judges whenever captions are scored. A chat model may cost money, so it is asked only
by a run of the filter that names it, and until then a new caption has no fit from it.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import asdict, replace
from functools import partial
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet

from accounts.models import User
from curation.core.chat.messages import ClipFile
from curation.core.chat.names import is_chat_model, is_remote
from curation.core.encoders import DEFAULT_FRAMES, DEFAULT_VIDEO_ENCODER, VideoEncoder
from curation.core.scoring.filter import FIT
from curation.core.scoring.frame_judges import ChatJudge, FrameJudge, TextTowerJudge
from curation.core.scoring.frame_options import (
    CHAT_FRAMES,
    FIT_FROM_FRAMES,
    OFF,
    OWN_ENCODER,
    FrameJudgeOptions,
)
from curation.core.scoring.text import clean_caption, has_words
from curation.models import (
    Caption,
    CaptionRevision,
    Collection,
    Decision,
    FeatureSet,
    Member,
    Score,
    Split,
)
from curation.services.chat import clip_files, open_chat, require_consent
from curation.services.features import encoding
from curation.services.features.model_names import allowed_chat_model
from curation.services.groups.derived import members_of
from curation.services.rows import lock_groups
from curation.services.scoring import verdicts
from groupcap_common.batches import chunks
from groupcap_common.errors import UserError
from groupcap_common.progress import Progress, held_at
from groupcap_common.wording import counted
from jobs.fence import writing

_CAPTIONS_PER_WRITE = 200


class _Pair(NamedTuple):
    """A caption's wording, and a member that has a clip and no captions."""

    caption: Caption
    member: Member


def with_frame_judge(collection: Collection, options: FrameJudgeOptions) -> Collection:
    """A copy of the collection that has this judge. It is not saved."""
    name, frames = options.frame_judge.strip() or OWN_ENCODER, options.frames
    if name == OFF:
        name, frames = "", None
    elif is_chat_model(name):
        frames = frames or CHAT_FRAMES
    else:
        sets = collection.feature_sets.filter(kind=FeatureSet.Kind.VIDEO, has_text_tower=True)
        sets = sets.exclude(encoder="")
        if name != OWN_ENCODER:
            sets = sets.filter(encoder=(name := encoding.lasting_name(name)))
        if newest := sets.order_by("pk").last():
            name, frames = newest.encoder, frames or newest.frames
        elif name == OWN_ENCODER:
            name = encoding.lasting_name(settings.GROUPCAP_ENCODER or DEFAULT_VIDEO_ENCODER)
        frames = frames or DEFAULT_FRAMES
    changed = copy(collection)
    changed.frame_judge, changed.frame_judge_frames = name, frames
    return changed


def allowed_options(
    collection: Collection, options: FrameJudgeOptions, user: User, confirm_endpoint: str
) -> dict[str, Any]:
    """A job's options from a page or the API, once this user may use the model that they name."""
    if options.frame_judge not in (OWN_ENCODER, OFF, collection.frame_judge):
        options = replace(options, frame_judge=allowed_chat_model(options.frame_judge))
    _check_withholding(collection, options)
    if is_remote(options.frame_judge):
        wanted = with_frame_judge(collection, options)
        pairs = len(_unjudged(wanted, _for_chat(wanted, options.send_test)))
        images = counted(pairs * (wanted.frame_judge_frames or 0), "image")
        what = f"{counted(pairs, 'request')} with {images} and the groups' captions"
        require_consent([options.frame_judge], user, options, confirm_endpoint, what)
    return asdict(options)


def check_judge(judge: str, options: FrameJudgeOptions) -> None:
    if judge != FIT and options.frame_judge != OFF:
        raise UserError("Frames give a fit, which the paper's filter does not read. Filter by fit.")


def _check_withholding(collection: Collection, options: FrameJudgeOptions) -> None:
    if options.send_test and collection.withhold_test:
        raise UserError(f"{collection} withholds its test captions, so they cannot be sent.")


def choose_frame_judge(
    collection: Collection, options: FrameJudgeOptions, user: User | None, progress: Progress
) -> list[str]:
    """Ask this judge, and then make it the collection's. One that fails changes no verdict.

    Returns what a chat model was sent, and what that used.
    """
    _check_withholding(collection, options)
    wanted, notes = with_frame_judge(collection, options), list[str]()
    if is_chat_model(wanted.frame_judge):
        _ask_chat(wanted, options, progress, notes)
    elif wanted.frame_judge:
        encoder, _ = _encoder(wanted, progress)
        if not (wanted.is_english or encoder.reads_other_scripts()):
            raise UserError(
                f"{wanted.frame_judge} reads only English, and the language is "
                f"{wanted.language_name}. Name a frame judge that reads it."
            )
        judge_by_encoder(
            wanted, list(verdicts.captions_in_use(wanted).values_list("pk", flat=True)), progress
        )
    chosen = {name: getattr(wanted, name) for name in ("frame_judge", "frame_judge_frames")}
    with writing():
        if Collection.objects.filter(pk=collection.pk).exclude(**chosen).update(**chosen):
            summary = f"frame judge {options.frame_judge}"
            collection.decisions.create(user=user, action=Decision.Action.FILTER, summary=summary)
    collection.refresh_from_db()
    scored = _with_bare_clips(Caption.objects.filter(group__collection=collection))
    verdicts.follow_inputs(collection, scored)
    return notes


def awaiting_chat(collection: Collection) -> int:
    """How many pairs of a caption and a video the collection's chat model has not judged."""
    if not is_chat_model(collection.frame_judge):
        return 0
    return len(_unjudged(collection, _for_chat(collection, send_test=True)))


def judge_by_encoder(
    collection: Collection, caption_ids: Sequence[int], progress: Progress
) -> None:
    """Store the fits that these captions lack, if the collection's frame judge is an encoder."""
    if not collection.frame_judge or is_chat_model(collection.frame_judge):
        return
    judge, clips = None, dict[str, ClipFile]()
    for number, some in enumerate(chunks(sorted(caption_ids), _CAPTIONS_PER_WRITE)):
        if not (captions := _with_bare_clips(Caption.objects.filter(pk__in=some))):
            continue
        if judge is None:
            encoder, feature_set = _encoder(collection, progress)
            if not (collection.is_english or encoder.reads_other_scripts()):
                return
            stored = partial(encoding.current_frames, feature_set) if feature_set else None
            judge = TextTowerJudge(encoder, clips, stored)
        done = number * _CAPTIONS_PER_WRITE
        within = held_at(progress, "Judging by frames", done, len(caption_ids))
        _judge(collection, judge, clips, captions, within)


def _ask_chat(
    collection: Collection, options: FrameJudgeOptions, progress: Progress, notes: list[str]
) -> None:
    chat = open_chat(collection, collection.frame_judge, options, progress, notes)
    clips: dict[str, ClipFile] = {}
    judge = ChatJudge(chat, clips, collection.frame_judge_frames or CHAT_FRAMES)
    _judge(collection, judge, clips, _for_chat(collection, options.send_test), progress)


def _encoder(collection: Collection, progress: Progress) -> tuple[VideoEncoder, FeatureSet | None]:
    frames = collection.frame_judge_frames or DEFAULT_FRAMES
    found = encoding.encoder_with_features(collection, collection.frame_judge, frames, progress)
    if not found[0].has_text_tower:
        raise UserError(
            f"{collection.frame_judge} cannot read text, so it cannot judge a caption. Name a "
            "CLIP-family model that has its tokenizer."
        )
    return found


def _with_bare_clips(captions: QuerySet[Caption]) -> QuerySet[Caption]:
    bare = Member.objects.filter(video__caption_count=0, video__clip__blank=False)
    return captions.filter(Exists(bare.filter(group=OuterRef("group")))).defer("imported_line")


def _for_chat(collection: Collection, send_test: bool) -> QuerySet[Caption]:
    """The captions that a chat model may be shown, without those that no release will hold."""
    open_reviews = [Caption.Review.PENDING, Caption.Review.ACCEPTED]
    captions = verdicts.captions_in_use(collection).filter(
        group__held=False, withdrawn=False, review__in=open_reviews
    )
    if is_remote(collection.frame_judge) and (collection.withhold_test or not send_test):
        captions = captions.exclude(group__split=Split.TEST)
    return _with_bare_clips(captions)


def _unjudged(
    collection: Collection, captions: QuerySet[Caption], signature: str = ""
) -> list[_Pair]:
    """The pairs that have no fit from the collection's frame judge, or one of another signature."""
    pairs = []
    for some in chunks(list(captions), _CAPTIONS_PER_WRITE):
        stored = verdicts.frame_scores(collection, some)
        groups = {caption.group_id for caption in some}
        members = members_of(groups, video__caption_count=0, video__clip__blank=False)
        pairs += [
            _Pair(caption, member)
            for caption in some
            for member in members[caption.group_id]
            if has_words(caption.text)
            and not (
                (score := stored.get((caption.pk, member.pk)))
                and signature in ("", score.signature)
            )
        ]
    return pairs


def _judge(
    collection: Collection,
    judge: FrameJudge,
    clips: dict[str, ClipFile],
    captions: QuerySet[Caption],
    progress: Progress,
) -> None:
    """`clips` is where the judge looks for them. A pair that it cannot tell stays unjudged."""
    pairs = _unjudged(collection, captions, judge.signature)
    clips.clear()
    clips |= clip_files(collection, sorted({pair.member.video.video_id for pair in pairs}))
    pairs = [pair for pair in pairs if pair.member.video.video_id in clips]
    asked = [(clean_caption(one.caption.text), one.member.video.video_id) for one in pairs]
    fits = zip(pairs, judge.fit(asked, progress), strict=True)
    for some in chunks([(pair, fit) for pair, fit in fits if fit is not None], 500):
        _store(collection, judge.signature, some)


def _store(collection: Collection, signature: str, fits: Sequence[tuple[_Pair, float]]) -> None:
    captions = {pair.caption.pk for pair, _ in fits}
    with writing():
        lock_groups({pair.caption.group_id for pair, _ in fits})
        # Read afresh: a deletion may have come while the model ran.
        members = set(Member.objects.filter(pk__in={pair.member.pk for pair, _ in fits}))
        revisions: Mapping[tuple[int, int], CaptionRevision] = {
            (revision.caption_id, revision.number): revision
            for revision in CaptionRevision.objects.filter(caption__in=captions)
        }
        Score.objects.bulk_create(
            Score(
                revision=revisions[caption.pk, caption.revision],
                member=member,
                kind=FIT_FROM_FRAMES,
                signature=signature,
                premises_hash=collection.judged_input("", member.video.clip_id),
                premises=0,
                value=fit,
            )
            for (caption, member), fit in fits
            if member in members and (caption.pk, caption.revision) in revisions
        )
        now = Collection.objects.get(pk=collection.pk)
        if now.frame_judging == collection.frame_judging:
            scored = Caption.objects.filter(pk__in=captions).exclude(video_scores=[])
            verdicts.adopt_scores(list(scored), now)
