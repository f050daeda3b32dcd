"""Assign splits to the videos that the user gave none."""

from collections import Counter

from curation.core.grouping import assign_splits
from curation.models import Collection, FeatureEntry, Member, Video
from curation.services._rows import chunks, save_fields
from curation.services.videos import listed_videos
from jobs.fence import writing

__all__ = ["assign_missing_splits", "draw_splits"]


def assign_missing_splits(
    collection: Collection, shares: tuple[float, float, float], seed: int = 0
) -> dict[str, int]:
    """Draw splits, save them, and return how many videos each split has."""
    videos = draw_splits(collection, shares, seed)
    for some in chunks(v for v in videos if v.split_origin != Video.SplitOrigin.GIVEN):
        with writing():
            save_fields(some, ("split", "split_origin"))
    return dict(Counter(video.split for video in videos))


def draw_splits(
    collection: Collection, shares: tuple[float, float, float], seed: int = 0
) -> list[Video]:
    """Every video with the split that it would have. Nothing is saved.

    Clips of one source and copies of one clip stay together. A split that the user gave is never
    changed, nor that of a video whose group has been worked on: its relatives join it.
    """
    videos = list(listed_videos(collection).order_by("video_id"))
    families = _families(videos)
    worked_on = Member.objects.filter(group__collection=collection, group__frozen=True)
    fixed = dict(worked_on.values_list("video__pk", "group__split"))
    fixed |= {v.pk: v.split for v in videos if v.split_origin == Video.SplitOrigin.GIVEN}
    settled = {families[video.pk]: fixed[video.pk] for video in videos if video.pk in fixed}

    free = [families[video.pk] for video in videos if families[video.pk] not in settled]
    # Videos with no features join no group, so they must not fill a small split.
    encoded = FeatureEntry.objects.filter(feature_set__collection=collection)
    groupable = {families.get(pk) for pk in encoded.values_list("video__pk", flat=True)}
    for can_join in (True, False):
        some = [family for family in free if (family in groupable) == can_join]
        settled |= zip(some, assign_splits(some, shares, seed), strict=True)
    open_videos = [video for video in videos if video.split_origin != Video.SplitOrigin.GIVEN]
    for video in open_videos:
        video.split = fixed.get(video.pk, settled[families[video.pk]])
        video.split_origin = Video.SplitOrigin.ASSIGNED
    return videos


def _families(videos: list[Video]) -> dict[int, str]:
    """Name each video by the first of the sources that copies link it to."""
    sources = {video.pk: video.source_video_id or video.url or video.video_id for video in videos}
    parents: dict[str, str] = {}

    def root(source: str) -> str:
        while source in parents:
            source = parents[source]
        return source

    for video in videos:
        if video.copy_of_id in sources:
            first, second = sorted([root(sources[video.pk]), root(sources[video.copy_of_id])])
            if first != second:
                parents[second] = first
    return {pk: root(source) for pk, source in sources.items()}
