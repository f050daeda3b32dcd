from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from curation.core.formats.records import VideoRecord
from curation.core.release import ReleaseFacts, write_release
from devkit.clips import write_clip


def _line(caption, group_id, videos, score=None, **more):
    members = [{"video_id": video, "ter_score": score} for video in videos]
    return {
        "caption": caption,
        "abstractness": score and score / 10,
        "videos": members,
        "group_id": group_id,
        "source": "crowd",
        **more,
    }


@pytest.fixture
def line():
    return _line


@pytest.fixture
def content():
    """An unscored train split, no val, and keys that only the test split has."""
    reference = {"video_id": "r", "source_video_id": "long", "start": 0, "end": 2.5}
    return {
        "splits": {
            "train": [
                _line('"Dogs", 🐕\n<b>run</b>\u2028=1+1', "g1", "ab"),
                _line("a model's words", "g2", ["007", "b"], source="model"),
            ],
            "test": [
                _line("secret one", "g3", "ce", 3, specificity=0.875, theirs={"copy": "secret"}),
                _line("secret two", "g3", "cde", 4, references=[reference], edited=True),
            ],
        },
        "videos": [
            VideoRecord("a", ["a dog", "a dog"], ["imported", "model"], "train"),
            VideoRecord("007", url="https://example.org/007.mp4"),
            VideoRecord("c", ["a cat"], ["crowd"], "test", "long", 2.5, 4.0),
        ],
        "features": [("a", np.ones((2, 3))), ("x/007", np.arange(3))],
        "facts": ReleaseFacts("Pets", features={"name": "words", "kind": "text"}),
    }


@pytest.fixture
def write(tmp_path, content):
    def run(name="release", **changes):
        write_release(tmp_path / name, **(content | changes))
        return tmp_path / name

    return run


@pytest.fixture
def with_clips(tmp_path, content):
    """Changes for `write`: a clip of its own colour for every video but "d", and a licence."""
    colours = {"a": "red", "b": "blue", "007": "green", "c": "white", "e": "yellow", "r": "black"}
    paths = {v: write_clip(tmp_path / f"given/{v}.mp4", colour=c) for v, c in colours.items()}
    return {
        "clips": {video: partial(nullcontext, path) for video, path in paths.items()},
        "facts": replace(content["facts"], video_license="CC BY 4.0", share_videos=True),
    }


@pytest.fixture
def files_of():
    return lambda folder: {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }
