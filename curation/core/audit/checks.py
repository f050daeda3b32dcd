"""Leaks between splits and repeats within a set of groups. Plain data in, in linear time."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from sys import intern

from curation.core.formats.ids import SPLITS


@dataclass(frozen=True)
class AuditGroup:
    key: Hashable
    split: str
    video_ids: Sequence[str]
    reference_ids: Sequence[str] = ()


@dataclass(frozen=True)
class Leak:
    """A video, a source video or an original that is in more than one split."""

    id: str
    videos: dict[str, list[str]]  # by split, the videos through which it gets there

    @property
    def splits(self) -> list[str]:
        return list(self.videos)


@dataclass(frozen=True)
class RepeatedSet:
    """Groups with the same videos, in any order. The first of `keys` is the one repeated."""

    video_ids: list[str]
    keys: list[Hashable]
    splits: list[str]  # one a key


@dataclass(frozen=True)
class RepeatedMember:
    key: Hashable
    split: str
    video_id: str
    count: int


@dataclass(frozen=True)
class Audit:
    groups: int
    shared_videos: list[Leak]
    shared_sources: list[Leak]
    shared_copies: list[Leak]
    repeated_sets: list[RepeatedSet]
    repeated_members: list[RepeatedMember]

    @property
    def repeated_groups(self) -> int:
        """How many groups repeat the set of an earlier one."""
        return sum(len(repeat.keys) - 1 for repeat in self.repeated_sets)

    @property
    def is_clean(self) -> bool:
        leaks = self.shared_videos or self.shared_sources or self.shared_copies
        return not (leaks or self.repeated_sets or self.repeated_members)


@dataclass(frozen=True)
class Overlap:
    """How far two groupings agree."""

    first_groups: int
    second_groups: int
    shared_seeds: int
    mean_jaccard: float | None  # over the shared seeds, seed included; None where there are none
    identical_sets: int  # sets of videos that both have, whichever video seeded them


def audit_groups(
    groups: Iterable[AuditGroup],
    *,
    sources: Mapping[str, str],
    copies: Mapping[str, str],
    video_splits: Mapping[str, str] | None = None,
) -> Audit:
    """Find the leaks between splits and the repeats in these groups.

    `sources` maps a clip to the video it was cut from, and `copies` a copy to its original.

    A video that is itself in two splits is listed once, under `shared_videos`. Its source or
    original is listed too only if another video shares it. A video that is in no group counts
    in the split that `video_splits` gives it.
    """
    # A release's groups pass through here, so little is kept of each, and ids are shared.
    splits_of: dict[str, tuple[str, ...]] = {}
    alone: dict[str, tuple[str, ...]] = {}
    firsts: dict[Hashable, tuple[int, Hashable, str, *tuple[str, ...]]] = {}
    repeats: dict[int, RepeatedSet] = {}
    repeated_members, total = [], 0
    for total, group in enumerate(groups, 1):
        split, targets = intern(group.split), [*map(intern, group.video_ids)]
        references = [*map(intern, group.reference_ids)]
        members = (*sorted(set(targets)), None, *sorted(set(references)))
        place, key, first_split, *ids = firsts.setdefault(
            members, (total, group.key, split, *targets)
        )
        if place != total:
            repeat = repeats.setdefault(place, RepeatedSet(ids, [key], [first_split]))
            repeat.keys.append(group.key)
            repeat.splits.append(split)
        for video, count in Counter(targets + references).items():
            if split not in (known := splits_of.get(video, ())):
                splits_of[video] = known + alone.setdefault(split, (split,))
            if count > 1:
                repeated_members.append(RepeatedMember(group.key, split, video, count))
    del firsts
    for video, split in (video_splits or {}).items():
        splits_of.setdefault(video, (split,))
    return Audit(
        groups=total,
        shared_videos=_leaks(splits_of, {}, min_videos=1),
        shared_sources=_leaks(splits_of, _roots(sources), min_videos=2),
        shared_copies=_leaks(splits_of, _roots(copies), min_videos=2),
        repeated_sets=[repeats[place] for place in sorted(repeats)],
        repeated_members=repeated_members,
    )


def grouping_overlap(first: Iterable[Sequence[str]], second: Iterable[Sequence[str]]) -> Overlap:
    """Measure how far two groupings agree.

    Each group lists its seed first. A seed with several groups is compared by its first.
    """
    ours, theirs = ([(ids[0], frozenset(ids)) for ids in each if ids] for each in (first, second))
    our_seeds, their_seeds = dict(reversed(ours)), dict(reversed(theirs))
    jaccards = [
        len(members & their_seeds[seed]) / len(members | their_seeds[seed])
        for seed, members in our_seeds.items()
        if seed in their_seeds
    ]
    return Overlap(
        first_groups=len(ours),
        second_groups=len(theirs),
        shared_seeds=len(jaccards),
        mean_jaccard=fmean(jaccards) if jaccards else None,
        identical_sets=len({members for _, members in ours} & {members for _, members in theirs}),
    )


def _roots(parents: Mapping[str, str]) -> dict[str, str]:
    """Follow a copy of a copy, or a clip of a clip, to its end. A loop ends where it closes."""
    roots: dict[str, str] = {}
    for video in parents:
        trail = set()
        while video not in roots and video not in trail and parents.get(video):
            trail.add(video)
            video = parents[video]
        roots.update(dict.fromkeys(trail, roots.get(video, video)))
    return roots


def _leaks(
    splits_of: Mapping[str, Sequence[str]], roots: Mapping[str, str], min_videos: int
) -> list[Leak]:
    families: defaultdict[str, list[str]] = defaultdict(list)
    for video in splits_of:
        families[roots.get(video, video)].append(video)
    leaks = []
    for root, videos in families.items():
        splits = {split for video in videos for split in splits_of[video]}
        if len(videos) >= min_videos and len(splits) > 1:
            ordered = [s for s in SPLITS if s in splits] + sorted(splits.difference(SPLITS))
            leaks.append(Leak(root, {s: [v for v in videos if s in splits_of[v]] for s in ordered}))
    return leaks
