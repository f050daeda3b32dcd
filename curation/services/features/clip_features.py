"""Give clips their stretch of a long video's imported features, whichever arrived first."""

from collections import defaultdict

from curation.core.formats.clip_features import cut_by_time
from curation.models import Collection, FeatureSet, Video
from curation.services.features.feature_sets import (
    FeatureItem,
    array_key,
    damaged_shards,
    frames_of,
    imported_frame_sets,
    repair_advice,
    write_shard,
)
from curation.services.videos.records import ImportTally, listed_videos, mark_sources
from groupcap_common.batches import chunks
from groupcap_common.errors import InputError
from groupcap_common.progress import Progress, silent
from groupcap_common.wording import counted, some_of

_SOURCES_PER_SHARD = 32


def cut_features(
    collection: Collection,
    tally: ImportTally,
    *,
    fps: float | None = None,
    progress: Progress = silent,
) -> None:
    """A source's features come at `fps`, or else are spread evenly over its length."""
    for feature_set in imported_frame_sets(collection).order_by("pk"):
        entries = feature_set.entries.exclude(shard__in=damaged_shards())
        lacking = listed_videos(collection).exclude(pk__in=entries.values("video"))
        cuts = lacking.filter(source_video_id__in=entries.values("video__video_id"))
        clips = defaultdict(list)
        for clip in cuts.exclude(start=None).exclude(end=None).order_by("pk"):
            clips[clip.source_video_id].append(clip)
        if clips:
            mark_sources(collection, clips)
            _cut(feature_set, clips, fps, tally, progress)
        damaged = feature_set.entries.filter(shard__in=damaged_shards()).order_by("video")
        if ids := list(damaged.values_list("video__video_id", flat=True)):
            tally.problems.append(
                f"The stored {feature_set} features of {counted(len(ids), 'video')} "
                f"({some_of(ids)}) are damaged. {repair_advice(feature_set)}"
            )


def _cut(
    feature_set: FeatureSet,
    clips: dict[str, list[Video]],
    fps: float | None,
    tally: ImportTally,
    progress: Progress,
) -> None:
    untimed, differing = [], []
    damaged = feature_set.entries.filter(shard__in=damaged_shards())
    former_keys = dict(damaged.values_list("video__pk", "content_key"))
    for number, some in enumerate(chunks(clips, _SOURCES_PER_SHARD)):
        progress("Cutting features by time", number * _SOURCES_PER_SHARD, len(clips))
        entries = feature_set.entries.filter(video__video_id__in=some)
        of_files = dict(entries.values_list("video__video_id", "video__media__duration"))
        items = []
        for source, frames in frames_of(entries):
            for clip in clips[source]:
                duration = len(frames) / fps if fps else clip.source_duration or of_files[source]
                if not duration:
                    untimed.append(clip.video_id)
                    continue
                try:
                    cut = cut_by_time(frames, clip.start or 0, clip.end or 0, duration)
                except InputError as error:
                    tally.problems.append(f"{clip.video_id} got no {feature_set} features. {error}")
                    continue
                key = array_key(cut)
                if former_keys.get(clip.pk, key) == key:
                    items.append(FeatureItem(clip.pk, key, cut))
                else:
                    differing.append(clip.video_id)
        if items:
            write_shard(feature_set, items, cut=True)
            repaired = sum(item.video_pk in former_keys for item in items)
            tally.features += len(items) - repaired
            tally.repaired += repaired
    if differing:
        tally.problems.append(
            f"Cutting the {feature_set} features of {some_of(differing)} again gives other frames "
            "than the first time. Give the same --features-fps as then."
        )
    if untimed:
        tally.problems.append(
            f"The {feature_set} features of {counted(len(untimed), 'clip')} ({some_of(untimed)}) "
            "cannot be cut yet, since the length of their source video is unknown. Import that "
            "video, or import the features again with their number to a second (--features-fps)."
        )
