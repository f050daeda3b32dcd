"""What a release holds, checked and ready to be written and described.

Lines and videos may be too many for memory. They are read in order, and whatever describes them is
counted on the first reading.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, groupby
from typing import Any, NamedTuple, TypeVar

from curation.core.formats.groups import Group, GroupLine, merge_references, parse_group_line
from curation.core.formats.ids import SPLITS, clean_id, parse_split
from curation.core.formats.line_keys import verdict_of
from curation.core.formats.records import VideoRecord
from curation.core.release.schema import Schema, Shape
from curation.core.release.withhold import mined_videos, withheld_line, without_captions
from groupcap_common.errors import InputError
from groupcap_common.garbage import collector_paused
from groupcap_common.spool import Spool, blocks_of

Row = dict[str, Any]
_Merge = Callable[[Iterable[GroupLine]], Iterable[Group]]
_T = TypeVar("_T")


class ReleasedGroup(NamedTuple):
    group_id: str | None
    video_ids: list[str]
    reference_ids: list[str]
    captions: list[str]
    # For each caption, its line's `source` under that key, or nothing where it states none.
    origins: list[dict[str, Any]]


@dataclass
class LineCounts:
    """Of the lines that have a caption."""

    # By their `source`.
    written: Counter[str] = field(default_factory=Counter)
    edited: Counter[str] = field(default_factory=Counter)
    verdicts: Counter[str] = field(default_factory=Counter)
    # Their videos that carry the result of people's votes.
    voted: int = 0

    def add(self, row: Row) -> None:
        if row.get("caption"):
            self.written[str(row.get("source"))] += 1
            self.edited[str(row.get("source"))] += bool(row.get("edited"))
            self.verdicts[str(verdict_of(row))] += 1
            for video in (*row.get("videos", ()), *(row.get("references") or ())):
                self.voted += isinstance(video, dict) and video.get("voted_true") is not None

    def merge(self, other: "LineCounts") -> None:
        self.written += other.written
        self.edited += other.edited
        self.verdicts += other.verdicts
        self.voted += other.voted


@dataclass
class _Split:
    groups: Spool[ReleasedGroup] = field(default_factory=Spool)
    schema: Schema = field(default_factory=Schema)
    counts: LineCounts = field(default_factory=LineCounts)
    sizes: dict[str, int | None] = field(default_factory=dict)


@dataclass
class Contents:
    """What a release holds. Withheld captions are gone from it, so no file can leak them."""

    rows: dict[str, Spool[Row]]
    groups: dict[str, Spool[ReleasedGroup]]
    # The sizes of the splits, as `group_stats` counts them.
    sizes: dict[str, dict[str, int | None]]
    # The types of the lines' keys, in each split and in all.
    split_fields: dict[str, dict[str, Shape]]
    line_fields: dict[str, Shape]
    # The keys to which some line, or one of its videos, gives a value.
    filled_keys: set[str]
    line_counts: LineCounts
    videos: Spool[VideoRecord]
    video_fields: dict[str, Shape]
    video_caption_sources: Counter[str]
    test_withheld: bool
    hidden_videos: set[str]  # those whose own captions are withheld
    clips: dict[str, str] = field(default_factory=dict)  # by video id, each clip's file
    digest: str = ""  # of the data files, once they are written

    def is_withheld(self, split: str) -> bool:
        return self.test_withheld and split == "test"

    @property
    def video_rows(self) -> Iterator[Row]:
        return map(_video_row, self.videos)


@collector_paused()
def gather(
    splits: Mapping[str, Iterable[Row]], videos: Iterable[VideoRecord], withhold_test: bool
) -> Contents:
    rows: dict[str, Spool[Row]] = {split: Spool() for split in SPLITS}
    for name, given in splits.items():
        split = parse_split(name)
        rows[split] = _spooled(chain(rows[split], given) if rows[split] else given)
    if not any(rows.values()):
        raise InputError("There are no groups to release.")
    records = _spooled(videos)
    hidden: set[str] = set()
    if withhold_test:
        test = partial(_parsed, "test", rows["test"], _has_captions(rows["test"]))
        hidden = mined_videos(test(), records)
        rows["test"] = _merging(lambda merge: Spool(map(withheld_line, merge(test()))))
    if hidden:
        records = Spool(without_captions(v) if v.video_id in hidden else v for v in records)
    video_fields, video_caption_sources = _read_videos(records)
    read = {split: _merging(partial(_read_split, split, rows[split])) for split in SPLITS}
    if withhold_test:
        read["test"].sizes["captions"] = None
    schema, counts = Schema(), LineCounts()
    for one in read.values():
        schema.merge(one.schema)
        counts.merge(one.counts)
    return Contents(
        rows=rows,
        groups={split: one.groups for split, one in read.items()},
        sizes={split: one.sizes for split, one in read.items()},
        split_fields={split: one.schema.fields() for split, one in read.items()},
        line_fields=schema.fields(),
        filled_keys=schema.filled_keys() | schema.of_items("videos").filled_keys(),
        line_counts=counts,
        videos=records,
        video_fields=video_fields,
        video_caption_sources=video_caption_sources,
        test_withheld=withhold_test,
        hidden_videos=hidden,
    )


def _spooled(items: Iterable[_T]) -> Spool[_T]:
    return items if isinstance(items, Spool) else Spool(items)


def _video_row(video: VideoRecord) -> Row:
    return {key: value for key, value in vars(video).items() if value is not None}


def _read_videos(videos: Iterable[VideoRecord]) -> tuple[dict[str, Shape], Counter[str]]:
    """The types of their keys, and their captions' sources."""
    schema, sources = Schema(), Counter[str]()
    seen: dict[str, str] = {}
    for block in blocks_of(videos):
        for video in block:
            if (read_as := clean_id(video.video_id)) in seen:
                raise InputError(
                    f"The videos {seen[read_as]!r} and {video.video_id!r} would be read back from "
                    "the release as one. Rename one of them."
                )
            seen[read_as] = video.video_id
        schema.add(list(map(_video_row, block)))
        sources.update(chain.from_iterable(video.caption_sources for video in block))
    return schema.fields(), sources


class _Scattered(Exception):
    """The lines of one group do not follow each other."""


def _merging(read: Callable[[_Merge], _T]) -> _T:
    """Read with a way of merging lines into groups. Scattered lines must all be held at once."""
    try:
        return read(_adjacent_groups)
    except _Scattered:
        return read(merge_references)


def _adjacent_groups(lines: Iterable[GroupLine]) -> Iterator[Group]:
    """`merge_references`, with only one group's lines in memory."""
    seen = set()
    for key, own in groupby(lines, lambda n: n.line_number if n.group_id is None else n.group_id):
        if key in seen:
            raise _Scattered
        seen.add(key)
        yield from merge_references(own)


def _read_split(split: str, rows: Spool[Row], merge: _Merge) -> _Split:
    read = _Split()

    def counted() -> Iterator[Row]:
        for block in blocks_of(rows):
            # First, so that the reader refuses a line that is too deep to describe.
            yield from block
            read.schema.add(block)
            for row in block:
                read.counts.add(row)

    captions, videos, unique = 0, 0, set()
    for group in merge(_parsed(split, counted(), _has_captions(rows))):
        written = (line.raw for line in group.lines if line.caption is not None)
        origins = [{"source": raw["source"]} if "source" in raw else {} for raw in written]
        ids = group.video_ids, group.reference_ids
        read.groups.append(ReleasedGroup(group.group_id, *ids, group.captions, origins))
        captions += len(group.captions)
        videos += len(group.video_ids)
        unique.update(group.video_ids)
    read.sizes = {
        "groups": len(read.groups),
        "captions": captions,
        "videos": videos,
        "unique_videos": len(unique),
    }
    return read


def _has_captions(rows: Iterable[Row]) -> bool:
    return any(row.get("caption") for row in rows)


def _parsed(split: str, rows: Iterable[Row], need_captions: bool) -> Iterator[GroupLine]:
    """Pass each line through the reader, so that no release is written that cannot be opened."""
    for number, row in enumerate(rows, 1):
        try:
            yield parse_group_line(row, number, need_captions)
        except InputError as error:
            raise InputError(f"Line {number} of {split} cannot be released. {error}") from None
