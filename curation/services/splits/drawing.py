"""Draw splits for the videos that have none, or again for all that can move. Nothing is saved."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Q

from curation.core.formats.ids import SPLITS
from curation.core.grouping.splits import assign_splits, unmet_shares
from curation.models import Collection, FeatureEntry, Grouping, Member, Video
from curation.services.splits.families import SplitVideo, Unions, videos_with_families
from curation.services.splits.moving import move_unpinned, stated_groupings
from curation.services.videos.records import listed_videos
from groupcap_common.wording import counted

# Groups may chain clips of many sources together. Past this share of the videos, one is let go.
_MAX_TIED_SHARE = 0.05
_MAX_NAMED = 20


@dataclass
class SplitDraw:
    videos: list[SplitVideo]
    # The splits to save, by the videos' primary keys.
    splits: dict[int, str]
    notes: list[str] = field(default_factory=list)

    @property
    def moves(self) -> dict[int, str]:
        return {v.pk: self.splits[v.pk] for v in self.videos if self._split_of(v) != v.split}

    def _split_of(self, video: SplitVideo) -> str:
        return self.splits.get(video.pk, video.split)

    def summary(self) -> dict[str, Any]:
        """`moved` is about the videos that had a split, and get another."""
        moved = [
            {"video_id": video.video_id, "from": video.split, "to": self._split_of(video)}
            for video in self.videos
            if video.origin != Video.SplitOrigin.DEFAULT and self._split_of(video) != video.split
        ]
        sizes = Counter(map(self._split_of, self.videos))
        ways = Counter(f"{move['from']} to {move['to']}" for move in moved)
        return {
            "videos_by_split": {split: sizes[split] for split in SPLITS if sizes[split]},
            "moved": dict(sorted(ways.items())),
            "first_moved": moved[:_MAX_NAMED],
        }


def draw_splits(
    collection: Collection, shares: Sequence[float], seed: int = 0, *, redraw: bool = False
) -> SplitDraw:
    """Videos that have a split keep it, and with `redraw` only those that were given theirs.

    A video of a group that was worked on never moves. Relatives join a video that stays, and the
    members of a group from a cluster or made by hand stay together where they can.
    """
    videos = videos_with_families(listed_videos(collection))
    pinned = _pinned(collection)
    keeping = {Video.SplitOrigin.GIVEN, *(() if redraw else [Video.SplitOrigin.ASSIGNED])}
    splits = {v.pk: v.split for v in videos if v.origin in keeping or v.pk in pinned}
    units = _tied_families(collection, videos)
    of_family = {v.family: splits[v.pk] for v in videos if v.pk in splits}
    of_unit = {units.root(family): split for family, split in of_family.items()}
    for video in videos:
        if split := of_family.get(video.family) or of_unit.get(units.root(video.family)):
            splits.setdefault(video.pk, split)

    # Videos with no features join no group, so they must not fill a small split.
    encoded = FeatureEntry.objects.filter(feature_set__collection=collection)
    has_features = set(encoded.values_list("video__pk", flat=True))
    groupable = {units.root(video.family) for video in videos if video.pk in has_features}
    open_videos = [video for video in videos if not video.is_given]
    shared_out: dict[bool, list[SplitVideo]] = defaultdict(list)
    for video in open_videos:
        shared_out[units.root(video.family) in groupable].append(video)
    for some in shared_out.values():
        free = [video for video in some if video.pk not in splits]
        taken = Counter(splits[video.pk] for video in some if video.pk in splits)
        drawn = assign_splits([units.root(video.family) for video in free], shares, seed, taken)
        splits |= zip((video.pk for video in free), drawn, strict=True)

    draw = SplitDraw(
        videos,
        {
            v.pk: splits[v.pk]
            for v in open_videos
            if (v.split, v.origin) != (splits[v.pk], Video.SplitOrigin.ASSIGNED)
        },
    )
    kept = sum(v.origin in keeping and v.pk not in pinned for v in open_videos)
    if kept:
        draw.notes.append(
            f"{counted(kept, 'video')} kept the split that was drawn before. To move them, "
            "draw the splits again (--redraw-splits)."
        )
    judged = shared_out[True] or shared_out[False]
    if not judged:
        draw.notes.append("Every video was given its split, so the shares were not used.")
    elif unmet := unmet_shares(Counter(splits[video.pk] for video in judged), shares):
        fixed = sum(video.pk in pinned for video in judged)
        causes = [f"{counted(fixed, 'video')} are in groups that were worked on"] if fixed else []
        causes += ["earlier splits were kept"] if kept else []
        causes = causes or ["a split needs two videos, and related clips stay together"]
        draw.notes.append(f"{unmet} That is because {', and '.join(causes)}.")
    if redraw and draw.summary()["moved"] and collection.releases.exists():
        draw.notes.append(
            "Earlier releases keep the old splits. Do not test on a new release a model that was "
            "trained on one of them."
        )
    return draw


def _pinned(collection: Collection) -> set[int]:
    fixed = Q(group__frozen=True) | Q(group__grouping__in=stated_groupings(collection))
    members = Member.objects.filter(fixed, group__collection=collection, group__current=True)
    return set(members.values_list("video__pk", flat=True))


def _tied_families(collection: Collection, videos: list[SplitVideo]) -> Unions:
    family_of = {video.pk: video.family for video in videos}
    units = Unions(family_of.values())
    for kind in (Grouping.Kind.MANUAL, Grouping.Kind.CLUSTER):
        members = Member.objects.filter(
            group__collection=collection, group__current=True, group__grouping__kind=kind
        )
        groups = defaultdict(list)
        for group, video in members.order_by("group").values_list("group", "video__pk"):
            groups[group].append(family_of.get(video, ""))
        for families in groups.values():
            if units.size(families) <= max(len(videos) * _MAX_TIED_SHARE, 2 * len(families)):
                units.join(families)
    return units


def join_relatives(collection: Collection) -> list[str]:
    """Put each video that has no split into that of its source's other clips, or of its copies.

    Returns notes on what that did to groups.
    """
    unsplit = Q(split_origin=Video.SplitOrigin.DEFAULT)
    listed = listed_videos(collection)
    if not (listed.filter(unsplit).exists() and listed.exclude(unsplit).exists()):
        return []
    videos = videos_with_families(listed)
    of_family = {v.family: v.split for v in videos if v.origin != Video.SplitOrigin.DEFAULT}
    joining = {
        video.pk: of_family[video.family]
        for video in videos
        if video.origin == Video.SplitOrigin.DEFAULT and video.family in of_family
    }
    return move_unpinned(collection, joining, Video.SplitOrigin.ASSIGNED)[0].notes()
