"""Take back what an import did to the files, facts, features and captions of videos."""

import json
from collections import defaultdict
from itertools import chain
from typing import Any

from django.db.models import Q, QuerySet

from curation.models import (
    CLIP_FILES,
    Clip,
    FeatureEntry,
    FeatureSet,
    FeatureShard,
    Import,
    ImportChange,
    MediaFile,
    Video,
    VideoCaption,
)
from curation.services.deletion.hooks import discard
from curation.services.deletion.selecting import groups_of
from curation.services.features.feature_sets import save_entries
from curation.services.groups.derived import refresh_availability
from curation.services.imports import journal
from curation.services.imports.caption_undo import restore_captions, undo_captions
from curation.services.imports.changes import Undone, take
from curation.services.imports.journal import Part
from curation.services.rows import batches, content_hash, save_fields
from curation.services.videos.records import follow_captions
from curation.services.videos.replacing import shown_through
from groupcap_common.batches import chunks

_PLAIN_PARTS = (
    Part.PLACE,
    Part.URL,
    Part.LENGTH,
    Part.MEDIA,
    Part.CLIP,
    Part.IS_SOURCE,
    Part.COPY_OF,
)
VIDEO_PARTS = (*_PLAIN_PARTS, Part.FEATURES, Part.DESCRIBED)


def undo_videos(record: Import, video_pks: list[int]) -> None:
    """All but their splits. Call it for a few hundred at a time, with the collection locked."""
    videos = Video.objects.filter(pk__in=video_pks)
    undone = defaultdict(list)
    for one in take(record, ImportChange.objects.filter(video__in=videos, part__in=VIDEO_PARTS)):
        undone[one.change.part].append(one)
    _discard_files(undone[Part.MEDIA], undone[Part.CLIP], undone[Part.FEATURES])

    clips = dict(videos.values_list("pk", "clip"))
    reshown = _drop_cuts(undone[Part.MEDIA], undone[Part.PLACE])
    for part in _PLAIN_PARTS:
        _put_back(part, [one for one in undone[part] if not one.heir])
    reshown |= {pk for pk, clip in videos.values_list("pk", "clip") if clip != clips[pk]}
    # The machine captions of a clip that passes to a later import go when that one is undone.
    heirs = Import.objects.filter(pk__in={o.heir.record_id for o in undone[Part.CLIP] if o.heir})
    heirs.filter(last_video_caption__gt=record.last_video_caption).update(
        last_video_caption=record.last_video_caption
    )

    _put_back_features(record, [one for one in undone[Part.FEATURES] if not one.heir])
    _drop_features_of_other_clips(reshown | {one.pk for one in undone[Part.FEATURES]})
    recaptioned = _put_back_machine_captions(record, reshown, undone[Part.DESCRIBED])
    recaptioned |= undo_captions(record, video_pks)
    for some in batches(Video.objects.all(), "pk", recaptioned):
        follow_captions(list(some))
    if groups := groups_of(reshown | {one.pk for one in undone[Part.COPY_OF]}):
        refresh_availability(record.collection, sorted(groups))


def _discard_files(media: list[Undone], clips: list[Undone], features: list[Undone]) -> None:
    def brought(undone: list[Undone]) -> set[int]:
        return {one.after[0] for one in undone if one.after and one.after[0]}

    discard(MediaFile.objects.filter(pk__in=brought(media)).values_list("file", flat=True))
    discard(chain(*Clip.objects.filter(pk__in=brought(clips)).values_list(*CLIP_FILES)))
    shards = FeatureShard.objects.filter(pk__in=brought(features))
    discard(chain(*shards.values_list("frames_file", "means_file")))


def _drop_cuts(media: list[Undone], places: list[Undone]) -> set[int]:
    """Take away the clips that were made from a file, or by times, that go. Returns the videos."""
    moved = [one.pk for one in places if not one.heir]
    cut_by_times = Video.objects.filter(pk__in=moved, media=None, clip__start__isnull=False)
    dropped = set(cut_by_times.values_list("pk", flat=True))
    for one in media:
        [file], video = one.after, one.change.video
        if video is None or file is None or (one.heir and json.loads(one.heir.after) == [file]):
            continue
        if not one.heir:
            dropped.update(shown_through(video).filter(clip__media=file).values_list(flat=True))
        # Nor may the undo of a later replacement bring them back.
        cuts = ImportChange.objects.filter(
            pk__gt=one.change.pk,
            clip__media=file,
            video__collection=video.collection_id,
            video__media=None,
        )
        cuts.update(clip=None, before=json.dumps([None, ""]))
    for some in batches(Video.objects.all(), "pk", dropped):
        discard(chain(*Clip.objects.filter(videos__in=some).values_list(*CLIP_FILES)))
        some.update(clip=None)
    return dropped


def _put_back(part: str, undone: list[Undone]) -> None:
    columns = journal.COLUMNS[part]
    videos = [Video(pk=one.pk, **dict(zip(columns, one.before, strict=True))) for one in undone]
    if part == Part.COPY_OF:
        originals = Video.objects.filter(pk__in={video.copy_of_id for video in videos})
        present = set(originals.values_list("pk", flat=True))
        for video in videos:
            video.copy_of_id = video.copy_of_id if video.copy_of_id in present else None
    save_fields(videos, [Video._meta.get_field(column).name for column in columns])


def _put_back_features(record: Import, undone: list[Undone]) -> None:
    by_set = defaultdict(list)
    for one in undone:
        by_set[one.change.feature_set_id].append(one)
    for feature_set in FeatureSet.objects.filter(pk__in=by_set):
        own = by_set[feature_set.pk]
        videos = Video.objects.filter(pk__in=[one.pk for one in own])
        # What later imports cut from these arrays goes with them.
        cuts = ImportChange.objects.filter(
            part=Part.FEATURES,
            feature_set=feature_set,
            pk__gt=min(one.change.pk for one in own),
            video__source_video_id__in=videos.values("video_id"),
            after__endswith="true]",
        ).exclude(record=record)
        entries = feature_set.entries.filter(
            Q(video__in=videos) | Q(video__in=cuts.values("video"))
        )
        _delete_entries(entries)
        earlier: list[Any] = [(one.pk, *one.before) for one in own if one.before]
        save_entries(feature_set, [(pk, key, shard, row) for pk, shard, row, key in earlier])


def _delete_entries(entries: QuerySet[FeatureEntry]) -> None:
    discard(chain(*entries.values_list("shard__frames_file", "shard__means_file").distinct()))
    entries.delete()


def _drop_features_of_other_clips(video_pks: set[int]) -> None:
    encoded = FeatureEntry.objects.filter(feature_set__kind=FeatureSet.Kind.VIDEO)
    for entries in batches(encoded.exclude(feature_set__encoder=""), "video", video_pks):
        rows = entries.values_list(
            "pk", "content_key", "feature_set__signature", "video__clip__key"
        )
        for some in chunks(pk for pk, key, *inputs in list(rows) if key != content_hash(*inputs)):
            _delete_entries(FeatureEntry.objects.filter(pk__in=some))


def _put_back_machine_captions(
    record: Import, reshown: set[int], described: list[Undone]
) -> set[int]:
    """Returns the videos whose captions changed."""
    changed: set[int] = set()
    since = VideoCaption.objects.filter(pk__gt=record.last_video_caption).exclude(captioner="")
    for captions in batches(since, "video", reshown):
        changed.update(captions.values_list("video", flat=True))
        captions.delete()
    earlier = {one.pk: one.before for one in described if one.before and not one.heir}
    with_clips = Video.objects.filter(pk__in=earlier).exclude(clip=None).values_list(flat=True)
    restore_captions([[pk, *row] for pk in with_clips for row in earlier[pk]])
    return changed | set(with_clips)
