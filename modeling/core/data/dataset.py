"""A split of a release as a PyTorch `Dataset`, and the function that makes batches of it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from curation.core.formats.clip_features import ClipFeatures, clips_of_groups
from curation.core.formats.features import open_features
from curation.core.formats.records import VideoRecord
from curation.core.media import sample_frames
from curation.core.release import ReleaseFolder, open_release
from curation.core.release.clip_paths import clip_paths
from groupcap_common.errors import InputError
from groupcap_common.wording import some_of
from modeling.core.data.corpus import load_frames, stated_kind
from modeling.core.data.leaks import are_mined, leak_if_mined
from modeling.core.metrics import image_ids

_REMEDIES = {
    "features": "Export the release with its features, or give them as features=PATH.",
    "frames": "Export the release with --videos, or give the clips' folder as videos=FOLDER.",
    "captions": "Import the videos' own captions before exporting the release.",
}
_SIDES = ("", "reference_")


class GroupDataset(Dataset[dict[str, Any]]):
    """One item for each group. Files are read on demand, and in any number of workers.

    `inputs` names what to give of each video: any of "features", "frames" and "captions". Features
    are sampled evenly down to `max_frames`. Frames come from the clips in `videos`, or else from
    the release's own: `frames` of each, as squares of `size` pixels from the centre. With
    `skip_missing`, a video that lacks an input is left out of its group, which keeps its place.
    """

    def __init__(
        self,
        release: ReleaseFolder | Path | str,
        split: str,
        inputs: str | Sequence[str] = "features",
        *,
        features: Path | str | None = None,
        features_fps: float | None = None,
        max_frames: int = 32,
        videos: Path | str | None = None,
        frames: int = 8,
        size: int = 224,
        skip_missing: bool = False,
    ) -> None:
        self.inputs = [inputs] if isinstance(inputs, str) else list(inputs)
        if unknown := [name for name in self.inputs if name not in _REMEDIES]:
            raise InputError(f"An input is one of {', '.join(_REMEDIES)}, not {unknown[0]!r}.")
        if min(max_frames, frames, size) < 1:
            raise InputError("max_frames, frames and size must each be at least 1.")
        folder = release if isinstance(release, ReleaseFolder) else open_release(release)
        self.groups = folder.groups(split)
        if not self.groups:
            held = ", ".join(folder.splits) or "none"
            raise InputError(f"{folder.path} has no groups in {split}. Its splits are: {held}.")
        features_kind = stated_kind(Path(features)) if features else folder.features_kind
        for name in self.inputs if are_mined(self.groups) else ():
            if name != "frames" and (leak := leak_if_mined("A model", name, features_kind)):
                raise InputError(leak)

        self._ids = image_ids(self.groups)
        self._max_frames, self._frames, self._size = max_frames, frames, size
        records = folder.videos()
        clips = [*records, *clips_of_groups(self.groups)]
        self._sources: dict[str, Mapping[str, Any]] = {name: {} for name in self.inputs}
        if "captions" in self.inputs:
            self._sources["captions"] = {v.video_id: v.captions for v in records if v.captions}
        if "frames" in self.inputs and videos:
            self._sources["frames"] = _stretches(Path(videos), clips)
        elif "frames" in self.inputs:
            self._sources["frames"] = {v: (path, None, None) for v, path in folder.clips().items()}
        if "features" in self.inputs and (
            source := open_features(features) if features else folder.features()
        ):
            self._sources["features"] = ClipFeatures(source, clips, features_fps)
        self._missing = self._find_missing(split, skip_missing)

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, index: int) -> dict[str, Any]:
        group = self.groups[index]
        item: dict[str, Any] = {"image_id": self._ids[index], "captions": list(group.captions)}
        for side, listed in zip(_SIDES, (group.video_ids, group.reference_ids), strict=True):
            videos = [video for video in dict.fromkeys(listed) if video not in self._missing]
            item[f"{side}video_ids"] = videos
            if "features" in self._sources:
                loaded = load_frames(self._sources["features"], videos, self._max_frames)
                item[f"{side}features"] = [torch.tensor(loaded[video]) for video in videos]
            if "frames" in self._sources:
                item[f"{side}frames"] = [self._read_frames(video) for video in videos]
            if (own := self._sources.get("captions")) is not None:
                item[f"{side}video_captions"] = [list(own[video]) for video in videos]
        return item

    def _read_frames(self, video: str) -> Tensor:
        """uint8 (T, 3, size, size)"""
        (path, start, end), size = self._sources["frames"][video], self._size
        frames = sample_frames(path, self._frames, start=start, end=end, size=size)
        top, left = ((length - size) // 2 for length in frames.shape[1:3])
        square = frames[:, top : top + size, left : left + size]
        return torch.from_numpy(np.ascontiguousarray(square.transpose(0, 3, 1, 2)))

    def _find_missing(self, split: str, allowed: bool) -> set[str]:
        members = {v: None for g in self.groups for v in (*g.video_ids, *g.reference_ids)}
        missing: set[str] = set()
        for name, source in self._sources.items():
            lacking = [video for video in members if video not in source]
            if len(lacking) == len(members):
                raise InputError(f"No video of {split} has {name}. {_REMEDIES[name]}")
            if lacking and not allowed:
                raise InputError(
                    f"There are no {name} for {len(lacking):,} of the {len(members):,} videos of "
                    f"{split}: {some_of(lacking)}. Add them, or give skip_missing=True."
                )
            missing.update(lacking)
        return missing


def collate_groups(items: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """A batch. Features and frames are padded with zeros to (groups, videos, frames, ...).

    Each has a mask (groups, videos, frames), and `video_mask` is (groups, videos). A mask is True
    where there is data. The references have the same keys, after "reference_". Text stays in lists.
    """
    batch: dict[str, Any] = {key: [item[key] for item in items] for key in items[0]}
    for side in _SIDES:
        sizes = torch.tensor([len(videos) for videos in batch[f"{side}video_ids"]])
        batch[f"{side}video_mask"] = torch.arange(int(sizes.max())) < sizes[:, None]
    for name in ("features", "frames"):
        if name in batch:
            sides = [batch[side + name] for side in _SIDES]
            every = (video for groups in sides for group in groups for video in group)
            like = next(every, torch.zeros(0, 0))
            for side, groups in zip(_SIDES, sides, strict=True):
                batch[side + name], batch[f"{side}{name}_mask"] = _padded(groups, like)
    return batch


def _padded(groups: Sequence[Sequence[Tensor]], like: Tensor) -> tuple[Tensor, Tensor]:
    length = max((len(video) for group in groups for video in group), default=0)
    mask = torch.zeros(len(groups), max(map(len, groups)), length, dtype=torch.bool)
    values = like.new_zeros((*mask.shape, *like.shape[1:]))
    for row, group in enumerate(groups):
        for column, video in enumerate(group):
            values[row, column, : len(video)] = video
            mask[row, column, : len(video)] = True
    return values, mask


def _stretches(
    folder: Path, clips: Sequence[VideoRecord]
) -> dict[str, tuple[Path, float | None, float | None]]:
    """Each video's file, start and end. A clip with no file of its own is read from its source."""
    files = clip_paths(folder)
    cut = {
        clip.video_id: (files[clip.source_video_id], clip.start, clip.end)
        for clip in clips
        if clip.source_video_id in files and clip.start is not None
    }
    return {**cut, **{video: (path, None, None) for video, path in files.items()}}
