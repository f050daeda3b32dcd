"""The videos that a collection has no file for, or only a damaged one."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain

from django.db.models import Q, QuerySet

from curation.core.checksums import Fault
from curation.core.formats.missing import MissingClip, missing_clip, missing_csv
from curation.models import CLIP_FILES, Clip, Collection, DamagedFile, Video, damaged_clips
from curation.services.deferred import is_large
from curation.services.rows import more_than
from curation.services.videos.damage import check_files, record_faults, recorded_faults
from curation.services.videos.records import listed_videos
from curation.storage import absent_files, is_on_disk
from groupcap_common.progress import Progress, silent

_FACTS = ("video_id", "source_video_id", "url", "start", "end")
# A page looks for lost files by itself only where that is quick.
_MAX_VIDEOS_PER_REQUEST = 5000
_CLIPS_PER_PART = 2000


def missing_videos(collection: Collection) -> QuerySet[Video]:
    """Also those whose file or download was faulty or is damaged, which need fetching again."""
    if is_on_disk() and not more_than(_MAX_VIDEOS_PER_REQUEST, collection.videos.all()):
        _look_for_lost_files(collection)
    return _on_record(collection)


def _on_record(collection: Collection) -> QuerySet[Video]:
    return (
        listed_videos(collection).filter(Q(clip=None) | Q(clip__in=damaged_clips())).order_by("pk")
    )


def _clip_files(collection: Collection) -> set[str]:
    clips = Clip.objects.filter(pk__in=collection.videos.values("clip"))
    return set(chain.from_iterable(clips.values_list(*CLIP_FILES)))


def _look_for_lost_files(collection: Collection) -> None:
    """Record the files that have gone, and check those that have come back."""
    names = _clip_files(collection)
    absent = absent_files(names)
    record_faults(dict.fromkeys(absent, Fault.MISSING))
    lost_before = {name for name, fault in recorded_faults().items() if fault == Fault.MISSING}
    check_files((lost_before & names) - absent)


def check_clip_files(collection: Collection, progress: Progress = silent) -> dict[str, int]:
    """Read every file of the collection's clips. Returns how many there are, and are damaged."""
    names = _clip_files(collection)
    return {"files": len(names), "damaged": len(check_files(names, progress))}


def damage_of(video: Video) -> str:
    """What is wrong with the video's stored files, as a sentence. Blank where nothing is."""
    if (clip := video.clip) is None:
        return ""
    # A file that plays as it is serves as its own playable copy, and is called the original.
    parts = {clip.playable_file: "playable copy", clip.poster_file: "poster"}
    parts[clip.media.file] = "original"
    faults = DamagedFile.objects.filter(name__in=parts).order_by("name")
    return " ".join(f"Its stored {parts[one.name]} is {one.fault}." for one in faults)


def as_missing(videos: Iterable[Video]) -> list[MissingClip]:
    return [missing_clip(*(getattr(video, name) for name in _FACTS)) for video in videos]


def missing_clips(collection: Collection) -> list[MissingClip]:
    _look_for_lost_files(collection)
    return [missing_clip(*row) for row in _on_record(collection).values_list(*_FACTS)]


def missing_list(collection: Collection, kind: str) -> Iterator[str]:
    """The whole list as "csv" or "json", a part at a time. Each part is a short query."""
    # A large collection's lost files are left to the job that checks them.
    if not is_large(collection):
        _look_for_lost_files(collection)
    rows, last = _on_record(collection).values_list("pk", *_FACTS), 0
    yield missing_csv([]) if kind == "csv" else "["
    while some := list(rows.filter(pk__gt=last)[:_CLIPS_PER_PART]):
        clips = [missing_clip(*row[1:]) for row in some]
        if kind == "csv":
            yield missing_csv(clips, header=False)
        else:
            yield (", " if last else "") + json.dumps([vars(clip) for clip in clips])[1:-1]
        last = some[-1][0]
    if kind == "json":
        yield "]"
