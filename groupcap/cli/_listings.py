"""The rows that `groupcap list` prints. Import it once the workspace is open."""

from collections.abc import Callable, Iterable
from typing import Any

from django.db.models import Prefetch

from curation.models import Caption, Collection, Group, Member, Video, damaged_clips
from curation.services.collections import overview
from curation.services.groups.grouping import current_groups
from curation.services.videos.missing import missing_clips
from curation.services.videos.records import captions_of, listed_videos
from jobs.models import Job

_Rows = list[dict[str, Any]]


def collections() -> _Rows:
    return [
        {
            "name": collection.name,
            "generated": collection.generated,
            "videos": listed_videos(collection).count(),
            **overview.group_counts(collection),
            "releases": collection.releases.count(),
        }
        for collection in Collection.objects.order_by("name")
    ]


def _videos(collection: Collection) -> _Rows:
    videos = list(listed_videos(collection).select_related("clip", "copy_of").order_by("pk"))
    captions = captions_of(video.pk for video in videos)
    damaged = set(damaged_clips().values_list("pk", flat=True))
    sources = captions_of((video.pk for video in videos), "source")
    return [
        {
            "video_id": video.video_id,
            "split": video.split,
            "captions": captions[video.pk],
            "caption_sources": sources[video.pk],
            "source_video_id": video.source_video_id or None,
            "start": video.start,
            "end": video.end,
            "duration": video.clip.duration if video.clip else None,
            "media": "damaged" if video.clip_id in damaged else _media(video),
            "media_error": video.media_error or None,
            "copy_of": video.copy_of.video_id if video.copy_of else None,
        }
        for video in videos
    ]


def _media(video: Video) -> str:
    if video.clip is None:
        return "unplayable" if video.media_error else "none"
    return "blank" if video.clip.blank else "duplicate" if video.copy_of else "playable"


def _groups(collection: Collection) -> _Rows:
    members = Prefetch("members", Member.objects.select_related("video"))
    groups = current_groups(collection).prefetch_related(members, "captions").order_by("pk")
    return [_group(group) for group in groups.iterator(chunk_size=500)]


def _group(group: Group) -> dict[str, Any]:
    captions = list(group.captions.all())
    best = next((caption for caption in captions if caption.state == group.state), None)
    by_role: dict[str, _Rows] = {role: [] for role in Member.Role.values}
    for member in group.members.all():
        by_role[member.role].append(
            {"video_id": member.video.video_id, "similarity": member.similarity}
        )
    return {
        "id": group.pk,
        "group_id": group.key,
        "split": group.split,
        "state": group.state,
        "held": group.held,
        "videos": by_role[Member.Role.TARGET],
        "references": by_role[Member.Role.REFERENCE],
        "caption": best.text if best else None,
        "captions": [_caption(caption) for caption in captions],
    }


def _caption(caption: Caption) -> dict[str, Any]:
    return {
        "text": caption.text,
        "source": caption.source,
        "state": caption.state,
        "reason": caption.reason or None,
        "abstractness": caption.abstractness,
        "specificity": caption.specificity,
        "fits": caption.fits[: len(caption.video_scores)],
        "reference_fits": caption.fits[len(caption.video_scores) :],
        "positions_from_frames": caption.from_frames,
        "ter_scores": [scores.ter for scores in caption.scores],
        "reference_ter_scores": caption.reference_ter,
        "dropped_positions": caption.dropped,
    }


def _groupings(collection: Collection) -> _Rows:
    rows: Iterable[Any] = overview.groupings(collection)
    return [
        {"id": one.pk, "kind": one.kind, "name": one.name, "groups": one.current_groups}
        for one in rows
    ]


def _feature_sets(collection: Collection) -> _Rows:
    keys = ("name", "kind", "width", "videos")
    return [{key: getattr(one, key) for key in keys} for one in overview.feature_sets(collection)]


def _missing(collection: Collection) -> _Rows:
    return [vars(clip) for clip in missing_clips(collection)]


def _jobs(collection: Collection) -> _Rows:
    return [
        {
            "id": job.pk,
            "kind": job.kind,
            "title": job.title,
            "state": job.state,
            "progress": job.stage + (f" ({job.percent}%)" if job.total else ""),
            "error": job.error or None,
            "result": job.result,
        }
        for job in Job.objects.filter(scope=collection.scope).defer("log").order_by("pk")
    ]


def _releases(collection: Collection) -> _Rows:
    return [
        {
            "version": release.version,
            "created": release.created_at.isoformat(timespec="seconds"),
            "groups": sum(split["groups"] for split in release.manifest["sizes"].values()),
        }
        for release in collection.releases.order_by("version")
    ]


OF_COLLECTION: dict[str, Callable[[Collection], _Rows]] = {
    "videos": _videos,
    "groups": _groups,
    "groupings": _groupings,
    "feature-sets": _feature_sets,
    "missing": _missing,
    "jobs": _jobs,
    "releases": _releases,
}
