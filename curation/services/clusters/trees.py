"""Cluster trees: making one, recording its names, and turning a cluster into groups."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from django.db.models import Count, Q, QuerySet

from accounts.models import User
from curation.core import clustering
from curation.core.caption_text import tidy
from curation.core.grouping import GroupingSettings, build_groups
from curation.core.scoring.text import has_words
from curation.models import Cluster, ClusterMember, ClusterTree, Collection, FeatureSet, Grouping
from curation.services.features.feature_sets import mean_vectors
from curation.services.groups.derived import held_video_ids, refresh_availability
from curation.services.groups.grouping import (
    PlannedGroup,
    PlannedMember,
    current_groups,
    discarded_sets,
    write_groups,
)
from curation.services.rows import content_hash, insert_rows, lock_collection
from curation.services.splits.moving import lock_splits, split_version, videos_stated_elsewhere
from curation.services.videos.records import listed_videos
from groupcap_common.batches import chunks
from groupcap_common.errors import UserError
from groupcap_common.progress import Progress, silent
from jobs.fence import writing
from jobs.models import Job
from jobs.services import enqueue

MAX_NAME_LENGTH = 200
_MEMBERS_PER_WRITE = 2000
_GROUPS_PER_WRITE = 500
_MEMBER_COLUMNS = ("cluster_id", "video_id", "position", "similarity")


@dataclass(frozen=True)
class StoredTree:
    """A tree as the algorithms take it. Its rows are videos' primary keys."""

    clustering: clustering.Clustering
    clusters: list[Cluster]
    themes: list[Cluster]


def named_trees(collection: Collection) -> QuerySet[ClusterTree]:
    """The one in force first."""
    named = collection.cluster_trees.exclude(named_at=None)
    return named.select_related("feature_set").order_by("-named_at", "-pk")


def ensure_tree(
    feature_set: FeatureSet, count: int | None = None, seed: int = 0, progress: Progress = silent
) -> ClusterTree:
    """The tree of these features and settings, made if there is none. Reported videos stay out."""
    collection = feature_set.collection
    held = held_video_ids(collection)
    entries = feature_set.entries.filter(video__in=listed_videos(collection))
    # In order of id, so that the order in which the files came makes no difference.
    usable = sorted(
        row
        for row in entries.values_list("video__video_id", "video__pk", "content_key")
        if row[1] not in held
    )
    if len(usable) < 2:
        raise UserError(f"Clusters need two videos with {feature_set} features.")
    key = content_hash(usable, count, seed)
    trees = collection.cluster_trees.filter(feature_set=feature_set, key=key)
    if made := trees.filter(complete=True).first():
        return made

    video_pks = [pk for _, pk, _ in usable]
    found = clustering.cluster_videos(
        _vectors(feature_set, video_pks), count, seed=seed, progress=progress
    )
    with writing():
        tree = collection.cluster_trees.create(
            feature_set=feature_set, count=count, seed=seed, key=key
        )
        members = _write_clusters(tree, found, video_pks)
    for number, some in enumerate(chunks(members, _MEMBERS_PER_WRITE)):
        progress("Saving clusters", number * _MEMBERS_PER_WRITE, len(members))
        with writing():
            insert_rows(ClusterMember, _MEMBER_COLUMNS, some)
    with writing():
        tree.complete = True
        tree.save(update_fields=["complete"])
        trees.filter(complete=False, pk__lt=tree.pk).delete()
    return tree


def _vectors(feature_set: FeatureSet, video_pks: Sequence[int]) -> np.ndarray:
    rising, vectors = mean_vectors(feature_set)
    return vectors[np.searchsorted(rising, video_pks)]


def _write_clusters(
    tree: ClusterTree, found: clustering.Clustering, video_pks: Sequence[int]
) -> list[tuple[int, int, int, float | None]]:
    """Returns the rows of their members, which are still to be written."""
    members: list[tuple[int, int, int, float | None]] = []

    def write(kind: str, level: Sequence[clustering.Cluster], themes: dict) -> list[Cluster]:
        rows = Cluster.objects.bulk_create(
            Cluster(
                tree=tree,
                kind=kind,
                theme=themes.get(position),
                position=position,
                size=len(each.members),
                neighbours=each.neighbours,
            )
            for position, each in enumerate(level)
        )
        for row, each in zip(rows, level, strict=True):
            cosines = dict(enumerate(each.similarities))
            members.extend(
                (row.pk, video_pks[member], place, cosines.get(place))
                for place, member in enumerate(each.members)
            )
        return rows

    themes = write(Cluster.Kind.THEME, found.parents, {})
    theme_of = {
        child: theme
        for theme, parent in zip(themes, found.parents, strict=True)
        for child in parent.children
    }
    write(Cluster.Kind.CLUSTER, found.clusters, theme_of)
    if found.outliers:
        write(Cluster.Kind.OUTLIERS, [clustering.Cluster(found.outliers, (), ())], {})
    return members


def read_tree(tree: ClusterTree) -> StoredTree:
    rows = list(tree.clusters.all())
    videos, cosines, children = defaultdict(list), defaultdict(list), defaultdict(list)
    members = ClusterMember.objects.filter(cluster__tree=tree)
    for cluster_pk, video_pk, cosine in members.values_list("cluster", "video__pk", "similarity"):
        videos[cluster_pk].append(video_pk)
        cosines[cluster_pk].append(cosine or 0.0)
    for row in rows:
        children[row.theme_id].append(row.position)

    def plain(level: list[Cluster]) -> tuple[clustering.Cluster, ...]:
        return tuple(
            clustering.Cluster(
                tuple(videos[row.pk]),
                tuple(cosines[row.pk]),
                tuple(row.neighbours),
                tuple(children[row.pk]),
            )
            for row in level
        )

    themes, clusters, outliers = (
        [row for row in rows if row.kind == kind] for kind in Cluster.Kind.values
    )
    left_out = tuple(pk for row in outliers for pk in videos[row.pk])
    whole = clustering.Clustering(plain(clusters), plain(themes), left_out)
    return StoredTree(whole, clusters, themes)


def lock_cluster(cluster: Cluster) -> Cluster:
    """Within a transaction: the cluster as it is now, which others may not change meanwhile."""
    return Cluster.objects.select_for_update(no_key=True).get(pk=cluster.pk)


def record_fits(cluster: Cluster, name: str, fits: Mapping[int, bool | None]) -> bool:
    """Save for which videos a name holds. False, and nothing saved, if it has another by now."""
    with writing():
        if lock_cluster(cluster).name != name:
            return False
        for verdict in (True, False, None):
            for some in chunks(pk for pk, fit in fits.items() if fit is verdict):
                cluster.members.filter(video__in=some).update(fits=verdict)
        counts = cluster.members.aggregate(
            checked=Count("fits"), misfits=Count("pk", filter=Q(fits=False))
        )
        Cluster.objects.filter(pk=cluster.pk).update(**counts)
    return True


def rename_cluster(cluster: Cluster, name: str, user: User | None) -> None:
    """A blank name brings the machine's back. What was found of the old name is forgotten."""
    if cluster.kind == Cluster.Kind.OUTLIERS:
        raise UserError("Outliers have nothing in common to name.")
    name = tidy(name)
    if len(name) > MAX_NAME_LENGTH or (name and not has_words(name)):
        raise UserError(f"A cluster's name is some words, of at most {MAX_NAME_LENGTH} characters.")
    with writing():
        now = lock_cluster(cluster)
        before = now.name
        # A form or a program may send back the name that it was shown.
        if name != now.title:
            now.given_name = name
            now.renamed_by = user if now.given_name else None
        if now.name != before:
            now.members.update(fits=None)
            now.checked = now.misfits = 0
        now.save()
    cluster.refresh_from_db()


def queue_groups(cluster: Cluster, size: int, user: User) -> Job:
    GroupingSettings(size=size)
    if cluster.kind == Cluster.Kind.OUTLIERS:
        raise UserError("Outliers have nothing in common, so they make no groups.")
    arguments = {"cluster": cluster.pk, "size": size}
    return enqueue("cluster-groups", arguments, owner=user, scope=cluster.tree.collection.scope)


def groups_from_cluster(cluster: Cluster, size: int, progress: Progress = silent) -> Grouping:
    """Groups that share no video, each within a split. A theme's stay within one of its clusters.

    Misfits are left out, unless the name fits under half of the members, or a person's name would
    leave no group.
    """
    tree = cluster.tree
    collection = tree.collection
    splits = split_version(collection)
    parts = list(cluster.children.all()) or [cluster]
    choosy = [part for part in parts if part.name_fits_half]
    planned = _plan_groups(tree, parts, choosy, size, progress)
    if not planned and any(part.given_name for part in (cluster, *parts)):
        planned = _plan_groups(tree, parts, [], size, progress)
    if not planned:
        raise UserError("No split has two different videos of this cluster, misfits aside.")
    with writing():
        lock_collection(collection)
        grouping, _ = collection.groupings.get_or_create(
            kind=Grouping.Kind.CLUSTER,
            settings={"cluster": cluster.pk, "size": size},
            defaults={
                "name": f"Groups of {size} from {cluster}"[:300],
                "feature_set": tree.feature_set,
            },
        )
    discarded = discarded_sets(collection)
    for some in chunks(planned, _GROUPS_PER_WRITE):
        with writing():
            lock_splits(collection, splits)
            same = current_groups(collection).filter(set_key__in=[plan.set_key for plan in some])
            known = discarded.union(same.values_list("set_key", flat=True))
            write_groups(grouping, [plan for plan in some if plan.set_key not in known])
    refresh_availability(collection, list(grouping.groups.values_list("pk", flat=True)))
    return grouping


def _plan_groups(
    tree: ClusterTree, parts: list[Cluster], choosy: list[Cluster], size: int, progress: Progress
) -> list[PlannedGroup]:
    """Groups within each of the `parts`, of which the `choosy` leave out their misfits."""
    held = held_video_ids(tree.collection) | videos_stated_elsewhere(tree.collection)
    members = ClusterMember.objects.filter(cluster__in=parts).order_by("cluster_id", "position")
    members = members.exclude(cluster__in=choosy, fits=False)
    columns = ("cluster", "video__pk", "video__video_id", "video__split", "video__copy_of")
    videos = [v for v in members.values_list(*columns, named=True) if v.video__pk not in held]
    built = build_groups(
        _vectors(tree.feature_set, [video.video__pk for video in videos]),
        [f"{video.cluster} {video.video__split}" for video in videos],
        GroupingSettings(size=size, max_uses=1),
        copy_keys=[video.video__copy_of or video.video__pk for video in videos],
        progress=progress,
    )
    return [
        PlannedGroup(
            videos[group.members[0]].video__split,
            [
                PlannedMember(videos[row].video__pk, videos[row].video__video_id, cosine)
                for row, cosine in zip(group.members, group.similarities, strict=True)
            ],
        )
        for group in built
    ]
