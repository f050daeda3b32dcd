"""How far a collection has come, in counts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from django.db.models import Count, Max, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from curation.models import (
    Clip,
    Collection,
    FeatureEntry,
    FeatureSet,
    Group,
    Grouping,
    Release,
    Video,
    damaged_clips,
)
from curation.services.collections.folders import import_jobs
from curation.services.groups.grouping import current_groups
from curation.services.videos.records import listed_videos
from jobs.models import Job, Lane


def video_counts(collection: Collection) -> dict[str, int]:
    counts = listed_videos(collection).aggregate(
        videos=Count("*"),
        playable=Count("clip"),
        with_captions=Count("pk", filter=Q(caption_count__gt=0)),
        missing=Count("pk", filter=Q(clip=None, media_error="")),
        unplayable=Count("pk", filter=~Q(media_error="")),
        duplicates=Count("copy_of"),
    )
    # These are few, so they are found through their clips and not among all the videos.
    damaged, blank = damaged_clips().values("pk"), Clip.objects.filter(blank=True).values("pk")
    listed = Q(collection=collection, is_source=False)
    faults = Video.objects.filter(clip__in=damaged.union(blank)).aggregate(
        damaged=Count("pk", filter=listed & Q(clip__in=damaged)),
        blank=Count("pk", filter=listed & Q(clip__in=blank)),
        lost=Count("pk", filter=listed & Q(clip__in=damaged_clips("playable_file"))),
    )
    counts["playable"] -= faults.pop("lost")
    return counts | faults


def group_counts(collection: Collection) -> dict[str, int]:
    """The number in each state, in all, and with any caption."""
    return _by_state(dict(current_groups(collection).values_list("state").annotate(Count("pk"))))


def _by_state(states: Mapping[str, int]) -> dict[str, int]:
    counts = {state: states.get(state, 0) for state in Group.State.values}
    total = sum(counts.values())
    return {"groups": total, "captioned": total - counts[Group.State.UNCAPTIONED], **counts}


def feature_sets(collection: Collection) -> QuerySet[FeatureSet]:
    """The newest first, each with the number of its `videos`."""
    entries = FeatureEntry.objects.filter(feature_set=OuterRef("pk")).values("feature_set")
    counted = entries.annotate(count=Count("*")).values("count")
    return collection.feature_sets.annotate(videos=Coalesce(counted, 0)).order_by("-pk")


def groupings(collection: Collection) -> QuerySet[Grouping]:
    """The newest first, each with the number of its `current_groups`."""
    in_use = Count("groups", filter=Q(groups__current=True))
    return (
        collection.groupings.filter(complete=True).annotate(current_groups=in_use).order_by("-pk")
    )


class Counts(NamedTuple):
    videos: dict[str, int]
    groups: dict[str, int]
    funnel: dict[str, int]


def counts_of(collection: Collection) -> Counts:
    videos, groups = video_counts(collection), group_counts(collection)
    released = _released([collection])[collection.pk]
    return Counts(videos, groups, _funnel(videos["videos"], groups, released))


def funnels(collections: Sequence[Collection]) -> dict[int, dict[str, int]]:
    """By collection: videos, then the groups made, captioned, unjudged, passed, and so on.

    A group that a reviewer accepted counts as passed. Released are those of the latest release.
    """
    listed = Video.objects.filter(collection__in=collections, is_source=False)
    videos = Counter(dict(listed.values_list("collection").annotate(count=Count("*"))))
    states: dict[int, dict[str, int]] = {collection.pk: {} for collection in collections}
    groups = Group.objects.filter(collection__in=collections, current=True)
    for pk, state, count in groups.values_list("collection", "state").annotate(Count("pk")):
        states[pk][state] = count
    released = _released(collections)
    return {pk: _funnel(videos[pk], _by_state(states[pk]), released[pk]) for pk in states}


def _funnel(videos: int, groups: Mapping[str, int], released: int) -> dict[str, int]:
    return {
        "videos": videos,
        **{name: groups[name] for name in ("groups", "captioned", "unjudged")},
        "passed": groups["passed"] + groups["accepted"],
        "accepted": groups["accepted"],
        "released": released,
    }


def _released(collections: Sequence[Collection]) -> Counter[int]:
    releases = Release.objects.filter(collection__in=collections)
    latest = releases.values("collection").annotate(last=Max("pk")).values("last")
    found = releases.filter(pk__in=latest).values_list("collection", "manifest__sizes")
    return Counter({pk: sum(split["groups"] for split in sizes.values()) for pk, sizes in found})


def jobs_to_watch(collections: Sequence[Collection]) -> dict[int, list[Job]]:
    """By collection: the long jobs under way, and the latest one if it failed or was cancelled."""
    by_scope = {collection.scope: collection.pk for collection in collections}
    jobs = Job.objects.filter(scope__in=by_scope, lane__in=[Lane.CPU, Lane.GPU])
    latest = jobs.values("scope").annotate(last=Max("pk")).values("last")
    shown = jobs.filter(Q(state__in=Job.ACTIVE) | Q(pk__in=latest))
    watched: dict[int, list[Job]] = {pk: [] for pk in by_scope.values()}
    for job in shown.exclude(state=Job.State.SUCCEEDED).defer("log").order_by("pk"):
        watched[by_scope[job.scope]].append(job)
    return watched


def last_import(collection: Collection) -> Job | None:
    """Its result has the fields of an ImportTally."""
    imports = import_jobs(collection)
    undone = collection.imports.filter(undone_at__isnull=False).aggregate(at=Max("undone_at"))["at"]
    # What it says of an import from before an undo may no longer be true.
    imports = imports.filter(finished_at__gt=undone) if undone else imports
    return imports.filter(state=Job.State.SUCCEEDED).defer("log").order_by("-finished_at").first()
