"""Audit a collection, and compare the groups that two of its feature sets give."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

from django.db.models import BigIntegerField, Count, Max, Sum
from django.db.models.functions import Cast

from accounts.models import User
from curation.core.audit.checks import AuditGroup, audit_groups, grouping_overlap
from curation.core.audit.report import CaptionFacts, audit_report
from curation.core.grouping import GroupingSettings, build_groups
from curation.models import Caption, Collection, Member
from curation.services.collections.folders import import_jobs
from curation.services.features.feature_sets import find_feature_set, mean_vectors
from curation.services.groups.grouping import current_groups
from curation.services.rows import content_hash, more_than
from curation.services.splits.leaks import plan_repair
from curation.services.splits.moving import split_version
from curation.services.videos.records import listed_videos
from groupcap_common.errors import UserError
from groupcap_common.progress import Progress, silent
from jobs.models import Job
from jobs.services import enqueue

# Of each check, in a job's result.
MAX_FINDINGS = 500
# Up to this many videos and groups, an audit is as quick as a page.
_SMALL = 1000


def audit_collection(
    collection: Collection, *, limit: int | None = None, progress: Progress = silent
) -> dict[str, Any]:
    """Of the current groups. A group's key is its number."""
    progress("Reading the groups")
    state = _state_of(collection)
    groups = current_groups(collection)
    splits = dict(groups.order_by("pk").values_list("pk", "split"))
    members: dict[tuple[int, str], list[str]] = defaultdict(list)
    rows = Member.objects.filter(group__in=groups).order_by("group_id", "position")
    for group, role, video_id in rows.values_list("group", "role", "video__video_id").iterator():
        members[group, role].append(video_id)
    videos = listed_videos(collection).values_list(
        "video_id", "split", "source_video_id", "copy_of__video_id", "clip", named=True
    )
    progress("Looking for leaks and repeats")
    sources = {video.video_id: video.source_video_id for video in videos if video.source_video_id}
    audit = audit_groups(
        (
            AuditGroup(
                pk, split, members[pk, Member.Role.TARGET], members[pk, Member.Role.REFERENCE]
            )
            for pk, split in splits.items()
        ),
        sources=sources,
        copies={v.video_id: v.copy_of__video_id for v in videos if v.copy_of__video_id},
        video_splits={video.video_id: video.split for video in videos},
    )
    standing = Caption.objects.filter(
        group__in=groups, review__in=[Caption.Review.PENDING, Caption.Review.ACCEPTED]
    ).exclude(withdrawn=True)
    report = audit_report(
        audit,
        [
            CaptionFacts(*row)
            for row in standing.values_list("group", "text", "specificity", "source")
        ],
        videos=len(videos),
        with_source=len(sources),
        with_clip=sum(video.clip is not None for video in videos),
        limit=limit,
    )
    repair = plan_repair(collection).summary()
    return report | {"repair": repair if any(repair.values()) else None, "state": state}


def _state_of(collection: Collection) -> str:
    """It changes with whatever an audit reads."""
    captions = Caption.objects.filter(group__collection=collection)
    imports = import_jobs(collection)
    return content_hash(
        split_version(collection),
        listed_videos(collection).aggregate(Count("pk"), Max("pk")),
        # An import may also give a known video its source or its clip.
        str(imports.aggregate(Max("heartbeat_at"), Max("finished_at"))),
        # PostgreSQL's sum is a Decimal, which JSON does not take.
        current_groups(collection).aggregate(Count("pk"), total=Cast(Sum("pk"), BigIntegerField())),
        captions.aggregate(Max("pk"), Count("specificity"), total=Sum("specificity")),
        collection.decisions.aggregate(Max("pk")),
    )


def is_stale(collection: Collection, report: dict[str, Any]) -> bool:
    """Whether the collection has changed since this audit."""
    return report.get("state") != _state_of(collection)


def queue_repair(collection: Collection, user: User) -> Job:
    return enqueue("repair-leaks", owner=user, scope=collection.scope)


def latest_audit(collection: Collection) -> tuple[dict[str, Any] | None, Job | None]:
    """A small collection's audit as it is now, or a large one's last, with the job that made it."""
    if not (
        more_than(_SMALL, collection.videos.all()) or more_than(_SMALL, current_groups(collection))
    ):
        return audit_collection(collection, limit=MAX_FINDINGS), None
    done = Job.objects.filter(scope=collection.scope, kind="audit", state=Job.State.SUCCEEDED)
    job = done.order_by("-pk").first()
    return (job.result if job else None), job


def start_audit(collection: Collection, user: User) -> Job:
    return enqueue("audit", owner=user, scope=collection.scope)


def _check_comparison(collection: Collection, first: str, second: str, size: int) -> None:
    GroupingSettings(size=size)
    if find_feature_set(collection, first) == find_feature_set(collection, second):
        raise UserError("Choose two different feature sets.")


def compare_encoders(
    collection: Collection, first: str, second: str, size: int, progress: Progress = silent
) -> dict[str, Any]:
    """Group the videos that have both feature sets by each, saving nothing, and compare."""
    _check_comparison(collection, first, second, size)
    encoded = [mean_vectors(find_feature_set(collection, name)) for name in (first, second)]
    in_both = set(encoded[0][0]) & set(encoded[1][0])
    listed = listed_videos(collection).exclude(clip__blank=True)
    rows = listed.values_list("video_id", "pk", "split", "copy_of", named=True)
    videos = sorted(video for video in rows if video.pk in in_both)
    if len(videos) < 2:
        raise UserError(f"Fewer than two videos have both {first} and {second} features.")
    groupings = []
    for video_pks, vectors in encoded:
        row_of = {pk: row for row, pk in enumerate(video_pks)}
        built = build_groups(
            vectors[[row_of[video.pk] for video in videos]],
            [video.split for video in videos],
            GroupingSettings(size=size),
            copy_keys=[video.copy_of or video.pk for video in videos],
            progress=progress,
        )
        groupings.append([[videos[row].video_id for row in group.members] for group in built])
    overlap = asdict(grouping_overlap(*groupings))
    return {"first": first, "second": second, "size": size, "videos": len(videos), **overlap}


def start_comparison(collection: Collection, user: User, first: str, second: str, size: int) -> Job:
    _check_comparison(collection, first, second, size)
    arguments = {"first": first, "second": second, "size": size}
    return enqueue("compare-encoders", arguments, owner=user, scope=collection.scope)
