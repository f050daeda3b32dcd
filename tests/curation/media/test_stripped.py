import json
import subprocess

import av
import numpy as np
import pytest

from curation.core.media import probe, suits_pages
from curation.core.media.stripped import write_stripped
from devkit.clips import CAMERA_SECRETS, write_camera_clip, write_clip


def ffprobe(path):
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_format", "-show_streams", path]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def decoded(path, kind):
    with av.open(path) as container:
        return [(frame.time, frame.to_ndarray()) for frame in container.decode(**{kind: 0})]


def test_no_trace_of_the_camera_is_left_and_no_picture_changes(tmp_path, ffmpeg):
    given, copy = write_camera_clip(tmp_path / "given.mp4"), tmp_path / "copy.mp4"
    assert all(secret in given.read_bytes() for secret in CAMERA_SECRETS)
    kinds = [stream["codec_type"] for stream in ffprobe(given)["streams"]]
    assert kinds == ["video", "audio", "subtitle", "data"]
    # Pages play such a file as it came, so nothing has cleaned it before.
    assert suits_pages(given)

    write_stripped(given, copy)
    assert not [s for s in (*CAMERA_SECRETS, b"x264", b"Lavf") if s in copy.read_bytes()]
    found = ffprobe(copy)
    assert [stream["codec_name"] for stream in found["streams"]] == ["h264", "aac"]
    assert found["format"]["tags"].keys() == {"major_brand", "minor_version", "compatible_brands"}
    assert not any("creation_time" in stream["tags"] for stream in found["streams"])
    assert suits_pages(copy)
    for kind in ("video", "audio"):
        np.testing.assert_equal(decoded(copy, kind), decoded(given, kind))

    write_stripped(copy, tmp_path / "again.mp4")
    assert (tmp_path / "again.mp4").read_bytes() == copy.read_bytes()


def test_frames_that_were_trimmed_away_do_not_come_along(tmp_path, ffmpeg):
    whole, trimmed = write_clip(tmp_path / "whole.mp4", seconds=3), tmp_path / "trimmed.mp4"
    subprocess.run(["ffmpeg", "-v", "error", "-ss", "2", "-i", whole, "-c", "copy", trimmed])
    assert ffprobe(trimmed)["streams"][0]["nb_frames"] == "30"
    write_stripped(trimmed, tmp_path / "copy.mp4")
    assert ffprobe(tmp_path / "copy.mp4")["streams"][0]["nb_frames"] == "10"


@pytest.mark.parametrize(("name", "codec"), [("a.avi", "mpeg4"), ("a.ts", "libx264")])
def test_another_kind_of_file_becomes_playable(tmp_path, name, codec):
    write_stripped(write_clip(tmp_path / name, codec=codec), tmp_path / "copy.mp4")
    info = probe(tmp_path / "copy.mp4")
    assert info.browser_playable and info.duration == pytest.approx(1, abs=0.11)
