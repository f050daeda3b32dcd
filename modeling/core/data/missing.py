"""Which groups of a release, or of a file of groups, have lost their videos."""

from collections.abc import Container, Sequence
from pathlib import Path

from curation.core.formats.captions import read_captions_unmapped
from curation.core.formats.clip_features import ClipFeatures, clips_of_groups
from curation.core.formats.features import open_features
from curation.core.formats.groups import Group
from curation.core.formats.ids import SPLITS
from curation.core.release.clip_paths import holds_clips
from curation.core.release.manifest import (
    FEATURES,
    VIDEO_CAPTIONS,
    clips_in,
    read_manifest,
    split_file,
)
from curation.core.scoring.text import has_words
from modeling.core.data.corpus import Corpus
from modeling.core.data.leaks import are_mined
from modeling.core.metrics.left_out import LeftOut, find_left_out


def left_out_of(groups: Sequence[Group], corpus: Corpus) -> LeftOut:
    """By all inputs that the corpus has, whichever of them a model reads."""
    having: dict[str, Container[str]] = {"features": corpus.features, "clips": corpus.clip_ids}
    if not are_mined(groups):  # No model may read the captions of mined clips.
        own = corpus.video_captions
        having["captions"] = {v for g in groups for v in g.video_ids if _any_words(own.get(v, ()))}
    return find_left_out(groups, having)


def _any_words(captions: Sequence[str]) -> bool:
    return any(map(has_words, captions))


def left_out_of_file(
    path: Path,
    groups: Sequence[Group],
    *,
    captions: dict[str, list[str]] | None = None,
    features: Path | None = None,
    videos: Path | None = None,
) -> LeftOut:
    """The same for a file. Where it is a release's split, the release has the inputs not given."""
    folder, records, clips = path.parent, [], set[str]()
    if path.name in map(split_file, SPLITS):
        if (own := folder / VIDEO_CAPTIONS).is_file() and own.stat().st_size:
            records = read_captions_unmapped(own)
        if features is None and (folder / FEATURES).is_file():
            features = folder / FEATURES
        if holds_clips(folder):
            clips = set(clips_in(read_manifest(folder)))
    if videos is not None:
        from curation.core.chat.clip_files import clips_in_folder

        clips = set(clips_in_folder(videos, groups))
    if captions is None:
        captions = {video.video_id: video.captions for video in records}
    if features is None:
        return left_out_of(groups, Corpus(video_captions=captions, clip_ids=clips))
    with open_features(features) as source:
        frames = ClipFeatures(source, [*records, *clips_of_groups(groups)])
        return left_out_of(groups, Corpus(video_captions=captions, features=frames, clip_ids=clips))
