"""Delete rows. Each batch leaves the collection sound, so a killed deletion can be repeated."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

from django.db.models import F, QuerySet

from curation.models import (
    CLIP_FILES,
    Clip,
    Cluster,
    ClusterMember,
    ClusterTree,
    Collection,
    FeatureEntry,
    FeatureSet,
    FeatureShard,
    Group,
    Grouping,
    ImportChange,
    MediaFile,
    Release,
    ReplacedFile,
    Report,
    Video,
)
from curation.services.collections.setup import locked
from curation.services.deletion.hooks import Selection, discard, hooks
from curation.services.deletion.kept_groups import keep_groups
from curation.services.deletion.selecting import expanded, groups_of, worked_groups
from curation.services.groups.derived import refresh_availability
from curation.services.releases.stored import files_of
from curation.services.rows import batches, lock_groups, values_in
from groupcap_common.batches import chunks
from groupcap_common.progress import Progress, silent
from jobs.fence import giving_way

_ROWS_PER_WRITE = 100


def remove(selection: Selection, progress: Progress = silent) -> None:
    """Delete the selection with what depends on it, and note its files for `free_discarded`.

    It asks nothing and checks no obstacle. Groups that people worked on stay, without the videos.
    """
    selection = expanded(selection)
    collection = selection.collection
    nothing = Selection(collection, with_answers=selection.with_answers)
    with giving_way():
        if selection.whole:
            with locked(collection):
                _tell_apps(replace(nothing, whole=True))
        for pk in sorted(selection.releases):
            with locked(collection):
                _remove_release(replace(nothing, releases=frozenset([pk])))
        for done, some in enumerate(chunks(sorted(selection.groups), _ROWS_PER_WRITE)):
            progress("Deleting groups", done * _ROWS_PER_WRITE, len(selection.groups))
            with locked(collection):
                _remove_groups(replace(nothing, groups=frozenset(some)), selection.videos)
        # Long files last, so that their ids still name their clips after a kill.
        sources = values_in(Video.objects.filter(is_source=True), "pk", selection.videos, "pk")
        in_order = sorted(selection.videos, key=lambda pk: (pk in sources, pk))
        for done, some in enumerate(chunks(in_order, _ROWS_PER_WRITE)):
            progress("Deleting videos", done * _ROWS_PER_WRITE, len(selection.videos))
            with locked(collection):
                _remove_videos(replace(nothing, videos=frozenset(some)))
        for pk in sorted(selection.feature_sets):
            with locked(collection):
                _remove_feature_set(replace(nothing, feature_sets=frozenset([pk])))
        with locked(collection):
            for groupings in batches(Grouping.objects.all(), "pk", selection.groupings):
                groupings.filter(groups=None).delete()
            if selection.whole:
                _tell_apps(replace(nothing, whole=True))


def _tell_apps(batch: Selection) -> None:
    for hook in hooks("remove"):
        hook(batch)


def _remove_release(batch: Selection) -> None:
    _tell_apps(batch)
    for release in Release.objects.filter(pk__in=batch.releases):
        discard(files_of(release))
        earlier = Collection.objects.filter(last_deleted_version__lt=release.version)
        earlier.filter(pk=release.collection_id).update(last_deleted_version=release.version)
        release.delete()


def _remove_groups(batch: Selection, videos: frozenset[int]) -> None:
    # Apps first: a worker who takes a task locks it before its group.
    _tell_apps(batch)
    lock_groups(batch.groups)
    kept = set() if batch.with_answers else worked_groups(batch.groups)
    keep_groups(batch.collection, kept, videos)
    going = Group.objects.filter(pk__in=batch.groups - kept)
    # A report on a video outlives the group in which the video was seen.
    Report.objects.filter(group__in=going).exclude(video=None).update(group=None)
    going.delete()


def _remove_videos(batch: Selection) -> None:
    collection, videos = batch.collection, Video.objects.filter(pk__in=batch.videos)
    # Groups that were made since the deletion began.
    for some in chunks(groups_of(batch.videos)):
        _remove_groups(replace(batch, videos=frozenset(), groups=frozenset(some)), batch.videos)
    _tell_apps(batch)
    # Groups and releases that are being made from these videos are then not saved.
    Collection.objects.filter(pk=collection.pk).update(split_version=F("split_version") + 1)
    changes = ImportChange.objects.filter(video__in=batch.videos)
    _discard_media(videos, changes)
    _discard_features(FeatureEntry.objects.filter(video__in=batch.videos), changes)
    copies = _hand_over_to_copies(batch.videos)
    places = ClusterMember.objects.filter(video__in=batch.videos)
    clusters = set(places.values_list("cluster", flat=True))
    videos.delete()
    _recount_clusters(clusters)
    if groups := groups_of(copies):
        refresh_availability(collection, sorted(groups))


def _discard_media(*holders: QuerySet[Video] | QuerySet[ImportChange]) -> None:
    for rows in holders:
        clips = Clip.objects.filter(pk__in=rows.values("clip"))
        discard(chain.from_iterable(clips.values_list(*CLIP_FILES)))
        discard(ReplacedFile.objects.filter(clip__in=clips).values_list("name", flat=True))
        originals = MediaFile.objects.filter(pk__in=rows.values("media"))
        discard(originals.values_list("file", flat=True))


def _discard_features(*holders: QuerySet[FeatureEntry] | QuerySet[ImportChange]) -> None:
    for rows in holders:
        shards = FeatureShard.objects.filter(pk__in=rows.values("shard"))
        discard(chain.from_iterable(shards.values_list("frames_file", "means_file")))


def _hand_over_to_copies(going: frozenset[int]) -> list[int]:
    """One copy that stays becomes the original, and a report of the content goes on holding it."""
    originals = {
        pk: copied or pk
        for pk, copied in Video.objects.filter(pk__in=going).values_list("pk", "copy_of")
    }
    staying = defaultdict(list)
    copies = Video.objects.filter(copy_of__in=going).exclude(pk__in=going)
    for pk, copied in copies.order_by("-caption_count", "pk").values_list("pk", "copy_of"):
        staying[copied].append(pk)
    heirs = {original: pks[0] for original, pks in staying.items()}
    for heir, *others in staying.values():
        Video.objects.filter(pk__in=others).update(copy_of=heir)
    reports = Report.objects.filter(video__in=going, kind=Report.Kind.CONTENT)
    for pk, reported in list(reports.values_list("pk", "video__pk")):
        original = originals[reported]
        if holder := heirs.get(original) if original in going else original:
            Report.objects.filter(pk=pk).update(video=holder, group=None)
    return list(chain.from_iterable(staying.values()))


def _recount_clusters(cluster_pks: Iterable[int]) -> None:
    for clusters in batches(Cluster.objects.all(), "pk", cluster_pks):
        for cluster in clusters:
            fits = list(cluster.members.values_list("fits", flat=True))
            cluster.size, cluster.misfits = len(fits), fits.count(False)
            cluster.checked = cluster.size - fits.count(None)
            cluster.save(update_fields=["size", "checked", "misfits"])


def _remove_feature_set(batch: Selection) -> None:
    _tell_apps(batch)
    of_set = {"feature_set__in": batch.feature_sets}
    _discard_features(FeatureEntry.objects.filter(**of_set), ImportChange.objects.filter(**of_set))
    Grouping.objects.filter(**of_set).update(feature_set=None)
    ClusterTree.objects.filter(**of_set).delete()
    FeatureSet.objects.filter(pk__in=batch.feature_sets).delete()
