"""What follows a video's file when another takes its place."""

from django.db.models import Q, QuerySet

from curation.core.formats.missing import id_within
from curation.models import (
    Caption,
    Collection,
    FeatureEntry,
    FeatureSet,
    Video,
    VideoCaption,
)
from curation.services.deletion.selecting import groups_of
from curation.services.features.feature_sets import remove_entries
from curation.services.groups.derived import refresh_availability
from curation.services.imports import journal
from curation.services.imports.journal import Part
from curation.services.rows import batches, count_in
from curation.services.scoring.verdicts import forget_scores
from curation.services.videos.records import caption_rows, follow_captions
from groupcap_common.batches import chunks


def shown_through(video: Video) -> QuerySet[Video]:
    """The video, and those whose clips were cut from its file."""
    videos = Video.objects.filter(collection=video.collection_id)
    if video.media_id is None:
        return videos.filter(pk=video.pk)
    names = {video.video_id, id_within(video.video_id)}
    named = Q(source_video_id__in=names) | Q(video_id__in=names)
    return videos.filter(Q(pk=video.pk) | named & Q(media=None, clip__media=video.media_id))


def drop_clips(collection: Collection, videos: QuerySet[Video]) -> None:
    """Take from these videos their clips, and the features and captions that describe those.

    Call it within a transaction. Their groups go to no worker until they have clips again.
    """
    for some in chunks(list(videos.values_list("pk", flat=True))):
        journal.update(Video.objects.filter(pk__in=some), clip=None, media_error="")
        entries = FeatureEntry.objects.filter(video__in=some)
        remove_entries(entries.exclude(feature_set__kind=FeatureSet.Kind.TEXT))
        by_machine = VideoCaption.objects.filter(video__in=some).exclude(captioner="")
        removed = caption_rows(by_machine)
        journal.note(Part.DESCRIBED, "video", [(pk, removed.get(pk, []), []) for pk in some])
        by_machine.delete()
        follow_captions(list(Video.objects.filter(pk__in=list(removed))))
        if collection.frame_judge:
            forget_scores(
                Caption.objects.filter(group__members__video__in=some).exclude(from_frames=[])
            )
        refresh_availability(collection, sorted(groups_of(some)))


def what_depends_on(collection: Collection, files: list[int], captions: list[int]) -> list[str]:
    """Sentences to show before the files of some videos and the captions of others are replaced."""
    shown = set(files)
    for sources in batches(collection.videos.filter(is_source=True), "pk", files):
        shown.update(*(shown_through(source).values_list(flat=True) for source in sources))
    features = FeatureEntry.objects.exclude(feature_set__kind=FeatureSet.Kind.TEXT)
    in_use = Caption.objects.filter(group__current=True)
    counts = {
        "Clips that are cut anew": len(shown) - len(files),
        "Feature arrays that go with the old files": count_in(features, "video", shown),
        "Machine captions that go with the old files": count_in(
            VideoCaption.objects.exclude(captioner=""), "video", shown
        ),
        "Captions that crowdworkers wrote for groups with the old files, and that stay": count_in(
            in_use.exclude(writer=""), "group", groups_of(shown)
        ),
        "Group captions that will need scoring again": count_in(
            in_use, "group", groups_of(captions)
        ),
    }
    return [f"{title}: {count:,}." for title, count in counts.items() if count]
