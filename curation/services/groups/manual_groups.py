"""Groups that a researcher makes or changes by hand."""

from collections.abc import Sequence

from accounts.models import User
from curation.models import Collection, Decision, FeatureSet, Group, Grouping, Member
from curation.services.features.feature_sets import vectors_of
from curation.services.groups.derived import refresh_availability
from curation.services.groups.grouping import (
    DISCARDED,
    PlannedGroup,
    PlannedMember,
    current_groups,
    write_groups,
    write_members,
)
from curation.services.rows import lock_groups
from curation.services.splits.moving import lock_splits, split_version, videos_stated_elsewhere
from curation.services.videos.records import listed_videos
from curation.services.videos.search import features_of
from groupcap_common.errors import Conflict, UserError
from groupcap_common.wording import some_of
from jobs.fence import writing

MAX_MEMBERS = 100


def create_group(collection: Collection, video_ids: Sequence[str], user: User) -> Group:
    splits = split_version(collection)
    planned = _plan(collection, video_ids, None)
    with writing():
        lock_splits(collection, splits)
        _refuse_repeat(collection, planned, None)
        [group] = write_groups(_manual_grouping(collection), [planned])
        _record(group, user, f"Made with {', '.join(video_ids)}")
    return group


def set_members(group: Group, video_ids: Sequence[str], user: User, *, version: int) -> Group:
    """Replace the members of a group that nobody has been assigned and that has no caption.

    It then counts as made by hand, so that no later build replaces it.
    """
    collection = group.collection
    references = group.members.filter(role=Member.Role.REFERENCE)
    if references.exists():
        raise UserError(
            "This group contrasts targets with references, so it cannot be changed by hand."
        )
    splits = split_version(collection)
    planned = _plan(collection, video_ids, group.grouping.feature_set)
    with writing():
        lock_splits(collection, splits)
        group = _lock_unchanged(group, version)
        _refuse_repeat(collection, planned, group)
        before = list(group.members.values_list("video__video_id", flat=True))
        group.members.all().delete()
        write_members([(group, planned)])
        Group.objects.filter(pk=group.pk).update(
            **planned.columns(), grouping=_manual_grouping(collection), version=version + 1
        )
        changes = [f"added {name}" for name in video_ids if name not in before]
        changes += [f"removed {name}" for name in before if name not in video_ids]
        _record(group, user, ", ".join(changes) or "reordered")
    return group


def discard_group(group: Group, user: User, *, version: int) -> None:
    """Take a group that nobody has worked on out of the lists. Its row and history stay."""
    with writing():
        group = _lock_unchanged(group, version)
        Group.objects.filter(pk=group.pk).update(current=False, version=version + 1)
        _record(group, user, DISCARDED)


def _lock_unchanged(group: Group, version: int) -> Group:
    group = lock_groups([group.pk])[group.pk]
    if group.frozen:
        raise Conflict(
            "This group has been assigned or captioned, so its members are fixed. "
            "You can still drop a video for one caption."
        )
    if not group.current:
        raise Conflict("This group was discarded, or replaced by a later build.")
    if group.version != version:
        raise Conflict("Somebody changed this group since you opened it. Look at it again.")
    return group


def _manual_grouping(collection: Collection) -> Grouping:
    return collection.groupings.get_or_create(
        kind=Grouping.Kind.MANUAL, defaults={"name": Grouping.Kind.MANUAL.label}
    )[0]


def _record(group: Group, user: User, summary: str) -> None:
    Decision.objects.create(
        collection=group.collection,
        group=group,
        user=user,
        action=Decision.Action.MEMBERS,
        summary=summary,
    )
    refresh_availability(group.collection, [group.pk])
    group.refresh_from_db()


def _plan(
    collection: Collection, video_ids: Sequence[str], feature_set: FeatureSet | None
) -> PlannedGroup:
    if not 2 <= len(video_ids) <= MAX_MEMBERS:
        raise UserError(f"A group has 2 to {MAX_MEMBERS} videos, not {len(video_ids)}.")
    if any("\0" in video_id for video_id in video_ids):
        raise UserError("A video's id has no NUL character.")
    found = {v.video_id: v for v in listed_videos(collection).filter(video_id__in=video_ids)}
    if unknown := [video_id for video_id in video_ids if video_id not in found]:
        raise UserError(f"{collection} has no video called {some_of(unknown)}.")
    videos = [found[video_id] for video_id in video_ids]
    if len({video.copy_of_id or video.pk for video in videos}) < len(videos):
        raise UserError("Two of these videos are the same clip, or copies of it. Keep one.")
    splits = sorted({video.split for video in videos})
    if len(splits) > 1:
        raise UserError(f"A group stays within a split, and these are in {' and '.join(splits)}.")
    elsewhere = videos_stated_elsewhere(collection)
    if leaking := [video.video_id for video in videos if video.pk in elsewhere]:
        raise UserError(
            f"Imported or pooled groups hold {some_of(leaking)} in another split, "
            "so this group would leak."
        )

    feature_set = feature_set or features_of(videos[0])
    means = vectors_of(feature_set, [video.pk for video in videos]) if feature_set else {}
    seed = means.get(videos[0].pk)
    similarities = {} if seed is None else {key: float(seed @ mean) for key, mean in means.items()}
    members = [PlannedMember(v.pk, v.video_id, similarities.get(v.pk)) for v in videos]
    return PlannedGroup(splits[0], members)


def _refuse_repeat(collection: Collection, planned: PlannedGroup, itself: Group | None) -> None:
    for other in current_groups(collection).filter(set_key=planned.set_key):
        if other != itself:
            raise UserError(f"{other} already has exactly these videos.")
