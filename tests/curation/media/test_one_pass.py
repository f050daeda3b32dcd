"""Skipping, sharing and continuing a pass over a file change no frame."""

import av
import numpy as np
import pytest

from curation.core import media
from devkit.clips import write_clip

B_FRAMES = {"g": "25", "bf": "3", "b_strategy": "0", "sc_threshold": "0"}
KINDS = {
    "a.mp4": {"codec_options": B_FRAMES},
    "open.mkv": {"codec_options": B_FRAMES | {"x264-params": "open-gop=1"}},
    "turned.mov": {"codec_options": B_FRAMES, "rotation": 90},
    "a.avi": {"codec": "mpeg4"},
}


def every_frame(path):
    with av.open(path) as file:
        return [frame.to_ndarray() for frame in file.decode(video=0)]


def pictures(path):
    with av.open(path) as file:
        return [bytes(packet) for packet in file.demux(video=0) if packet.size]


@pytest.mark.parametrize("name", KINDS)
def test_any_order_of_requests_gives_the_frames_of_a_full_decoding(tmp_path, name):
    path = write_clip(tmp_path / name, seconds=8, **KINDS[name])
    frames, random = every_frame(path), np.random.default_rng(0)
    with media.decoding(path) as decoder:
        for _ in range(60):
            first = random.integers(70)
            places = np.sort(random.integers(first, first + 11, 3))
            found = decoder.frames_at((places + 0.5) / 10)
            # Some requests are left midway.
            for place in places[: random.integers(1, 5)]:
                assert np.array_equal(next(found).to_ndarray(), frames[place])


def test_frames_that_nothing_depends_on_are_not_decoded(tmp_path, monkeypatch):
    path = write_clip(tmp_path / "a.mp4", seconds=2.4, codec_options=B_FRAMES)
    decode, decoded = media.Decoder._decoded_frames, []
    counting = lambda self: (decoded.append(frame) or frame for frame in decode(self))  # noqa: E731
    monkeypatch.setattr(media.Decoder, "_decoded_frames", counting)
    media.sample_frames(path, 1, start=2.3)
    assert len(decoded) < 18


@pytest.mark.parametrize("name", KINDS)
def test_a_shared_pass_gives_what_separate_ones_do(tmp_path, name):
    path = write_clip(tmp_path / name, seconds=6, **KINDS[name])
    with media.decoding(path) as decoder:
        for start, end in [(0, 1.7), (1.7, 3.1), (2.5, 4), (5.5, 6), (0, 6)]:
            span = decoder.span(start, end)
            looking = media.LookSampler(decoder, span)
            sampling = media.FrameSampler(decoder, span, 4, np.copy)
            media.write_copy(decoder, span, tmp_path / "shared.mp4", [looking, sampling])
            media.write_playable(path, tmp_path / "alone.mp4", start=start, end=end)
            assert (tmp_path / "shared.mp4").read_bytes() == (tmp_path / "alone.mp4").read_bytes()
            assert looking.look() == media.inspect_clip(path, start=start, end=end)
            alone = media.sample_frames(path, 4, start=start, end=end)
            assert np.array_equal(sampling.frames, alone)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mkv", {"audio": "libopus", "codec_options": B_FRAMES}),
        ("a.mov", {"audio": "pcm_s16le", "codec_options": B_FRAMES}),
        ("uneven.mov", {"seconds": 0.4, "times": [0, 0.1, 0.5, 0.6, 1]}),
        ("a.avi", {"codec_options": {"bf": "0"}}),
    ],
)
def test_a_light_h264_stream_is_kept_as_it_is(tmp_path, name, options):
    path, copy = write_clip(tmp_path / name, **options), tmp_path / "copy.mp4"
    media.write_playable(path, copy)
    assert media.suits_pages(copy) and media.probe(copy).has_audio == ("audio" in options)
    assert media.probe(copy).duration == pytest.approx(media.probe(path).duration, abs=0.01)
    assert np.array_equal(every_frame(copy), every_frame(path))
    assert np.array_equal(media.sample_frames(copy, 7), media.sample_frames(path, 7))


def test_an_avi_with_reordered_frames_is_encoded_anew(tmp_path):
    path, copy = write_clip(tmp_path / "a.avi", codec_options=B_FRAMES), tmp_path / "copy.mp4"
    media.write_playable(path, copy)
    assert pictures(copy)[-1][-8:] != pictures(path)[-1][-8:]
    assert np.abs(np.array(every_frame(copy), int) - every_frame(path)).mean() < 3


def test_a_damaged_stream_is_encoded_anew(tmp_path):
    path, copy = write_clip(tmp_path / "a.mov", seconds=2), tmp_path / "copy.mp4"
    packet = pictures(path)[9]
    path.write_bytes(path.read_bytes().replace(packet, b"\xff" * len(packet)))
    media.write_playable(path, copy)
    assert len(every_frame(copy)) == 20


def test_a_copy_of_a_turned_clip_is_not_turned_twice(tmp_path):
    path = write_clip(tmp_path / "a.mp4", rotation=90, mirrored=True)
    media.write_playable(path, tmp_path / "copy.mp4")
    shown = media.sample_frames(tmp_path / "copy.mp4", 3).astype(int)
    assert np.abs(shown - media.sample_frames(path, 3)).mean() < 6
