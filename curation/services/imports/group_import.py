"""Import groups in AbstrActs' format. Each line is kept whole, with its published scores."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import F

from curation.core.formats.groups import Group as FileGroup
from curation.core.formats.groups import GroupLine, merge_references
from curation.core.formats.line_keys import other_keys
from curation.models import (
    Caption,
    CaptionRevision,
    Collection,
    Group,
    Grouping,
    Member,
    Source,
    Split,
    Video,
)
from curation.services.groups.captions import save_new_captions
from curation.services.groups.derived import refresh_availability
from curation.services.groups.grouping import PlannedGroup, PlannedMember, bring_back, write_groups
from curation.services.imports import journal
from curation.services.imports.journal import Part
from curation.services.rows import content_hash, lock_collection, lock_groups
from curation.services.splits.moving import move_unpinned
from curation.services.videos.records import ImportTally, ensure_videos
from groupcap_common.batches import chunks
from groupcap_common.progress import Progress, silent
from groupcap_common.wording import counted, some_of
from jobs.fence import writing

_GROUPS_PER_WRITE = 150


class _Incoming(NamedTuple):
    key: str
    split: str
    group: FileGroup


def add_groups(
    collection: Collection,
    name: str,
    lines: Sequence[GroupLine],
    split: str,
    tally: ImportTally,
    progress: Progress = silent,
) -> None:
    """`split` is for the lines that name none. What is there already is not added again."""
    incoming = _keyed(lines, split)
    _note_other_keys(collection, lines, tally)
    known = _known_groups(collection)
    grouping: Grouping | None = None
    group_ids: list[int] = []
    for some in chunks(incoming, _GROUPS_PER_WRITE):
        progress("Adding groups", len(group_ids), len(incoming))
        with writing():
            videos = _videos(collection, some, tally)
            # Another import of the same file may have added some since.
            since = collection.groups.filter(pk__gt=max(group_ids, default=0)).filter(
                grouping__kind=Grouping.Kind.IMPORTED, key__in=[item.key for item in some]
            )
            for pk, *identity in since.values_list("pk", "split", "key"):
                known[tuple(identity)].append(pk)
            matches = _matches(some, known)
            new = [item for item, match in zip(some, matches, strict=True) if match is None]
            created: list[Group] = []
            if new:
                grouping = grouping or _grouping(collection, name)
                created = write_groups(grouping, [_planned(item, videos) for item in new])
                tally.groups += len(created)
            journal.note_rows("group", added=[g.pk for g in created], found=filter(None, matches))
            fresh = iter(created)
            pks = [next(fresh).pk if match is None else match for match in matches]
            tally.group_captions += _add_captions(collection, dict(zip(pks, some, strict=True)))
            group_ids += pks
    refresh_availability(collection, group_ids)
    _note_leaks(collection, group_ids, tally)


def count_new_groups(
    collection: Collection, lines: Sequence[GroupLine], split: str
) -> tuple[int, int]:
    """The numbers of groups and of captions that `add_groups` would add."""
    known, groups, captions = _known_groups(collection), 0, 0
    for some in chunks(_keyed(lines, split)):
        matches = _matches(some, known)
        revisions = CaptionRevision.objects.filter(caption__group__in=list(filter(None, matches)))
        given = Counter(
            (match, line.caption)
            for item, match in zip(some, matches, strict=True)
            for line in item.group.lines
            if line.caption is not None
        )
        groups += matches.count(None)
        captions += (given - Counter(revisions.values_list("caption__group", "text"))).total()
    return groups, captions


def _known_groups(collection: Collection) -> dict[tuple[str, ...], list[int]]:
    known = defaultdict(list)
    for pk, *identity in collection.groups.values_list("pk", "split", "key"):
        known[tuple(identity)].append(pk)
    return known


def _note_other_keys(
    collection: Collection, lines: Sequence[GroupLine], tally: ImportTally
) -> None:
    if keys := {key for line in lines for key in other_keys(line.raw)}:
        with writing():
            lock_collection(collection)
            collection.refresh_from_db(fields=["imported_keys"])
            journal.note(Part.IMPORTED_KEYS, None, [(None, collection.imported_keys, sorted(keys))])
            collection.imported_keys = sorted(keys.union(collection.imported_keys))
            collection.save(update_fields=["imported_keys"])
        tally.notes.append(
            "These keys of the groups are stored, and released only if you choose them: "
            f"{some_of(sorted(keys), 10)}."
        )


def _keyed(lines: Sequence[GroupLine], default_split: str) -> list[_Incoming]:
    by_split = defaultdict(list)
    for line in lines:
        by_split[line.split or default_split].append(line)
    incoming = []
    seen: Counter[str] = Counter()
    for split, split_lines in by_split.items():
        for group in merge_references(split_lines):
            # Published files repeat whole lines, and each repeat is a group of its own.
            content = content_hash(split, group.video_ids, group.reference_ids, group.captions)
            seen[content] += 1
            key = (group.group_id or content_hash(content, seen[content])[:12])[:255]
            incoming.append(_Incoming(key, split, group))
    return incoming


def _grouping(collection: Collection, name: str) -> Grouping:
    same_file = collection.groupings.filter(kind=Grouping.Kind.IMPORTED, name=name[:300])
    return same_file.first() or collection.groupings.create(
        kind=Grouping.Kind.IMPORTED, name=name[:300]
    )


def _videos(collection: Collection, some: list[_Incoming], tally: ImportTally) -> dict[str, Video]:
    """A video with no split yet takes that of its first group."""
    splits: dict[str, str] = {}
    for item in some:
        for video_id in (*item.group.video_ids, *item.group.reference_ids):
            splits.setdefault(video_id, item.split)
    videos: dict[str, Video] = {}
    for video_ids in chunks(splits):
        videos |= ensure_videos(collection, video_ids, tally)
    unsplit = {
        video.pk: splits[name]
        for name, video in videos.items()
        if video.split_origin == Video.SplitOrigin.DEFAULT
    }
    at_home = [
        v.pk for name, v in videos.items() if v.split == splits[name] and v.pk not in unsplit
    ]
    for pks in chunks(at_home):
        journal.note_brought(Video.objects.filter(pk__in=pks), Part.SPLIT)
    if move_unpinned(collection, unsplit, Video.SplitOrigin.GIVEN)[0].torn:
        note = "Groups that nobody had worked on went out of use, as their videos changed split."
        tally.notes += [] if note in tally.notes else [note]
    return videos


def _matches(some: list[_Incoming], known: dict[tuple[str, ...], list[int]]) -> list[int | None]:
    """The stored group with the same id that holds these videos. A release may have lost some."""
    candidates = [known.get((item.split, item.key), []) for item in some]
    members = defaultdict(set)
    stored = Member.objects.filter(group__in={pk for pks in candidates for pk in pks})
    for group_id, video_id in stored.values_list("group", "video__video_id"):
        members[group_id].add(video_id)
    return [
        next((pk for pk in pks if members[pk].issuperset(item.group.video_ids)), None)
        for item, pks in zip(some, candidates, strict=True)
    ]


def _planned(item: _Incoming, videos: dict[str, Video]) -> PlannedGroup:
    similarities = {
        member.video_id: member.raw["similarity"]
        for line in item.group.lines
        for member in (*line.videos, *line.references)
        if type(member.raw.get("similarity")) in (int, float)
    }
    roles = [(video_id, Member.Role.TARGET) for video_id in item.group.video_ids]
    roles += [(video_id, Member.Role.REFERENCE) for video_id in item.group.reference_ids]
    members = [
        PlannedMember(videos[video_id].pk, video_id, similarities.get(video_id), role.value)
        for video_id, role in roles
    ]
    hides_key = item.split == Split.TEST and item.group.group_id is None
    release_key = content_hash([video_id for video_id, _ in roles])[:12] if hides_key else ""
    return PlannedGroup(item.split, members, item.key, release_key)


def _add_captions(collection: Collection, groups: dict[int, _Incoming]) -> int:
    lock_groups(groups)
    revisions = CaptionRevision.objects.filter(caption__group__in=groups)
    unmatched = defaultdict(list)
    for group_id, text, pk in revisions.order_by("pk").values_list(
        "caption__group", "text", "caption"
    ):
        unmatched[group_id, text].append(pk)
    targets = defaultdict(list)
    members = Member.objects.filter(group__in=groups, role=Member.Role.TARGET)
    for group_id, video_id in members.values_list("group", "video__video_id"):
        targets[group_id].append(video_id)

    captions, found = [], []
    for group_id, item in groups.items():
        for line in item.group.lines:
            if line.caption is None:
                continue
            if unmatched[group_id, line.caption]:
                found.append(unmatched[group_id, line.caption].pop(0))
                continue
            listed = {member.video_id for member in line.videos}
            absent = [place for place, name in enumerate(targets[group_id]) if name not in listed]
            source = line.raw.get("source")
            captions.append(
                Caption(
                    group_id=group_id,
                    text=line.caption,
                    source=source if source in Source.values else Source.IMPORTED,
                    imported_line=json.dumps(line.raw, separators=(",", ":")),
                    overrides={str(place): False for place in absent},
                    dropped=absent,
                )
            )
    in_use = Group.objects.filter(pk__in=groups, frozen=True, current=True)
    journal.note_brought(in_use, Part.FROZEN, Part.IN_USE)
    captioned = {caption.group_id for caption in captions}
    with journal.watching(Group.objects.filter(pk__in=captioned), Part.FROZEN, Part.IN_USE):
        Group.objects.filter(pk__in=captioned).update(frozen=True)
        bring_back(collection, captioned)
    save_new_captions(captions)
    journal.note_rows("caption", added=[caption.pk for caption in captions], found=found)
    return len(captions)


def _note_leaks(collection: Collection, group_ids: list[int], tally: ImportTally) -> None:
    leaking: set[str] = set()
    for some in chunks(group_ids):
        members = Member.objects.filter(group__in=some).exclude(video__split=F("group__split"))
        leaking.update(members.values_list("video__video_id", flat=True))
    if leaking:
        tally.notes.append(
            f"{counted(len(leaking), 'video')} of these groups also stand in another split of "
            f"{collection}: {some_of(sorted(leaking))}."
        )
