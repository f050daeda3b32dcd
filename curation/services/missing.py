"""The videos that a collection names but has no file for."""

from collections.abc import Iterable

from django.db.models import QuerySet

from curation.core.formats.missing import MissingClip, missing_clip
from curation.models import Collection, Video
from curation.services.videos import listed_videos

__all__ = ["as_missing", "missing_clips", "missing_videos"]

_FACTS = ("video_id", "source_video_id", "url", "start", "end")


def missing_videos(collection: Collection) -> QuerySet[Video]:
    """Also those whose file or download was faulty, since they need fetching again."""
    return listed_videos(collection).filter(clip=None).order_by("pk")


def as_missing(videos: Iterable[Video]) -> list[MissingClip]:
    return [missing_clip(*(getattr(video, name) for name in _FACTS)) for video in videos]


def missing_clips(collection: Collection) -> list[MissingClip]:
    return [missing_clip(*row) for row in missing_videos(collection).values_list(*_FACTS)]
