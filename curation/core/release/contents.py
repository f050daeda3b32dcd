"""What a release holds, checked and ready to be written and described."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

from curation.core.formats.groups import (
    Group,
    GroupLine,
    merge_references,
    parse_group_line,
)
from curation.core.formats.ids import SPLITS, clean_id, parse_split
from curation.core.formats.records import VideoRecord
from curation.core.release.schema import Shape, fields_of
from curation.core.release.withhold import mined_videos, withheld_line, without_captions
from groupcap_common.errors import InputError
from groupcap_common.garbage import collector_paused


@dataclass
class Contents:
    """What a release holds. Withheld captions are gone from it, so no file can leak them."""

    rows: dict[str, list[dict[str, Any]]]
    groups: dict[str, list[Group]]
    videos: list[VideoRecord]
    test_withheld: bool
    hidden_videos: set[str]  # those whose own captions are withheld
    clips: dict[str, str] = field(default_factory=dict)  # by video id, each clip's file
    digest: str = ""  # of the data files, once they are written

    def is_withheld(self, split: str) -> bool:
        return self.test_withheld and split == "test"

    def sizes(self) -> dict[str, dict[str, int | None]]:
        """The sizes of the splits, as `group_stats` counts them."""
        sizes: dict[str, dict[str, int | None]] = {}
        for split, groups in self.groups.items():
            videos = list(chain.from_iterable(group.video_ids for group in groups))
            captions = sum(len(group.captions) for group in groups)
            sizes[split] = {
                "groups": len(groups),
                "captions": None if self.is_withheld(split) else captions,
                "videos": len(videos),
                "unique_videos": len(set(videos)),
            }
        return sizes

    @cached_property
    def video_rows(self) -> list[dict[str, Any]]:
        return [
            {key: value for key, value in vars(video).items() if value is not None}
            for video in self.videos
        ]

    @cached_property
    def video_fields(self) -> dict[str, Shape]:
        return fields_of(self.video_rows)


@collector_paused()
def gather(
    splits: Mapping[str, Iterable[dict[str, Any]]],
    videos: Iterable[VideoRecord],
    withhold_test: bool,
) -> Contents:
    rows: dict[str, list[dict[str, Any]]] = {split: [] for split in SPLITS}
    for split, given in splits.items():
        rows[parse_split(split)].extend(given)
    if not any(rows.values()):
        raise InputError("There are no groups to release.")
    videos = list(videos)
    _check_distinct(videos)
    lines = {split: _parsed(split, rows[split]) for split in SPLITS}
    hidden = mined_videos(lines["test"], videos) if withhold_test else set()
    if withhold_test:
        rows["test"] = [withheld_line(group) for group in merge_references(lines["test"])]
        lines["test"] = _parsed("test", rows["test"])
    return Contents(
        rows=rows,
        groups={split: merge_references(lines[split]) for split in SPLITS},
        videos=[without_captions(v) if v.video_id in hidden else v for v in videos],
        test_withheld=withhold_test,
        hidden_videos=hidden,
    )


def _check_distinct(videos: list[VideoRecord]) -> None:
    seen: dict[str, VideoRecord] = {}
    for video in videos:
        if (first := seen.setdefault(clean_id(video.video_id), video)) is not video:
            raise InputError(
                f"The videos {first.video_id!r} and {video.video_id!r} would be read back from "
                "the release as one. Rename one of them."
            )


def _parsed(split: str, rows: list[dict[str, Any]]) -> list[GroupLine]:
    """Pass each line through the reader, so that no release is written that cannot be opened."""
    need_captions = any(row.get("caption") for row in rows)
    lines = []
    for number, row in enumerate(rows, 1):
        try:
            lines.append(parse_group_line(row, number, need_captions))
        except InputError as error:
            raise InputError(f"Line {number} of {split} cannot be released. {error}") from None
    return lines
