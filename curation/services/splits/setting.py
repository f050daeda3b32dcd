"""Give videos the splits that a user states. `plan_splits` says first what would move."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.db.models import Count, QuerySet

from curation.core.formats.ids import SPLITS, clean_id, parse_split
from curation.core.formats.reading import Reading
from curation.core.formats.tables import read_split_table
from curation.models import Caption, Collection, Group, Split, Video
from curation.services.rows import among, content_hash, lock_collection
from curation.services.splits.families import SplitVideo, around, videos_with_families
from curation.services.splits.moving import GroupChanges, group_changes, move_videos
from curation.services.videos.records import listed_videos
from groupcap_common.batches import chunks
from groupcap_common.errors import Conflict, UserError
from groupcap_common.wording import counted, some_of
from jobs.fence import writing

_MAX_NAMED = 20


@dataclass
class SplitRequest:
    """The split of each id, and what the reader of its table had to say."""

    splits: dict[str, str]
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of_videos(cls, video_ids: Iterable[str], split: str) -> "SplitRequest":
        return cls(dict.fromkeys(map(clean_id, video_ids), parse_split(split)))

    @classmethod
    def of_table(cls, path: Path, columns: Sequence[str] = ()) -> "SplitRequest":
        reading = Reading(path.name)
        return cls(read_split_table(path, columns=columns, reading=reading), reading.remarks())


@dataclass
class SplitPlan:
    # The splits to save, by the videos' primary keys.
    splits: dict[int, str]
    # Plain data. Its `state` changes with whatever the plan would do.
    summary: dict[str, Any]


def videos_by_split(collection: Collection) -> dict[str, int]:
    videos = listed_videos(collection).order_by()
    sizes = dict(videos.values_list("split").annotate(Count("pk")))
    return {split: sizes.get(split, 0) for split in SPLITS}


def plan_splits(collection: Collection, request: SplitRequest) -> SplitPlan:
    """Relatives move together: the clips of one source video, and the copies of one clip.

    They all stay if one of them is held by a group that was imported or worked on.
    """
    rows = around(collection, list(request.splits))
    videos = {video.pk: video for video in videos_with_families(rows)}
    named, unknown = _named_videos(collection, rows, request.splits)
    families = defaultdict(list)
    for video in videos.values():
        families[video.family].append(video)
    wanted = dict(named)
    for family in {videos[pk].family for pk in named}:
        wanted |= _followers(families[family], named)

    moves = {pk: split for pk, split in wanted.items() if split != videos[pk].split}
    asked, held = set(moves), set()
    while (changes := group_changes(collection, moves)).pinned:
        held |= {videos[pk].family for pk in changes.pinned}
        moves = {pk: split for pk, split in moves.items() if videos[pk].family not in held}
    splits = {pk: split for pk, split in wanted.items() if videos[pk].family not in held}

    def ids(pks: Iterable[int]) -> list[str]:
        return sorted(videos[pk].video_id for pk in pks)

    parted = [
        min(video.video_id for video in families[family])
        for family in {videos[pk].family for pk in moves}
        if len({moves.get(video.pk, video.split) for video in families[family]}) > 1
    ]
    ways = Counter(f"{videos[pk].split} to {split}" for pk, split in moves.items())
    sizes = Counter(videos_by_split(collection))
    sizes.update(moves.values())
    sizes.subtract(videos[pk].split for pk in moves)
    listed = {
        "relatives": ids(moves.keys() - named.keys()),
        "staying": ids(asked - moves.keys()),
        "parted": sorted(parted),
        "unknown": unknown,
    }
    summary = {
        "videos_by_split": {split: sizes[split] for split in SPLITS},
        "moved": dict(sorted(ways.items())),
        "first_moved": [
            {"video_id": video.video_id, "from": video.split, "to": moves[pk]}
            for pk, video in videos.items()
            if pk in moves
        ][:_MAX_NAMED],
        "groups_moved": len(changes.following),
        "captions_moved": sum(
            Caption.objects.filter(group__in=among(some)).count()
            for some in chunks(changes.following)
        ),
        "groups_set_aside": len(changes.torn),
        **{key: {"count": len(ids), "first": ids[:_MAX_NAMED]} for key, ids in listed.items()},
        "notes": request.notes + _notes(collection, listed, changes, bool(moves)),
        "state": content_hash(sorted(moves.items()), sorted(changes.following), changes.torn),
    }
    return SplitPlan(splits, summary)


def set_splits(collection: Collection, request: SplitRequest, state: str = "") -> dict[str, Any]:
    """Carry out the plan, and return its summary. With a `state`, only if it is still that plan."""
    with writing():
        lock_collection(collection)
        plan = plan_splits(collection, request)
        if state and state != plan.summary["state"]:
            raise Conflict(
                "The collection has changed since you saw what would move, so no split was "
                "changed. Look again."
            )
        if plan.summary["staying"]["count"] and not plan.summary["moved"]:
            raise UserError(" ".join(["No video can move.", *plan.summary["notes"]]))
        move_videos(collection, plan.splits, Video.SplitOrigin.GIVEN)
    return plan.summary


def _named_videos(
    collection: Collection, rows: QuerySet[Video], splits: Mapping[str, str]
) -> tuple[dict[int, str], list[str]]:
    """Splits by primary key, and the ids that name no video. A source's id names its clips."""
    if not splits:
        raise UserError("Name some videos and their split, or give a table of them.")
    named: dict[int, str] = {}
    met: set[str] = set()
    for pk, video_id, source in rows.values_list("pk", "video_id", "source_video_id"):
        if split := splits.get(video_id) or splits.get(source):
            named[pk] = split
            met.update((video_id, source))
    unknown = sorted(splits.keys() - met)
    if not named:
        raise UserError(f"{collection} has no video with any of these ids: {some_of(unknown)}.")
    return named, unknown


def _followers(family: list[SplitVideo], named: Mapping[int, str]) -> dict[int, str]:
    """The splits of the relatives that were not named."""
    stated = [video for video in family if video.pk in named]
    targets = [named[video.pk] for video in stated]
    left = {video.split for video in stated}
    # One that was given another split than these on purpose, as in some corpora, keeps it.
    return {
        video.pk: targets[0]
        for video in family
        if video.pk not in named
        and video.split not in targets
        and (video.split in left or not video.is_given)
    }


def _notes(
    collection: Collection, listed: Mapping[str, list[str]], changes: GroupChanges, moves: bool
) -> list[str]:
    titles = {
        "relatives": "Moving too, as clips of the same source or as copies",
        "staying": "Staying, so as not to break up groups that were imported or worked on",
        "parted": "Given another split than a copy or another clip of its source, which is a leak",
        "unknown": "Skipped, as the collection has no such video",
    }
    notes = [
        f"{titles[key]}: {counted(len(ids), 'video')} ({some_of(ids)})."
        for key, ids in listed.items()
        if ids
    ]
    tests = Group.objects.filter(split=Split.TEST)
    if collection.withhold_test and any(
        tests.filter(pk__in=among(some)).exists() for some in chunks(changes.following)
    ):
        notes.append("The captions of groups that leave the test split are no longer withheld.")
    if moves and collection.releases.exists():
        notes.append(
            "Earlier releases keep the old splits. Do not test on a new release a model that was "
            "trained on one of them."
        )
    return notes


def describe_plan(summary: Mapping[str, Any]) -> list[str]:
    """What moves, in sentences that hold before and after the move."""
    sizes = ", ".join(f"{split} {count:,}" for split, count in summary["videos_by_split"].items())
    if not summary["moved"]:
        return ["No video moves.", f"Videos by split: {sizes}."]
    ways = ", ".join(f"{count:,} from {way}" for way, count in summary["moved"].items())
    first = ", ".join(move["video_id"] for move in summary["first_moved"][:3])
    lines = [f"Videos that move: {ways}, such as {first}."]
    if summary["groups_moved"]:
        lines.append(
            f"Moving with them: {counted(summary['groups_moved'], 'group')} and "
            f"{counted(summary['captions_moved'], 'caption')}, with scores and verdicts."
        )
    if summary["groups_set_aside"]:
        lines.append(
            f"Going out of use: {counted(summary['groups_set_aside'], 'group')} that nobody has "
            "worked on, whose videos end in different splits. Build again to replace them."
        )
    return [*lines, f"Videos by split after the move: {sizes}."]
