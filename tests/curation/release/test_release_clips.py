import io
import os
import shutil
import subprocess
import sys
import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from curation.core.chat.clip_files import clips_in_folder
from curation.core.formats.missing import youtube_address
from curation.core.formats.records import VideoRecord
from curation.core.media import probe, sample_frames
from curation.core.release import (
    diff_releases,
    open_release,
    unzip_release,
    verify_release,
    zip_release,
)
from curation.core.release.clip_names import clip_names
from curation.core.release.clip_paths import clip_paths
from curation.core.release.youtube import DOWNLOAD_COMMAND
from devkit.clips import write_frames
from groupcap_common.errors import InputError
from tests.commands.conftest import serve_folder  # noqa: F401

ODD_IDS = [
    *("../up", "a/b", "a%2Fb", "c:\\d", ".git", "CON", "nul.x", "-rf", "end.", "a*[b]?", "$HOME"),
    *("Cat", "cat", "\u00e9", "e\u0301", "\u732b" * 255, "\u732b" * 254, "x\u202ey", "🐕 a,b"),
]


def test_any_id_gets_a_name_of_its_own_that_every_system_takes():
    names = clip_names(ODD_IDS)
    assert len({unicodedata.normalize("NFD", n).casefold() for n in names.values()}) == len(ODD_IDS)
    for folder, _, name in (name.partition("/") for name in names.values()):
        assert folder == "videos" and len(name.encode()) < 256 and name.isprintable()
        assert not set(name) & set('/\\:*?"<>|[]$') and not name.startswith((".", "CON", "nul"))
    assert clip_names(["-3hKq_9zLm4_000030", "猫 1"]) == {
        "-3hKq_9zLm4_000030": "videos/-3hKq_9zLm4_000030.mp4",
        "猫 1": "videos/猫 1.mp4",
    }


def test_odd_ids_come_through_a_zip(write, with_clips, tmp_path):
    folder = write(**with_clips | {"clips": dict.fromkeys(ODD_IDS, with_clips["clips"]["a"])})
    zip_release(folder, packed := io.BytesIO())
    release = open_release(unzip_release(packed, tmp_path / "unpacked"))
    assert sorted(release.clips()) == sorted(ODD_IDS)
    for given in (release.path, release.path / "videos"):
        assert clip_paths(given) == release.clips()
        assert clips_in_folder(given).keys() == set(ODD_IDS)


def test_clips_are_checked_compared_and_the_same_each_time(write, with_clips, files_of):
    folder = write(**with_clips)
    assert files_of(folder) == files_of(write("again", **with_clips))
    release = open_release(folder)
    assert release.clip("a") == folder / "videos/a.mp4" and release.clip("d") is None
    with_clips["clips"]["a"] = with_clips["clips"]["b"]
    assert diff_releases(release, open_release(write("other", **with_clips))).files == ["videos/"]

    release.clip("a").write_bytes(release.clip("a").read_bytes()[::-1])
    release.clip("b").unlink()
    assert verify_release(folder) == [
        "videos/a.mp4 has changed: its SHA-256 differs.",
        "videos/b.mp4 is missing.",
    ]
    with pytest.raises(InputError, match=r"lost its videos/b\.mp4"):
        release.clip("b")


def test_nothing_is_written_without_a_licence_or_with_a_bad_clip(write, with_clips, tmp_path):
    with pytest.raises(InputError, match="licence"):
        write(**with_clips | {"facts": replace(with_clips["facts"], share_videos=False)})
    (tmp_path / "given/c.mp4").write_text("no video")
    with pytest.raises(InputError, match="clip of c cannot be released"):
        write(**with_clips)
    assert [path.name for path in tmp_path.iterdir()] == ["given"]


def test_a_manifest_cannot_point_at_a_file_outside(write, with_clips):
    manifest = write(**with_clips) / "manifest.json"
    manifest.write_text(manifest.read_text().replace("videos/a.mp4", "../given/a.mp4"))
    with pytest.raises(InputError, match="outside the release"):
        open_release(manifest.parent).clip("a")


def test_the_dataset_takes_frames_from_the_releases_own_clips(write, with_clips):
    from modeling.core.data.dataset import GroupDataset

    red, blue = GroupDataset(write(**with_clips), "train", "frames", frames=2, size=16)[0]["frames"]
    assert [int(frames.float().mean(dim=(0, 2, 3)).argmax()) for frames in (red, blue)] == [0, 2]


def test_only_a_youtube_id_is_kept_of_an_address():
    plain = "https://www.youtube.com/watch?v=-3hKq_9zLm4"
    assert youtube_address("https://youtu.be/-3hKq_9zLm4?si=key") == plain
    assert youtube_address("http://m.youtube.com/watch?key=1&v=-3hKq_9zLm4&t=2") == plain
    assert youtube_address("https://youtube.com.example.org/watch?v=-3hKq_9zLm4") is None


def test_the_download_command_fetches_each_clip_cut(write, tmp_path, serve_folder, ffmpeg):  # noqa: F811
    source = "-3hKq_9zLm4"
    seconds = [np.full((48, 64, 3), 40 * (n // 10), np.uint8) for n in range(60)]
    write_frames(
        tmp_path / f"site/{source}.mp4", seconds, container_options={"movflags": "faststart"}
    )
    videos = [
        VideoRecord(f"{source}_000002_000004", source_video_id=source, start=2, end=4),
        VideoRecord("a/b, $HOME 5%", url=f"https://youtu.be/{source}"),
        VideoRecord("ours"),
    ]
    listed = (write(videos=videos) / "youtube.csv").read_text()
    assert listed.count(f"https://www.youtube.com/watch?v={source},") == 2 and "ours" not in listed

    here = tmp_path / "path/to/release"
    here.mkdir(parents=True)
    address = f"{serve_folder(tmp_path / 'site')}/{source}.mp4"
    (here / "youtube.csv").write_text(
        listed.replace(f"https://www.youtube.com/watch?v={source}", address)
    )
    programs = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {"PATH": programs, "HOME": str(tmp_path)}
    bash = [shutil.which("bash"), "-e", "-c", DOWNLOAD_COMMAND]
    subprocess.run(bash, cwd=tmp_path, env=environment, check=True, timeout=120)

    cut, whole = (clip_paths(tmp_path / "clips")[video.video_id] for video in videos[:2])
    assert [probe(path).duration for path in (cut, whole)] == pytest.approx([2, 6], abs=0.11)
    assert sample_frames(cut, 2).mean(axis=(1, 2, 3)) == pytest.approx([80, 120], abs=4)
