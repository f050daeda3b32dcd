"""What training reads: groups by split, and each video's features and captions. Free of torch."""

import random
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from curation.core.formats.captions import read_captions_unmapped
from curation.core.formats.clip_features import ClipFeatures, clips_of_groups
from curation.core.formats.features import open_features
from curation.core.formats.groups import Group
from curation.core.formats.ids import SPLITS
from curation.core.languages import ENGLISH
from curation.core.release import open_release
from curation.core.release.manifest import FEATURES, MANIFEST
from groupcap_common.errors import InputError
from groupcap_common.progress import Progress, silent
from modeling.core.config import TrainingConfig

FEATURE_KINDS = ("video", "text", "imported")


@dataclass(frozen=True)
class Corpus:
    groups: Mapping[str, Sequence[Group]] = field(default_factory=dict)
    video_splits: Mapping[str, str | None] = field(default_factory=dict)
    video_captions: Mapping[str, Sequence[str]] = field(default_factory=dict)
    features: Mapping[str, np.ndarray] = field(default_factory=dict)
    features_kind: str | None = None
    model_written: int = 0  # how many of the videos' captions
    language: str = ENGLISH
    clip_ids: Container[str] = frozenset()  # the videos whose clips the release holds

    def captioned(self, split: str) -> list[Group]:
        return [group for group in self.groups.get(split, ()) if group.captions]

    def all_groups(self) -> list[Group]:
        return [group for groups in self.groups.values() for group in groups]

    def shared_with_train(self) -> list[str]:
        return sorted(self.members("train") & (self.members("val") | self.members("test")))

    def members(self, split: str) -> set[str]:
        groups = self.groups.get(split, ())
        return {video for group in groups for video in (*group.video_ids, *group.reference_ids)}

    def having(self, kind: str) -> Container[str]:
        """The videos that have "features", or "captions"."""
        if kind == "features":
            return self.features
        return {video for video, captions in self.video_captions.items() if captions}

    def single_videos(self, split: str) -> dict[str, Sequence[str]]:
        """The captions that a single-video captioner may train on ("train") or stop by ("val").

        A video counts in the latest split whose groups hold it, so none that is in a val or test
        group is trained on. A video in no group keeps its own split.
        """
        splits = dict(self.video_splits)
        for name in ("train", "val", "test"):
            splits |= dict.fromkeys(self.members(name), name)
        alone = [group for group in self.captioned(split) if len(group.video_ids) == 1]
        captions: dict[str, Sequence[str]] = {g.video_ids[0]: g.captions for g in alone}
        captions |= {video: own for video, own in self.video_captions.items() if own}
        return {
            video: captions[video]
            for video in sorted(captions)
            if (splits.get(video) or "train") == split and video in self.features
        }


@contextmanager
def open_corpus(
    release: Path | None,
    *,
    features: Path | None = None,
    captions: Path | None = None,
    features_kind: str | None = None,
    features_fps: float | None = None,
    splits: Container[str] = SPLITS,
) -> Iterator[Corpus]:
    """A release, with its features or its videos' captions replaced by those given.

    A clip with no features of its own gets them cut from its source video's.
    """
    if features_kind not in (None, *FEATURE_KINDS):
        raise InputError(f"Features are of kind {', '.join(FEATURE_KINDS)}, not {features_kind!r}.")
    folder = None if release is None else open_release(release)
    own = folder.videos() if folder else []
    language = folder.language if folder else ENGLISH
    records = read_captions_unmapped(captions, language=language) if captions else own
    with ExitStack() as stack:
        source = open_features(features) if features else folder.features() if folder else None
        stated = stated_kind(features) if features else folder.features_kind if folder else None
        if stated == "text" and features_kind not in (None, "text"):
            raise InputError("This release says that its features were made from captions.")
        groups = {s: folder.groups(s) for s in folder.splits if s in splits} if folder else {}
        frames: Mapping[str, np.ndarray] = {}
        if source is not None:
            stack.enter_context(source)
            listed = clips_of_groups(group for split in groups.values() for group in split)
            frames = ClipFeatures(source, [*records, *own, *listed], features_fps)
        yield Corpus(
            groups,
            {video.video_id: video.split for video in (*records, *own) if video.split},
            {video.video_id: video.captions for video in records if video.captions},
            frames,
            None if source is None else features_kind or stated,
            sum(video.caption_sources.count("model") for video in records),
            language,
            frozenset(folder.clip_ids if folder else ()),
        )


def stated_kind(features: Path) -> str:
    """What features were made from, as far as a release that holds them says."""
    folder = Path(features).parent if Path(features).name == FEATURES else Path(features)
    if (folder / MANIFEST).is_file() and (folder / FEATURES).is_file():
        return open_release(folder).features_kind or "imported"
    return "imported"


def candidates(
    video_ids: Iterable[str], config: TrainingConfig, available: Container[str]
) -> list[str]:
    """The videos of a group that a model may read, each once."""
    videos = [v for v in dict.fromkeys(video_ids) if v in available or not config.skip_missing]
    return videos[: config.videos] if config.videos > 1 else videos


def references_read(group: Group, config: TrainingConfig, available: Container[str]) -> list[str]:
    """The references of a group that a model reads, each once."""
    if not config.captioner.reads_references:
        return []
    listed = dict.fromkeys(group.reference_ids)
    videos = [video for video in listed if video in available or not config.skip_missing]
    return videos if config.references < 0 else videos[: config.references]


def choose_videos(
    videos: Sequence[str], config: TrainingConfig, draws: random.Random | None = None
) -> Sequence[str]:
    """Of the candidates, those read. Outside training, a draw depends on seed and group alone."""
    if config.videos != 1 or not videos:
        return videos
    return [(draws or random.Random(f"{config.seed} {' '.join(videos)}")).choice(videos)]


def load_frames(
    features: Mapping[str, np.ndarray],
    video_ids: Iterable[str],
    max_frames: int,
    progress: Progress = silent,
) -> dict[str, np.ndarray]:
    """Float32 arrays (T, D) of one width, sampled evenly down to `max_frames`."""
    wanted = sorted(set(video_ids))
    loaded: dict[str, np.ndarray] = {}
    for done, video in enumerate(wanted):
        if done % 256 == 0:
            progress("Reading features", done, len(wanted))
        frames = np.atleast_2d(np.asarray(features[video], dtype=np.float32))
        if frames.ndim != 2 or not frames.size or not np.isfinite(frames).all():
            raise InputError(f"The features of {video!r} are not finite numbers, frames by width.")
        width = loaded.get(wanted[0], frames).shape[1]
        if frames.shape[1] != width:
            raise InputError(
                f"The features of {video!r} have width {frames.shape[1]}, and those of "
                f"{wanted[0]!r} have {width}. Encode all videos with one encoder."
            )
        if len(frames) > max_frames:
            frames = frames[sampled_frames(len(frames), max_frames)]
        loaded[video] = frames
    return loaded


def sampled_frames(count: int, max_frames: int) -> np.ndarray:
    """Which of a video's frames are read: all, or the middles of equal stretches."""
    kept = min(count, max_frames)
    return (2 * np.arange(kept) + 1) * count // (2 * kept)
