"""Reading a release, or a bare folder of split files."""

from functools import cached_property
from pathlib import Path
from typing import Any

from curation.core.formats.captions import read_captions
from curation.core.formats.features import FeatureSource, open_features
from curation.core.formats.groups import (
    Group,
    GroupLine,
    merge_references,
    read_groups,
    split_of_file,
)
from curation.core.formats.ids import SPLITS, parse_split
from curation.core.formats.records import VideoRecord
from curation.core.formats.skipped_files import SkippedFiles
from curation.core.formats.text import json_values, read_text
from curation.core.languages import ENGLISH, parse_language
from curation.core.release.manifest import (
    FEATURES,
    VIDEO_CAPTIONS,
    clips_in,
    read_manifest,
    split_file,
)
from curation.core.release.verify import is_clutter, stays_inside
from groupcap_common.errors import InputError


class ReleaseFolder:
    """A release, from `open_release`. Files are read on demand; `verify_release` checks them."""

    def __init__(self, path: Path, manifest: dict[str, Any] | None, files: dict[str, Path]) -> None:
        self.path = path
        self.manifest = manifest
        self._split_files = list(files.values())
        self._files = {split: file for split, file in files.items() if _has_text(file)}
        self._lines: dict[str, list[GroupLine]] = {}

    @property
    def splits(self) -> list[str]:
        """The splits that have lines."""
        return [split for split in SPLITS if split in self._files]

    def lines(self, split: str) -> list[GroupLine]:
        """A split's lines. Either all have a caption or, where they are withheld, none has."""
        split = parse_split(split)
        if split not in self._lines:
            self._lines[split] = self._read(split) if split in self._files else []
        return list(self._lines[split])

    def groups(self, split: str) -> list[Group]:
        return merge_references(self.lines(split))

    def videos(self) -> list[VideoRecord]:
        path = self._part(VIDEO_CAPTIONS)
        return read_captions(path) if path and _has_text(path) else []

    def video_captions(self) -> dict[str, list[str]]:
        """The captions of each video that has any."""
        return {video.video_id: video.captions for video in self.videos() if video.captions}

    def durations(self) -> dict[str, float]:
        """The clips' measured lengths in seconds, where groupcap had their files."""
        path = self._part(VIDEO_CAPTIONS)
        if self.manifest is None or path is None or not _has_text(path):
            return {}
        rows = (row for _, row in json_values(path, read_text(path)))
        return {row["video_id"]: row["clip_duration"] for row in rows if "clip_duration" in row}

    def features(self) -> FeatureSource | None:
        """The features, opened anew at each call, for the caller to close."""
        path = self._part(FEATURES)
        return open_features(path) if path else None

    @property
    def clip_ids(self) -> list[str]:
        """The videos whose clips the release holds."""
        return list(clips_in(self.manifest))

    def clip(self, video_id: str) -> Path | None:
        """A video's MP4 file, already cut. None where the release holds no clip of it."""
        name = clips_in(self.manifest).get(video_id)
        if name is None:
            return None
        path = self.path / name
        if not stays_inside(name) or not path.resolve().is_relative_to(self.path.resolve()):
            raise InputError(f"The clip {name!r} lies outside the release, and was not read.")
        return _listed(self.path, name)

    def clips(self) -> dict[str, Path]:
        """All its clips, by video id."""
        return {video: path for video in self.clip_ids if (path := self.clip(video))}

    def skipped_files(self) -> SkippedFiles:
        """The files of a bare folder that are not read. A manifest accounts for all of its own."""
        skipped = SkippedFiles()
        if self.manifest is None:
            read = {*self._split_files, self.path / VIDEO_CAPTIONS, self.path / FEATURES}
            for file in sorted(set(self.path.rglob("*")) - read):
                name = file.relative_to(self.path).as_posix()
                if file.is_file() and not is_clutter(name):
                    skipped.add(f"not a split's .jsonl, {VIDEO_CAPTIONS} or {FEATURES}", name)
        return skipped

    @property
    def features_kind(self) -> str | None:
        """`video`, `text` or `imported`; None where there are no features."""
        if self._part(FEATURES) is None:
            return None
        stated = self.manifest["facts"].get("features") if self.manifest else None
        return (stated or {}).get("kind") or "imported"

    @property
    def language(self) -> str:
        """The captions' language. A release that states none counts as English."""
        stated = self.manifest["facts"].get("language") if self.manifest else None
        return parse_language(str(stated)) if stated else ENGLISH

    @cached_property
    def test_withheld(self) -> bool:
        if self.manifest is not None:
            return bool(self.manifest.get("test_withheld"))
        return any(line.caption is None for line in self.lines("test"))

    def _part(self, name: str) -> Path | None:
        if self.manifest is None:
            return self.path / name if (self.path / name).is_file() else None
        return _listed(self.path, name) if name in self.manifest["files"] else None

    def _read(self, split: str) -> list[GroupLine]:
        file = self._files[split]
        lines = read_groups(file, need_captions=False)
        bare = [line for line in lines if line.caption is None]
        if 0 < len(bare) < len(lines):
            raise InputError(
                f'{file.name}, line {bare[0].line_number}: There is no "caption", or it is blank.'
            )
        for line in lines:
            line.split = split
        return lines


def open_release(folder: Path | str) -> ReleaseFolder:
    """Open a release for reading, or a bare folder of split files."""
    folder = Path(folder)
    if not folder.is_dir():
        hint = " Unpack the archive first." if folder.suffix.lower() == ".zip" else ""
        raise InputError(f"{folder} is not a folder, so it is not a release.{hint}")
    manifest = read_manifest(folder)
    if manifest is not None:
        files = {split: _listed(folder, split_file(split)) for split in SPLITS}
    elif not (files := _bare_split_files(folder)):
        raise InputError(f"{folder} is not a release: it has no train, val or test.jsonl.")
    return ReleaseFolder(folder, manifest, files)


def _listed(folder: Path, name: str) -> Path:
    if not (folder / name).is_file():
        raise InputError(f"The release {folder} has lost its {name}. Get the release again.")
    return folder / name


def _bare_split_files(folder: Path) -> dict[str, Path]:
    files = {}
    visible = sorted(file for file in folder.glob("[!.]*.jsonl") if file.is_file())
    for split in SPLITS:
        named = [file for file in visible if split_of_file(file) == split]
        named = [file for file in named if file.name == split_file(split)] or named
        if len(named) > 1:
            raise InputError(
                f"{named[0].name} and {named[1].name} in {folder} could each be the {split} "
                f"split. Name the right one {split_file(split)}."
            )
        if named:
            files[split] = named[0]
    return files


def _has_text(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(file.read(4096).strip(b" \t\r\n\xef\xbb\xbf") or file.read(1))
