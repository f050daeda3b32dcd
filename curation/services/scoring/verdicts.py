"""Turn captions' stored scores into verdicts, and tell which verdicts are out of date.

A caption's `fingerprint` says what its verdict was computed from: `scores` covers the scorers, the
wording and the members' own captions or clips, `background` the captions of all videos, and
`thresholds` the judge and the filter's other settings. It is null until the caption is scored.

Fit is computed only where it is the judge, or is asked for. `fit` is what `scores` was at that
time, so the stored fit holds while the two are equal.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db.models import Count, F, Max, Q, QuerySet

from curation.core.languages import is_english
from curation.core.scoring.filter import (
    FIT,
    CaptionScores,
    FilterSettings,
    FilterTable,
    Outcome,
    VideoScores,
)
from curation.core.scoring.fingerprints import scores_fingerprint, thresholds_fingerprint
from curation.core.scoring.frame_options import FIT_FROM_FRAMES
from curation.core.scoring.registry import SCORERS, rounded
from curation.core.scoring.scorers.abstractness import Abstractness
from curation.core.scoring.scorers.specificity import Specificity
from curation.core.scoring.scorers.ter import Ter
from curation.models import Caption, Collection, Group, Member, Score, VideoCaption
from curation.services.groups.derived import members_of, refresh_groups
from curation.services.rows import among, content_hash, lock_groups, save_fields
from curation.services.scoring.votes import note_votes
from groupcap_common.batches import chunks
from groupcap_common.progress import Progress, silent
from jobs.fence import writing

ScoreKey = tuple[int, int | None, str]
# The scores that the filter reads. A caption keeps them in its own columns.
FILTER_SCORES = frozenset((Abstractness.name, Specificity.name, Ter.name, FIT))
_DERIVED = (
    "verdict",
    "reason",
    "video_scores",
    "reference_ter",
    "fits",
    "from_frames",
    "voted",
    "dropped",
    "abstractness",
    "ter",
    "fit",
    "specificity",
    "doubt",
    "fingerprint",
)
_GROUPS_PER_WRITE = 200


def captions_in_use(collection: Collection) -> QuerySet[Caption]:
    return Caption.objects.filter(group__collection=collection, group__current=True)


def chosen_scorers(collection: Collection) -> list[Any]:
    return [
        sorted(SCORERS.keys() - {FIT}),
        collection.nli_model,
        collection.entailment_label,
        collection.convention,
        *([] if is_english(collection.language) else [collection.language]),
    ]


def background_of(collection: Collection) -> list[Any]:
    """The count, last id and hash of the videos' captions."""
    premises = VideoCaption.objects.filter(video__collection=collection)
    captioned = collection.videos.filter(caption_count__gt=0).order_by("pk")
    return [
        *premises.aggregate(Count("pk"), last=Max("pk", default=0)).values(),
        content_hash(list(captioned.values_list("captions_hash", flat=True))),
    ]


def judged_inputs(collection: Collection, members: Iterable[Any]) -> list[str]:
    return [collection.judged_input(m.video.captions_hash, m.video.clip_id) for m in members]


def stale_captions(
    collection: Collection,
    captions: QuerySet[Caption],
    *,
    background: bool = True,
    with_fit: bool = False,
) -> list[int]:
    """Those that are unscored, or were scored on what has changed since.

    So are those that lack fit, where it is the judge or with `with_fit`.
    """
    has_scores = ~Q(video_scores=[])
    if with_fit or collection.filter_settings.judge == FIT:
        has_scores &= ~Q(fits=[])
    scorers, now = chosen_scorers(collection), background and background_of(collection)
    stale = []
    for some in chunks(captions.values_list("pk", flat=True)):
        rows = Caption.objects.filter(pk__in=among(some))
        premises = defaultdict(list)
        members = Member.objects.filter(group__in=rows.values("group"))
        for group, own, clip in members.values_list("group", "video__captions_hash", "video__clip"):
            premises[group].append(collection.judged_input(own, clip))
        columns = ("pk", "group", "revision", "fingerprint", "is_scored")
        found = rows.annotate(is_scored=has_scores).values_list(*columns)
        stale += [
            pk
            for pk, group, revision, stored, is_scored in found
            if not (is_scored and stored)
            or stored.get("scores") != scores_fingerprint(scorers, revision, premises[group])
            or (background and stored.get("background") != now)
        ]
    return stale


def latest_scores(captions: Sequence[Caption], *where: Q, **only: Any) -> dict[ScoreKey, Score]:
    """The scores in force, by caption id, member id and kind."""
    numbers = {caption.pk: caption.revision for caption in captions}
    scores = Score.objects.filter(*where, revision__caption__in=numbers, **only).annotate(
        caption_pk=F("revision__caption"), number=F("revision__number")
    )
    return {
        (score.caption_pk, score.member_id, score.kind): score
        for score in scores.order_by("id")
        if score.number == numbers[score.caption_pk]
    }


def frame_scores(
    collection: Collection, captions: Sequence[Caption]
) -> dict[tuple[int, int | None], Score]:
    """By caption id and member id, the fits of the collection's frame judge for today's clips.

    They need not be the latest, so a judge or a clip that comes back finds its own again.
    """
    if not collection.frame_judge:
        return {}
    numbers = {caption.pk: caption.revision for caption in captions}
    scores = Score.objects.filter(
        kind=FIT_FROM_FRAMES, revision__caption__in=numbers, member__video__caption_count=0
    ).annotate(
        caption_pk=F("revision__caption"),
        number=F("revision__number"),
        clip=F("member__video__clip"),
    )
    return {
        (score.caption_pk, score.member_id): score
        for score in scores.order_by("id")
        if score.number == numbers[score.caption_pk]
        and score.premises_hash == collection.judged_input("", score.clip)
    }


def other_scores(captions: Sequence[Caption]) -> dict[ScoreKey, Score]:
    """The scores in force of the scorers that the filter does not read."""
    if not (kinds := SCORERS.keys() - FILTER_SCORES):
        return {}
    # A scorer that was uninstalled for a while may have missed a change to a video's captions.
    current = Q(member=None) | Q(premises_hash=F("member__video__captions_hash"))
    scored = [caption for caption in captions if caption.video_scores]
    return latest_scores(scored, current, kind__in=kinds)


def adopt_scores(captions: Sequence[Caption], collection: Collection) -> None:
    """Filter the captions by their stored scores. One that lacks a score is left unscored."""
    scores, seen = latest_scores(captions), frame_scores(collection, captions)
    members = members_of(caption.group_id for caption in captions)
    for caption in captions:
        by_role: dict[str, list[VideoScores | None]] = defaultdict(list)
        for member in members[caption.group_id]:
            by_role[member.role].append(_video_scores(caption, member, scores))
        videos, references = by_role[Member.Role.TARGET], by_role[Member.Role.REFERENCE]
        specificity = scores.get((caption.pk, None, Specificity.name))
        complete = None not in (*videos, *references)
        caption.reference_ter = [video.ter for video in references if video]
        caption.video_scores = [list(video) for video in videos if video and complete]
        caption.specificity = specificity.value if specificity and complete else None
        caption.fits = _fits(caption, members[caption.group_id], scores)
        caption.from_frames = []
        for member in members[caption.group_id] if caption.fits else ():
            if score := seen.get((caption.pk, member.pk)):
                caption.fits[member.position] = rounded(score.value)
                caption.from_frames.append(member.position)
    refilter(captions, collection.filter_settings)


def _fits(
    caption: Caption, members: Sequence[Member], scores: dict[ScoreKey, Score]
) -> list[float | None]:
    """Each member's fit, or nothing if any is absent or out of date."""
    fingerprint = caption.fingerprint or {}
    if FIT not in fingerprint or fingerprint[FIT] != fingerprint.get("scores"):
        return []
    fits: list[float | None] = []
    for member in members:
        score = scores.get((caption.pk, member.pk, FIT))
        if not member.video.caption_count:
            fits.append(None)
        elif score and score.premises_hash == member.video.captions_hash:
            # As a release states it, so that a reader who applies the threshold gets our verdict.
            fits.append(rounded(score.value))
        else:
            return []
    return fits


def _video_scores(
    caption: Caption, member: Member, scores: dict[ScoreKey, Score]
) -> VideoScores | None:
    if not member.video.caption_count:
        return VideoScores()
    ter = scores.get((caption.pk, member.pk, Ter.name))
    if not ter or ter.premises_hash != member.video.captions_hash:
        return None
    count = None if ter.value is None else int(ter.value)
    if member.role == Member.Role.REFERENCE:
        return VideoScores(count, ter.premises)
    abstractness = scores.get((caption.pk, member.pk, Abstractness.name))
    if not abstractness or abstractness.premises_hash != member.video.captions_hash:
        return None
    return VideoScores(count, ter.premises, abstractness.value, abstractness.premises)


def forget_scores(captions: QuerySet[Caption]) -> None:
    """Show captions as unscored, when what they were scored against has changed."""
    scored = captions.exclude(verdict=Caption.Verdict.UNSCORED)
    for group_ids in chunks(sorted(set(scored.values_list("group", flat=True)))):
        with writing():
            lock_groups(group_ids)
            stale = list(Caption.objects.filter(group__in=group_ids))
            for caption in stale:
                caption.video_scores, caption.specificity = [], None
            refilter(stale, FilterSettings())


def follow_inputs(collection: Collection, captions: QuerySet[Caption]) -> None:
    """Show as unscored those of these captions whose videos are now judged by something else."""
    scored = captions.exclude(verdict=Caption.Verdict.UNSCORED)
    for some in chunks(stale_captions(collection, scored, background=False)):
        forget_scores(Caption.objects.filter(pk__in=some))


def restore_verdicts(collection: Collection, progress: Progress = silent) -> None:
    """Give back their verdicts to unscored captions whose inputs are as they were when scored."""
    unscored = Caption.objects.filter(verdict=Caption.Verdict.UNSCORED, fingerprint__isnull=False)
    own = unscored.filter(group__collection=collection)
    group_ids = sorted(set(own.values_list("group", flat=True)))
    for number, some in enumerate(chunks(group_ids, _GROUPS_PER_WRITE)):
        progress("Restoring verdicts", number * _GROUPS_PER_WRITE, len(group_ids))
        with writing():
            lock_groups(some)
            collection.refresh_from_db()
            scorers, members = chosen_scorers(collection), members_of(some)
            unchanged = []
            for caption in unscored.filter(group__in=some):
                premises = judged_inputs(collection, members[caption.group_id])
                expected = scores_fingerprint(scorers, caption.revision, premises)
                if (caption.fingerprint or {}).get("scores") == expected:
                    unchanged.append(caption)
            adopt_scores(unchanged, collection)


def by_position(stored: Mapping[str, bool]) -> dict[int, bool]:
    return {int(position): word for position, word in stored.items()}


def overrides_of(
    by_hand: Mapping[str, bool], review: str, size: int, dropped: Sequence[int]
) -> dict[int, bool]:
    """The videos of a caption whose fate a person has settled, and whether each stays."""
    overrides = by_position(by_hand)
    if review != Caption.Review.ACCEPTED:
        return overrides
    # A reviewer accepted it with these videos, whatever later thresholds would say.
    return {place: place not in dropped for place in {*range(size), *dropped}} | overrides


def _overrides(caption: Caption) -> dict[int, bool]:
    size = len(caption.video_scores)
    return overrides_of(caption.overrides, caption.review, size, caption.dropped)


def outcomes_of(
    captions: Sequence[Caption], settings: FilterSettings, without: Iterable[int] = ()
) -> list[Outcome]:
    """The filter's word on scored captions, with the videos at the positions `without` left out."""
    left_out = dict.fromkeys(without, False)
    rows = [
        CaptionScores(
            caption.video_scores,
            caption.specificity,
            _overrides(caption) | left_out,
            caption.reference_ter,
            caption.fits,
            by_position(caption.voted),
        )
        for caption in captions
    ]
    return FilterTable(rows).outcomes(settings)


def judge(captions: Sequence[Caption], settings: FilterSettings) -> None:
    """Give each caption the verdict that its scores earn. Nothing is saved."""
    for caption in captions:
        if settings.judge == FIT and not caption.fits:
            caption.video_scores = []
    scored = [caption for caption in captions if caption.video_scores]
    thresholds = {"thresholds": thresholds_fingerprint(settings)}
    for caption, outcome in zip(scored, outcomes_of(scored, settings), strict=True):
        for name, value in outcome._asdict().items():
            setattr(caption, name, value)
        caption.fingerprint = (caption.fingerprint or {}) | thresholds
    for caption in captions:
        if not caption.video_scores:
            caption.verdict, caption.reason, caption.doubt = Caption.Verdict.UNSCORED, "", 0
            caption.dropped = sorted(
                place for place, kept in _overrides(caption).items() if not kept
            )
            caption.abstractness = caption.ter = caption.fit = caption.specificity = None
            caption.reference_ter, caption.fits, caption.from_frames = [], [], []


def refilter(captions: Sequence[Caption], settings: FilterSettings) -> None:
    """Judge the captions again, and save them and their groups' states, within a transaction."""
    note_votes(captions)
    judge(captions, settings)
    save_fields(captions, _DERIVED)
    refresh_groups({caption.group_id for caption in captions})


def follow_votes(pair_ids: set[int]) -> None:
    """Judge again the captions that these pairs ask about, within a transaction."""
    group_ids = {
        group
        for some in chunks(pair_ids)
        for group in Caption.objects.filter(
            group__members__video__pairs__in=some,
            group__members__video__pairs__item__text=F("text"),
        ).values_list("group", flat=True)
    }
    for some in chunks(sorted(group_ids), _GROUPS_PER_WRITE):
        groups = lock_groups(some)
        captions = list(Caption.objects.filter(group__in=groups))
        before = [caption.voted for caption in captions]
        note_votes(captions)
        changed = [c for c, voted in zip(captions, before, strict=True) if c.voted != voted]
        for collection in Collection.objects.filter(
            groups__in={c.group_id for c in changed}
        ).distinct():
            own = [c for c in changed if groups[c.group_id].collection_id == collection.pk]
            refilter(own, collection.filter_settings)
        # A reviewer who has one open must see what changed before they decide.
        Group.objects.filter(pk__in={c.group_id for c in changed}).update(version=F("version") + 1)


def judged_by_other_thresholds(collection: Collection) -> QuerySet[Caption]:
    scored = Caption.objects.filter(group__collection=collection).exclude(
        verdict=Caption.Verdict.UNSCORED
    )
    in_force = thresholds_fingerprint(collection.filter_settings)
    return scored.exclude(pk__in=scored.filter(fingerprint__thresholds=in_force).values("pk"))


def apply_thresholds(collection: Collection, progress: Progress = silent) -> None:
    """Judge by the collection's thresholds each caption that was judged by others."""
    group_ids = sorted(set(judged_by_other_thresholds(collection).values_list("group", flat=True)))
    for number, some in enumerate(chunks(group_ids, _GROUPS_PER_WRITE)):
        progress("Applying the filter", number * _GROUPS_PER_WRITE, len(group_ids))
        with writing():
            lock_groups(some)
            collection.refresh_from_db(fields=["thresholds", "language"])
            refilter(list(Caption.objects.filter(group__in=some)), collection.filter_settings)
