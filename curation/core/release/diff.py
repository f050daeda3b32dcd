"""What changed between two releases."""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any, TypeVar

from curation.core.formats.groups import Group, GroupLine, merge_references, parse_group_line
from curation.core.formats.ids import SPLITS
from curation.core.release.folder import ReleaseFolder
from curation.core.release.manifest import (
    CLIPS,
    FEATURES,
    VIDEO_CAPTIONS,
    checksum,
    clips_in,
    split_file,
)

_LINE_SCORES = ("abstractness", "groupcap_abstractness", "specificity")
_MEMBER_SCORES = (
    "ter_score",
    "groupcap_ter_score",
    "ter_premises",
    "fit",
    "groupcap_fit",
    "fit_from",
    "groupcap_fit_from",
    "similarity",
)
_Item = TypeVar("_Item")
# By group id: a hash of its lines, and their numbers.
_Hashes = dict[str, tuple[bytes, tuple[int, ...]]]


@dataclass(frozen=True)
class GroupChange:
    before: Group
    after: Group
    changes: tuple[str, ...]  # any of "caption", "videos" and "scores"


@dataclass(frozen=True)
class SplitDiff:
    added: list[Group]
    removed: list[Group]
    changed: list[GroupChange]
    unchanged: int
    captions_compared: bool  # False where either release withholds them


@dataclass(frozen=True)
class ReleaseDiff:
    splits: dict[str, SplitDiff]
    facts: dict[str, tuple[Any, Any]]  # each changed fact, before and after
    files: list[str]  # which of the videos' own captions, the features and the clips differ

    @property
    def is_empty(self) -> bool:
        moved = any(split.added or split.removed or split.changed for split in self.splits.values())
        return not (moved or self.facts or self.files)


def diff_releases(old: ReleaseFolder, new: ReleaseFolder) -> ReleaseDiff:
    """Compare two releases. Groups are matched by id, or else by their videos and captions."""
    splits = {}
    for split in SPLITS:
        withheld = split == "test" and (old.test_withheld or new.test_withheld)
        ours, theirs, same = _groups_to_compare(old, new, split)
        found = _diff_split(ours, theirs, not withheld)
        splits[split] = replace(found, unchanged=found.unchanged + same)
    before, after = _facts(old), _facts(new)
    facts = {
        key: (before.get(key), after.get(key))
        for key in sorted(before | after)
        if before.get(key) != after.get(key)
        # A blank fact that only one version's groupcap knew of is no change.
        and ((key in before and key in after) or before.get(key) or after.get(key))
    }
    files = [name for name in (VIDEO_CAPTIONS, FEATURES) if _sum(old, name) != _sum(new, name)]
    files += [f"{CLIPS}/"] if _clip_sums(old) != _clip_sums(new) else []
    return ReleaseDiff(splits, facts, files)


def _groups_to_compare(
    old: ReleaseFolder, new: ReleaseFolder, split: str
) -> tuple[list[Group], list[Group], int]:
    """Each side's groups without those whose lines are the same bytes, and how many those are."""
    ours, theirs = (_line_hashes(release, split) for release in (old, new))
    if ours is None or theirs is None:
        return old.groups(split), new.groups(split), 0
    same = {key for key in ours.keys() & theirs.keys() if ours[key][0] == theirs[key][0]}

    def others(release: ReleaseFolder, hashes: _Hashes) -> list[Group]:
        wanted = {n for key, (_, numbers) in hashes.items() if key not in same for n in numbers}
        with (release.path / split_file(split)).open("rb") as file:
            chosen = ((n, line) for n, line in enumerate(file, 1) if n in wanted)
            lines = [parse_group_line(json.loads(line), n, False) for n, line in chosen]
        return merge_references(replace(line, split=split) for line in lines)

    return others(old, ours), others(new, theirs), len(same)


def _line_hashes(release: ReleaseFolder, split: str) -> _Hashes | None:
    """None unless the file is as groupcap wrote it, and each of its lines has a group id."""
    path, hashes = release.path / split_file(split), _Hashes()
    if release.manifest is None or checksum(path) != release.manifest["files"].get(path.name):
        return None
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                key = json.loads(line)["group_id"]
            except (ValueError, LookupError, TypeError, RecursionError):
                return None  # The full reader takes it, or says what is wrong.
            if not isinstance(key, str) or not key or key != key.strip():
                return None
            digest, numbers = hashes.get(key, (b"", ()))
            hashes[key] = blake2b(digest + line, digest_size=16).digest(), (*numbers, number)
    return hashes


def _facts(release: ReleaseFolder) -> dict[str, Any]:
    stated = release.manifest["facts"] if release.manifest else {}
    return {**stated, "test_withheld": release.test_withheld}


def _sum(release: ReleaseFolder, name: str) -> str | None:
    if release.manifest is not None:
        entry = release.manifest["files"].get(name)
    else:
        entry = checksum(release.path / name) if (release.path / name).is_file() else None
    return entry["sha256"] if entry and entry["bytes"] else None


def _clip_sums(release: ReleaseFolder) -> dict[str, str | None]:
    return {video: _sum(release, name) for video, name in clips_in(release.manifest).items()}


def _diff_split(old: list[Group], new: list[Group], compare_captions: bool) -> SplitDiff:
    keys: list[Callable[[Group], Hashable]] = [lambda group: group.group_id]
    if any(group.group_id is None for group in old + new):
        keys += [
            lambda group: (tuple(group.video_ids), tuple(group.captions)),
            lambda group: tuple(group.video_ids),
            lambda group: frozenset(group.video_ids),
            lambda group: (group.video_ids[0], *group.captions) if group.captions else None,
        ]
    pairs, removed, added = _pair(old, new, keys)
    compared = [GroupChange(a, b, tuple(_changes(a, b, compare_captions))) for a, b in pairs]
    changed = [change for change in compared if change.changes]
    return SplitDiff(added, removed, changed, len(pairs) - len(changed), compare_captions)


def _pair(
    old: list[_Item], new: list[_Item], keys: Sequence[Callable[[_Item], Hashable]]
) -> tuple[list[tuple[_Item, _Item]], list[_Item], list[_Item]]:
    """Pairs by each key in turn, and what is left of each side. A key of None pairs nothing."""
    pairs: list[tuple[_Item, _Item]] = []
    for key in keys:
        waiting: defaultdict[Hashable, deque[_Item]] = defaultdict(deque)
        for item in old:
            waiting[key(item)].append(item)
        waiting.pop(None, None)
        pairs += [(queue.popleft(), item) for item in new if (queue := waiting.get(key(item)))]
        old_paired, new_paired = {id(a) for a, _ in pairs}, {id(b) for _, b in pairs}
        old = [item for item in old if id(item) not in old_paired]
        new = [item for item in new if id(item) not in new_paired]
    return pairs, old, new


def _changes(before: Group, after: Group, compare_captions: bool) -> Iterator[str]:
    lines: list[tuple[GroupLine, GroupLine]] = []
    if compare_captions:
        lines, _, _ = _pair(before.lines, after.lines, [lambda line: line.caption, lambda _: True])
        if sorted(before.captions) != sorted(after.captions):
            yield "caption"
    members = before.video_ids != after.video_ids or before.reference_ids != after.reference_ids
    if members or any(_video_ids(a) != _video_ids(b) for a, b in lines):
        yield "videos"
    if any(_scores_differ(a, b) for a, b in lines):
        yield "scores"


def _video_ids(line: GroupLine) -> list[str]:
    return [member.video_id for member in line.videos]


def _scores_differ(before: GroupLine, after: GroupLine) -> bool:
    earlier = {member.video_id: member.raw for member in before.videos + before.references}
    later = {member.video_id: member.raw for member in after.videos + after.references}
    return any(before.raw.get(key) != after.raw.get(key) for key in _LINE_SCORES) or any(
        earlier[video].get(key) != later[video].get(key)
        for video in earlier.keys() & later.keys()
        for key in _MEMBER_SCORES
    )
