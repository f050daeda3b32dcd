from collections import Counter

import numpy as np
import pytest

from curation.core.encoders import load_video_encoder
from curation.core.grouping import GroupingSettings, build_groups, mean_vector
from curation.core.media import find_copies, inspect_clip, probe, sample_frames
from curation.core.sample import THEME_CAPTIONS, draw_sample


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return draw_sample(tmp_path_factory.mktemp("sample") / "new")


def test_six_themes_of_six_playable_clips(sample):
    assert Counter(clip.theme for clip in sample) == dict.fromkeys(THEME_CAPTIONS, 6)
    assert len({clip.video_id for clip in sample}) == len({tuple(c.captions) for c in sample}) == 36
    for clip in sample:
        info = probe(clip.path)
        assert (info.duration, info.width, info.height) == (3, 320, 240)
        assert info.browser_playable and clip.path.stem == clip.video_id
        assert len(set(clip.captions)) == 4


def test_every_clip_moves_and_none_is_blank_or_a_copy(sample):
    looks = [inspect_clip(clip.path) for clip in sample]
    assert not any(look.blank or look.fingerprint.endswith("still") for look in looks)
    assert find_copies([look.fingerprint for look in looks], [3] * 36) == {}


def test_every_clip_bears_the_same_lettering(sample):
    corners = [sample_frames(clip.path, 1)[0, -18:-6, -64:-6].mean(axis=2) for clip in sample]
    assert corners[0].std() > 20
    assert np.corrcoef([corner.ravel() for corner in corners]).min() > 0.8


def test_drawing_again_gives_the_same_bytes_and_can_be_cancelled(sample, tmp_path):
    def cancel(stage, done=0, total=0):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        draw_sample(tmp_path, cancel)
    again = [path.read_bytes() for path in sorted(tmp_path.iterdir())]
    assert again == [clip.path.read_bytes() for clip in sample[:3]]


@pytest.mark.real_models
def test_themes_group_together(sample):
    clips = [clip for clip in sample if clip.video_id.endswith(("-1", "-2"))]
    encoder = load_video_encoder()
    features = encoder.encode([encoder.read_clip(clip.path) for clip in clips])
    vectors = np.array([mean_vector(frames) for frames in features])
    groups = build_groups(vectors, ["train"] * 12, GroupingSettings(size=2))
    assert [{clips[row].theme for row in g.members} for g in groups] == [
        {t} for t in THEME_CAPTIONS
    ]
