"""Move videos between splits, and have their groups follow.

A group that was made here is in the split of its videos. An imported group, and one that was mined
from a shared pool, has a stated split, which never changes.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from django.db.models import F, QuerySet

from curation.models import Collection, Group, Grouping, Member, Video
from curation.services.imports import journal
from curation.services.rows import among, lock_collection, lock_groups
from groupcap_common.batches import chunks
from groupcap_common.errors import Conflict
from groupcap_common.wording import counted
from jobs.fence import writing

_IDS_PER_QUERY = 900


def stated_groupings(collection: Collection) -> list[int]:
    """The groupings whose groups have a stated split."""
    return [
        pk
        for pk, kind, settings in collection.groupings.values_list("pk", "kind", "settings")
        if kind == Grouping.Kind.IMPORTED or settings.get("shared_pool")
    ]


def own_groups(collection: Collection) -> QuerySet[Group]:
    """The groups in use that take their split from their videos."""
    return collection.groups.filter(current=True).exclude(grouping__in=stated_groupings(collection))


def stated_splits(collection: Collection) -> dict[int, set[str]]:
    """For each video of a group with a stated split, the splits of those groups."""
    members = Member.objects.filter(
        group__grouping__in=stated_groupings(collection), group__current=True
    )
    splits = defaultdict(set)
    for video, split in members.order_by().values_list("video__pk", "group__split").distinct():
        splits[video].add(split)
    return dict(splits)


def videos_stated_elsewhere(collection: Collection) -> set[int]:
    """The videos that can join no new group, since stated groups hold them in another split."""
    members = Member.objects.filter(
        group__grouping__in=stated_groupings(collection), group__current=True
    )
    return set(members.exclude(video__split=F("group__split")).values_list("video__pk", flat=True))


@dataclass
class GroupChanges:
    """What becomes of the groups when videos move."""

    # The groups whose videos all end in one other split, with that split.
    following: dict[int, str] = field(default_factory=dict)
    # The groups whose videos end in several splits. They go out of use.
    torn: list[int] = field(default_factory=list)
    # The videos that cannot move: a torn group was worked on, or has a stated split.
    pinned: set[int] = field(default_factory=set)

    def notes(self) -> list[str]:
        notes = []
        if self.following:
            notes.append(f"{counted(len(self.following), 'group')} moved with their videos.")
        if self.torn:
            notes.append(
                f"{counted(len(self.torn), 'group')} that nobody had worked on went out of use, "
                "since their videos are now in different splits."
            )
        return notes


def group_changes(
    collection: Collection, moves: Mapping[int, str], groups: QuerySet[Group] | None = None
) -> GroupChanges:
    """`moves` holds new splits by video. Only `groups` are looked at, all in use by default."""
    groups = collection.groups.filter(current=True) if groups is None else groups
    touched: set[int] = set()
    for some in chunks(moves if groups.exists() else (), _IDS_PER_QUERY):
        touched.update(Member.objects.filter(video__in=among(some)).values_list("group", flat=True))
    stated = set(stated_groupings(collection))
    changes = GroupChanges()
    for some in chunks(sorted(touched), _IDS_PER_QUERY):
        members = member_splits(some)
        for pk, split, frozen, grouping in groups.filter(pk__in=among(some)).values_list(
            "pk", "split", "frozen", "grouping"
        ):
            after = {moves.get(video, before) for video, before in members[pk].items()}
            if after == {split}:
                continue
            if grouping in stated or (frozen and len(after) > 1):
                at_home = (video for video, before in members[pk].items() if before == split)
                changes.pinned.update(v for v in at_home if moves.get(v, split) != split)
            elif len(after) > 1:
                changes.torn.append(pk)
            else:
                [changes.following[pk]] = after
    return changes


def member_splits(group_ids: Iterable[int]) -> dict[int, dict[int, str]]:
    """By group, the saved split of each of its videos."""
    splits: dict[int, dict[int, str]] = defaultdict(dict)
    for some in chunks(group_ids, _IDS_PER_QUERY):
        members = Member.objects.filter(group__in=among(some)).order_by()
        for group, video, split in members.values_list("group", "video__pk", "video__split"):
            splits[group][video] = split
    return splits


def move_videos(
    collection: Collection, splits: Mapping[int, str], origin: Video.SplitOrigin
) -> GroupChanges:
    """Save the splits of all these videos and of their groups, or of none."""
    with writing():
        lock_collection(collection)
        moves = _changed(splits)
        changes = group_changes(collection, moves)
        _lock_torn(changes)
        save_splits(collection, splits, origin, changes, moved=bool(moves))
    return changes


def _lock_torn(changes: GroupChanges) -> None:
    # A worker may have been handed one of them while it was being read.
    locked = (lock_groups(some) for some in chunks(changes.torn))
    if changes.pinned or any(group.frozen for some in locked for group in some.values()):
        raise Conflict(
            "Somebody has just started work on a group whose videos were to move to another "
            "split, so nothing was changed. Try again."
        )


def plan_moves(
    collection: Collection, splits: Mapping[int, str], groups: QuerySet[Group] | None = None
) -> tuple[GroupChanges, set[int]]:
    """What becomes of `groups` if the videos that can move do, and the videos that cannot."""
    moves, stayed = _changed(splits), set[int]()
    while (changes := group_changes(collection, moves, groups)).pinned:
        stayed |= changes.pinned
        moves = {video: split for video, split in moves.items() if video not in stayed}
    return changes, stayed


def move_back(
    collection: Collection, earlier: Mapping[int, Sequence[str]], groups: QuerySet[Group]
) -> tuple[GroupChanges, set[int]]:
    """As `move_unpinned`, with a split and an origin for each video. Only `groups` have a say."""
    splits = {video: split for video, (split, _) in earlier.items()}
    with writing():
        lock_collection(collection)
        changes, stayed = plan_moves(collection, splits, groups)
        _lock_torn(changes)
        for origin in Video.SplitOrigin:
            free = {v: s for v, s in splits.items() if earlier[v][1] == origin and v not in stayed}
            save_splits(collection, free, origin, GroupChanges(), moved=False)
        save_splits(collection, {}, Video.SplitOrigin.GIVEN, changes, moved=bool(splits))
    return changes, stayed


def move_unpinned(
    collection: Collection, splits: Mapping[int, str], origin: Video.SplitOrigin
) -> tuple[GroupChanges, set[int]]:
    """As `move_videos`, for the videos that can move. Also returns those that could not."""
    with writing():
        lock_collection(collection)
        _, stayed = plan_moves(collection, splits)
        free = {video: split for video, split in splits.items() if video not in stayed}
        return move_videos(collection, free, origin), stayed


def _changed(splits: Mapping[int, str]) -> dict[int, str]:
    return {
        pk: splits[pk]
        for some in chunks(splits, _IDS_PER_QUERY)
        for pk, saved in Video.objects.filter(pk__in=among(some)).values_list("pk", "split")
        if saved != splits[pk]
    }


def save_splits(
    collection: Collection,
    splits: Mapping[int, str],
    origin: Video.SplitOrigin,
    changes: GroupChanges,
    *,
    moved: bool,
) -> None:
    """Call it with the collection locked."""
    for split, some in _by_split(splits):
        journal.update(Video.objects.filter(pk__in=among(some)), split=split, split_origin=origin)
    seen_anew = {"version": F("version") + 1}
    for split, some in _by_split(changes.following):
        Group.objects.filter(pk__in=among(some)).update(split=split, **seen_anew)
    for some in chunks(changes.torn, _IDS_PER_QUERY):
        journal.update(Group.objects.filter(pk__in=among(some)), current=False, **seen_anew)
    if moved:
        Collection.objects.filter(pk=collection.pk).update(split_version=F("split_version") + 1)


def _by_split(splits: Mapping[int, str]) -> Iterable[tuple[str, list[int]]]:
    for split in sorted(set(splits.values())):
        for some in chunks(sorted(pk for pk in splits if splits[pk] == split), _IDS_PER_QUERY):
            yield split, some


def split_version(collection: Collection) -> int:
    """Read it before the splits that new groups are planned from."""
    return Collection.objects.values_list("split_version", flat=True).get(pk=collection.pk)


def lock_splits(collection: Collection, version: int) -> None:
    """Lock the collection, provided that no video has moved since `split_version` was read."""
    lock_collection(collection)
    if split_version(collection) != version:
        raise Conflict("Videos moved to another split while these groups were made. Try again.")
