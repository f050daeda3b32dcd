"""Find the leaks between splits that arose in this workspace, and repair them.

A leak that came with imported data, or with a shared pool, is not ours to repair: it consists of
stated groups and given splits alone.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from django.db.models import Count, F

from accounts.models import User
from curation.core.formats.ids import SPLITS
from curation.models import Caption, Collection, Decision, Member, Video
from curation.services.rows import among, lock_collection, more_than
from curation.services.splits.families import SplitVideo, videos_with_families
from curation.services.splits.moving import (
    GroupChanges,
    member_splits,
    own_groups,
    save_splits,
    stated_splits,
)
from curation.services.videos.records import listed_videos
from groupcap_common.batches import chunks
from jobs.fence import writing

_MAX_VIDEOS_TO_CHECK = 20_000


class _Rules:
    """The splits in which each video may stand, given all that the user stated."""

    def __init__(self, collection: Collection) -> None:
        self.videos = {video.pk: video for video in videos_with_families(listed_videos(collection))}
        self._stated = stated_splits(collection)
        self._of_family: dict[str, set[str]] = {}
        for video in filter(self.is_fixed, self.videos.values()):
            splits = self._stated.get(video.pk, {video.split})
            self._of_family.setdefault(video.family, set()).update(splits)

    def is_fixed(self, video: SplitVideo) -> bool:
        return video.is_given or video.pk in self._stated

    def allowed(self, video: SplitVideo) -> list[str]:
        if self.is_fixed(video):
            return [video.split] if self._stated.get(video.pk, set()) <= {video.split} else []
        return [split for split in SPLITS if split in self._of_family.get(video.family, SPLITS)]

    def unit(self, video: SplitVideo) -> Hashable:
        """The videos of one unit must be in one split."""
        return video.pk if video.family in self._of_family else video.family

    def misplaced(self) -> set[int]:
        first: dict[Hashable, str] = {}
        parted = {
            self.unit(video)
            for video in self.videos.values()
            if first.setdefault(self.unit(video), video.split) != video.split
        }
        return {
            pk
            for pk, video in self.videos.items()
            if self.unit(video) in parted or video.split not in self.allowed(video)
        }


def leaking_groups(collection: Collection) -> dict[int, list[str]]:
    """The groups made here that leak, each with the ids of the videos through which it does."""
    members = Member.objects.filter(group__in=own_groups(collection)).order_by()
    if not members.exists():
        return {}
    columns = ("group", "video__video_id")
    found = set(members.exclude(video__split=F("group__split")).values_list(*columns))
    for some in chunks(_Rules(collection).misplaced()):
        found.update(members.filter(video__in=among(some)).values_list(*columns))
    groups = defaultdict(list)
    for group, video_id in sorted(found):
        groups[group].append(video_id)
    return dict(groups)


def quickly_found_leaks(collection: Collection) -> dict[int, list[str]]:
    """`leaking_groups` for a page. A large collection's are left to the audit and the release."""
    is_large = more_than(_MAX_VIDEOS_TO_CHECK, collection.videos.all())
    return {} if is_large else leaking_groups(collection)


@dataclass(frozen=True)
class Repair:
    moves: dict[int, str]
    changes: GroupChanges
    # Those of the groups that go out of use. They stay stored, and are not released.
    captions_set_aside: int

    def summary(self) -> dict[str, int]:
        return {
            "videos_moved": len(self.moves),
            "groups_moved": len(self.changes.following),
            "groups_set_aside": len(self.changes.torn),
            "captions_set_aside": self.captions_set_aside,
        }


def plan_repair(collection: Collection) -> Repair:
    """Choose splits that keep as many of the groups that were worked on as a greedy pass can."""
    rules = _Rules(collection)
    groups = own_groups(collection)
    splits = dict(groups.values_list("pk", "split"))
    members = {
        group: [rules.videos[pk] for pk in own if pk in rules.videos]
        for group, own in member_splits(splits).items()
    }
    chosen: dict[Hashable, str] = {}

    def claim(group: int, split: str) -> bool:
        units = [rules.unit(video) for video in members[group]]
        allowed = all(split in rules.allowed(video) for video in members[group])
        if fits := allowed and all(chosen.get(unit, split) == split for unit in units):
            chosen.update(dict.fromkeys(units, split))
        return fits

    worked_on = list(
        groups.filter(frozen=True).values_list("pk", "grouping").annotate(Count("captions"))
    )
    # The groups of one build agree with each other, so the build with most captions goes first.
    weights: Counter[int] = Counter()
    for _, grouping, captions in worked_on:
        weights[grouping] += captions
    worked_on.sort(key=lambda row: (not row[2], -weights[row[1]], row[0]))
    for group in [pk for pk, *_ in worked_on if not claim(pk, splits[pk])]:
        any(claim(group, split) for split in SPLITS)

    moves = {}
    for video in rules.videos.values():
        if not rules.is_fixed(video):
            allowed = rules.allowed(video)
            split = video.split if video.split in allowed else allowed[0]
            if (split := chosen.setdefault(rules.unit(video), split)) != video.split:
                moves[video.pk] = split

    changes = GroupChanges()
    for group, own in members.items():
        after = {moves.get(video.pk, video.split) for video in own}
        if len(after) != 1 or not all(map(rules.allowed, own)):
            changes.torn.append(group)
        elif after != {splits[group]}:
            [changes.following[group]] = after
    lost = sum(Caption.objects.filter(group__in=among(s)).count() for s in chunks(changes.torn))
    return Repair(moves, changes, lost)


def repair_leaks(collection: Collection, user: User | None) -> Repair:
    """Carry out `plan_repair`. No caption is deleted."""
    with writing():
        lock_collection(collection)
        repair = plan_repair(collection)
        moved = bool(repair.moves or repair.changes.following)
        save_splits(
            collection, repair.moves, Video.SplitOrigin.ASSIGNED, repair.changes, moved=moved
        )
        Decision.objects.bulk_create(
            Decision(
                collection=collection,
                group_id=group,
                user=user,
                action=Decision.Action.MEMBERS,
                summary="Set the group aside, since its videos are in different splits",
            )
            for group in repair.changes.torn
        )
    return repair
