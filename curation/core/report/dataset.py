"""What a report may tell of a release. Withheld captions are gone from it, so none can leak."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from curation.core.formats.groups import Group, GroupLine, merge_references, parse_group_line
from curation.core.formats.records import VideoRecord
from curation.core.languages import UNSPACED_LETTER
from curation.core.release.folder import ReleaseFolder
from curation.core.release.withhold import mined_videos, withheld_line, without_captions


@dataclass
class Dataset:
    # Only the splits that have groups.
    groups: dict[str, list[Group]]
    videos: dict[str, VideoRecord]
    measured_durations: dict[str, float]
    # None for a bare folder of split files.
    facts: Mapping[str, Any] | None
    language: str
    test_withheld: bool

    def is_withheld(self, split: str) -> bool:
        return self.test_withheld and split == "test"

    def lines(self, split: str) -> Iterator[GroupLine]:
        return (line for group in self.groups[split] for line in group.lines)

    def fact(self, name: str) -> Any:
        return (self.facts or {}).get(name)

    @cached_property
    def captions(self) -> dict[str, list[str]]:
        """Of each split that has any."""
        return {
            split: captions
            for split, groups in self.groups.items()
            if (captions := [caption for group in groups for caption in group.captions])
        }

    @cached_property
    def unit(self) -> str:
        """What a caption's length counts: "character" where most have no spaces, else "word"."""
        unspaced = [bool(UNSPACED_LETTER.search(c)) for own in self.captions.values() for c in own]
        return "character" if 2 * sum(unspaced) > len(unspaced) else "word"

    @property
    def without_test(self) -> str:
        """The end of a note on something that is made from the captions."""
        return " The test captions are withheld, and are not counted." if self.test_withheld else ""

    def why_unstated(self, what: str) -> str:
        """Why a fact that today's exports state is missing."""
        if self.facts is None:
            return f"A folder with no manifest does not state {what}."
        return f"This release does not state {what}. A new export of a collection does."


def dataset_of(release: ReleaseFolder, language: str, withhold_test: bool) -> Dataset:
    """With `withhold_test`, a release that holds its test captions is read as if it did not."""
    groups = {split: release.groups(split) for split in release.splits}
    videos = release.videos()
    facts = release.manifest["facts"] if release.manifest else None
    withheld = "test" in groups and (withhold_test or release.test_withheld)
    if withheld and not release.test_withheld:
        hidden = mined_videos(release.lines("test"), videos)
        videos = [without_captions(v) if v.video_id in hidden else v for v in videos]
        groups["test"] = merge_references(
            parse_group_line(withheld_line(group), number, need_captions=False)
            for number, group in enumerate(groups["test"], 1)
        )
        facts = facts and _without_test(facts)
    return Dataset(
        groups=groups,
        videos={video.video_id: video for video in videos},
        measured_durations=release.durations(),
        facts=facts,
        language=language or release.language,
        test_withheld=withheld,
    )


def _without_test(facts: dict[str, Any]) -> dict[str, Any]:
    """Without what tells the number of test captions."""
    funnel = {split: own for split, own in facts.get("funnel", {}).items() if split != "test"}
    return facts | {"funnel": funnel, "captions_per_worker": None}
