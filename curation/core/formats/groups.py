"""Groups in AbstrActs' JSON Lines: one line a caption, with the videos that it describes."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from statistics import fmean
from typing import Any

from curation.core.formats.ids import SPLIT_NAMES, clean_id
from curation.core.formats.records import check_caption, check_storable, is_blank, split_of
from curation.core.formats.text import Faults, json_entries, json_values, plain_name, read_text
from curation.core.languages import UNSPACED_LETTER, units
from groupcap_common.errors import InputError

LINE_SOURCES = ("imported", "crowd", "mined", "model")
MAX_GROUP_SIZE = 10_000
_MAX_DEPTH = 20
_MAX_TER_SCORE = 1_000_000

_LINE_KEYS = ("caption", "abstractness", "videos", "references", "group_id", "split")
_MEMBER_KEYS = ("video_id", "ter_score")
_CONTAINERS = (dict, list)


@dataclass
class Member:
    video_id: str
    ter_score: int | None = None
    raw: dict[str, Any] = field(default_factory=dict)

    @property
    def fit(self) -> float | None:
        """None also where a file uses the key for something that is no probability."""
        value: Any = self.raw.get("groupcap_fit", self.raw.get("fit"))
        return value if type(value) in (int, float) and 0 <= value <= 1 else None


@dataclass
class GroupLine:
    """One line. `raw` keeps every key, so that the line can be written again unchanged."""

    line_number: int
    raw: dict[str, Any]
    caption: str | None
    abstractness: float | None
    videos: list[Member]
    references: list[Member] = field(default_factory=list)
    group_id: str | None = None
    split: str | None = None


@dataclass
class Group:
    """The lines that share a group id, or one line that has none."""

    group_id: str | None
    video_ids: list[str]
    reference_ids: list[str]
    captions: list[str]
    lines: list[GroupLine]


def read_groups(path: Path | str, need_captions: bool = True) -> list[GroupLine]:
    """The lines of a JSON Lines file, or the items of a JSON list. Captions are not altered."""
    path = Path(path)
    lines = []
    faults = Faults(path)
    for place, number, value in json_entries(json_values(path, read_text(path))):
        with faults.at(place):
            lines.append(parse_group_line(value, number, need_captions))
    faults.raise_if_any()
    if not lines:
        raise InputError(f"{path.name} holds no groups.")
    return lines


def parse_group_line(value: object, line_number: int, need_captions: bool = True) -> GroupLine:
    if not isinstance(value, dict):
        raise InputError(f'Expected a JSON object with "videos", not {value!r:.60}.')
    raw = _respelled(value, _LINE_KEYS)
    _check_nested(raw)
    if not raw.get("videos"):
        hint = " This looks like a file of each video's own captions." if "video_id" in raw else ""
        raise InputError(f'There is no "videos" list, or it is empty.{hint}')
    caption = raw.get("caption")
    if caption is None or is_blank(check_caption(caption)):
        if need_captions:
            raise InputError('There is no "caption", or it is blank.')
        caption = None
    return GroupLine(
        line_number=line_number,
        raw=raw,
        caption=caption,
        abstractness=_number(raw, "abstractness"),
        videos=_members(raw, "videos"),
        references=_members(raw, "references"),
        group_id=_group_id(raw.get("group_id")),
        split=split_of(raw),
    )


def split_of_file(path: Path | str) -> str | None:
    """The split that a name such as val.jsonl or my_train_v2.jsonl gives, if it gives just one."""
    words = re.findall(r"[a-z]+", Path(path).stem.lower())
    splits = {SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES}
    return splits.pop() if len(splits) == 1 else None


def merge_references(lines: Iterable[GroupLine]) -> list[Group]:
    """Join the lines that share a group id, in the order of each group's first line.

    A video may have been dropped for one caption and kept for another, so a group's videos are
    the union of its lines'.
    """
    together: dict[str | int, list[GroupLine]] = {}
    for index, line in enumerate(lines):
        together.setdefault(index if line.group_id is None else line.group_id, []).append(line)
    return [_merged(group_lines) for group_lines in together.values()]


def group_stats(lines: Iterable[GroupLine]) -> dict[str, Any]:
    """Sizes as the AbstrActs paper counts them: `videos` counts a video once for each group."""
    return stats_of_groups(merge_references(lines))


def stats_of_groups(groups: Sequence[Group]) -> dict[str, Any]:
    """`group_stats` of lines that are merged already. Groups of several splits may share an id."""
    every_line = [line for group in groups for line in group.lines]
    captions = [caption for group in groups for caption in group.captions]
    sizes = [len(group.video_ids) for group in groups]
    members = [member for line in every_line for member in line.videos]
    return {
        "groups": len(groups),
        "captions": len(captions),
        "videos": sum(sizes),
        "unique_videos": len({video for group in groups for video in group.video_ids}),
        "reference_videos": sum(len(group.reference_ids) for group in groups),
        "unique_captions": len({caption.strip() for caption in captions}),
        "model_captions": sum(line.raw.get("source") == "model" for line in every_line),
        "videos_per_group": _mean(sizes),
        "words_per_caption": _mean(map(caption_length, captions)),
        "mean_abstractness": _mean(line.abstractness for line in every_line),
        "mean_ter_score": _mean(member.ter_score for member in members),
        "mean_fit": _mean(member.fit for member in members),
        "group_sizes": {str(size): count for size, count in sorted(Counter(sizes).items())},
    }


def _merged(lines: list[GroupLine]) -> Group:
    first = lines[0]
    videos, references = _ids(first.videos), _ids(first.references)
    for line in lines[1:]:
        if fault := _disagreement(first, videos, references, line):
            raise InputError(
                f"Lines {first.line_number} and {line.line_number} share the group_id "
                f"{first.group_id!r}, but {fault}. Give different groups different ids."
            )
        videos = _union(videos, _ids(line.videos))
        references = _union(references, _ids(line.references))
    captions = [line.caption for line in lines if line.caption is not None]
    return Group(first.group_id, videos, references, captions, lines)


def _disagreement(
    first: GroupLine, videos: list[str], references: list[str], line: GroupLine
) -> str | None:
    if first.split and line.split and first.split != line.split:
        return "are in different splits"
    ours, theirs = set(videos), set(_ids(line.videos))
    if (theirs - ours) & set(references) or (ours - theirs) & set(_ids(line.references)):
        return "a target of one is a reference of the other"
    # In groupcap's own lines, which name their source, an id is one group whatever was dropped.
    if ours.isdisjoint(theirs) and line.raw.get("source") not in LINE_SOURCES:
        return "have no video in common"
    return None


def _union(known: list[str], more: list[str]) -> list[str]:
    """Merge lists of ids. A new id goes before the known one after it, as in the group's order."""
    present = set(known)
    before: dict[str, list[str]] = {}
    waiting: list[str] = []
    for video in dict.fromkeys(more):
        if video in present:
            before[video], waiting = waiting, []
        else:
            waiting.append(video)
    return [each for video in known for each in (*before.pop(video, ()), video)] + waiting


def _ids(members: Sequence[Member]) -> list[str]:
    return [member.video_id for member in members]


def caption_length(caption: str) -> int:
    """In words, or in characters where the script has no spaces."""
    return len(units(caption) if UNSPACED_LETTER.search(caption) else caption.split())


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(fmean(known), 4) if known else None


def _respelled(value: dict[str, Any], known: tuple[str, ...]) -> dict[str, Any]:
    """Give keys their usual spelling: `Video ID` becomes `video_id`, unless that is there too."""
    keys = _usual_keys(tuple(value), known)
    return value.copy() if keys is None else dict(zip(keys, value.values(), strict=True))


@lru_cache(maxsize=64)
def _usual_keys(given: tuple[str, ...], known: tuple[str, ...]) -> tuple[str, ...] | None:
    """The usual spelling of these keys, or None where none changes."""
    absent = {plain_name(key): key for key in known if key not in given}
    keys = tuple(absent.pop(plain_name(key), key) for key in given)
    return None if keys == given else keys


def _check_nested(value: dict[str, Any] | list[Any], depth: int = 0) -> None:
    """Check that the values of unknown keys can be stored and exported."""
    if depth == _MAX_DEPTH:
        raise InputError(f"The line is nested more than {_MAX_DEPTH} levels deep.")
    if isinstance(value, dict):
        check_storable("".join(value))
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, float):
            if not math.isfinite(item):
                raise InputError("A number is too large, or not a number.")
        elif isinstance(item, str):
            check_storable(item)
        elif isinstance(item, _CONTAINERS):
            _check_nested(item, depth + 1)


def _members(raw: dict[str, Any], key: str) -> list[Member]:
    listed = raw.get(key)
    if listed is None:
        return []
    if not isinstance(listed, list):
        raise InputError(f'"{key}" must be a list of {{"video_id": ...}}.')
    if len(listed) > MAX_GROUP_SIZE:
        raise InputError(f"The group is over the limit of {MAX_GROUP_SIZE:,} videos.")
    members = [_member(item) for item in listed]
    if all(isinstance(item, dict) for item in listed):
        raw[key] = [member.raw for member in members]
    return members


def _member(item: object) -> Member:
    raw = _respelled(item, _MEMBER_KEYS) if isinstance(item, dict) else {"video_id": item}
    if "video_id" not in raw:
        raise InputError('One of the videos has no "video_id".')
    score = _number(raw, "ter_score")
    if score is not None and not (score.is_integer() and 0 <= score <= _MAX_TER_SCORE):
        raise InputError(f'"ter_score" counts captions, so it cannot be {raw["ter_score"]!r:.40}.')
    return Member(clean_id(raw["video_id"]), None if score is None else int(score), raw)


def _number(raw: dict[str, Any], key: str) -> float | None:
    value = raw.get(key)
    if value is None or value == "":
        return None
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f'"{key}" must be a number or null, not {value!r:.40}.')
    return number


def _group_id(value: object) -> str | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, str | int) or len(str(value)) > 255:
        raise InputError('"group_id" must be a whole number or text of at most 255 characters.')
    return str(value).strip() or None
