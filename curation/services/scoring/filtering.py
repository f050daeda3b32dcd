"""Set the filter's thresholds, and say what they drop. Nothing is deleted."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from django.db.models import Exists, OuterRef

from accounts.models import User
from curation.core.scoring.filter import FilterSettings, VideoScores, is_vague
from curation.models import Caption, Collection, Decision, Group, Member
from curation.services.groups.derived import targets_of
from curation.services.scoring.verdicts import apply_thresholds, captions_in_use
from groupcap_common.batches import chunks
from groupcap_common.progress import Progress, silent
from jobs.fence import writing

_MAX_NAMED = 20
_SUMMED = (
    "verdict",
    "reason",
    "video_scores",
    "from_frames",
    "dropped",
    "abstractness",
    "specificity",
)


def set_thresholds(
    collection: Collection,
    chosen: Mapping[str, Any],
    user: User | None,
    progress: Progress = silent,
) -> None:
    """Judge every scored caption by these thresholds, which later captions get too.

    `chosen` holds all that a user has chosen. The rest are the judge's defaults.
    """
    settings, before = FilterSettings.of(chosen, collection.language), collection.filter_settings
    collection.thresholds = {**chosen, "judge": settings.judge}
    with writing():
        collection.save(update_fields=["thresholds"])
        if settings != before:
            collection.decisions.create(
                user=user, action=Decision.Action.FILTER, summary=_in_words(settings)
            )
    apply_thresholds(collection, progress)


def _in_words(settings: FilterSettings) -> str:
    return ", ".join(
        f"{name.replace('_', ' ')} {value if isinstance(value, str) else format(value, 'g')}"
        for name, value in settings.in_use().items()
    )


def filter_summary(collection: Collection) -> dict[str, Any]:
    """The filter's verdicts in numbers, with how many of the videos it could judge."""
    verdicts: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    videos = judged = from_frames = dropped = vague = with_abstractness = with_specificity = 0
    captions = captions_in_use(collection)
    for row in captions.values_list(*_SUMMED, named=True).iterator():
        verdicts[row.verdict] += 1
        if row.reason:
            reasons[row.reason.partition(":")[0]] += 1
        videos += len(row.video_scores)
        judged += sum(VideoScores(*scores).premises > 0 for scores in row.video_scores)
        from_frames += sum(place < len(row.video_scores) for place in row.from_frames)
        dropped += len(row.dropped) if row.video_scores else 0
        vague += is_vague(row.specificity)
        with_abstractness += row.abstractness is not None
        with_specificity += row.specificity is not None
    return {
        "captions": verdicts.total(),
        **{verdict: verdicts[verdict] for verdict in Caption.Verdict.values},
        "reasons": dict(reasons),
        "vague": vague,
        "videos": videos,
        "videos_judged": judged + from_frames,
        "videos_from_frames": from_frames,
        "frame_judge": collection.frame_judge,
        "videos_dropped": dropped,
        "with_abstractness": with_abstractness,
        "with_specificity": with_specificity,
        "videos_without_captions": videos_without_captions(collection),
        "thresholds": asdict(collection.filter_settings),
    }


def videos_without_captions(collection: Collection) -> dict[str, Any]:
    """The videos of captioned groups that have no captions: how many, and the first ids."""
    captioned = Member.objects.filter(video=OuterRef("pk"), role=Member.Role.TARGET).exclude(
        group__state=Group.State.UNCAPTIONED
    )
    bare = collection.videos.filter(Exists(captioned), caption_count=0)
    ids = sorted(bare.values_list("video_id", flat=True))
    return {"count": len(ids), "first": ids[:_MAX_NAMED]}


def dropped_by_filter(collection: Collection) -> Iterator[dict[str, Any]]:
    """Each caption that was dropped or lost a video, with the reasons."""
    scored = captions_in_use(collection).exclude(verdict=Caption.Verdict.UNSCORED)
    affected = (c for c in scored.defer("imported_line").iterator() if c.reason or c.dropped)
    for captions in chunks(affected):
        targets = targets_of(caption.group_id for caption in captions)
        for caption in captions:
            yield {
                "group": caption.group_id,
                "caption": caption.text,
                "verdict": caption.verdict,
                "reason": caption.reason,
                "dropped_videos": left_out(caption, caption.dropped, targets[caption.group_id]),
            }


def left_out(
    caption: Caption, positions: Sequence[int], targets: Sequence[Member]
) -> list[dict[str, Any]]:
    """These targets of a scored caption, with their scores and who leaves them out."""
    scores = caption.scores
    return [
        {
            "video_id": targets[place].video.video_id,
            "fit": caption.fit_at(place),
            "fit_from": caption.fit_from(place),
            "ter_score": scores[place].ter,
            "ter_premises": scores[place].premises,
            "by": caption.dropped_by(place),
        }
        for place in positions
    ]
