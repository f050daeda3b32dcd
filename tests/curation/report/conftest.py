import pytest

from curation.core.formats.records import VideoRecord
from curation.core.release import ReleaseFacts, open_release, write_release
from curation.core.report import ReportOptions, build_report


def _line(caption, videos, abstractness=None, ter=None, **more):
    members = [{"video_id": video, "ter_score": ter} for video in videos]
    return {"caption": caption, "abstractness": abstractness, "videos": members, **more}


@pytest.fixture
def line():
    return _line


@pytest.fixture
def splits():
    """Each split has a group g1. Only test's captions speak of a quokka."""
    crowd = {"source": "crowd"}
    return {
        "train": [
            _line("A man cuts onions.", "ab", 0.3, 1, group_id="g1", **crowd),
            _line("two men are cutting an onion", "ab", 0.7, 3, group_id="g1", **crowd),
            _line("a dog runs", "cde", 1.0, 10, group_id="g2", **crowd),
        ],
        "val": [_line("a dog runs", "fg", 0.5, 2, group_id="g1", **crowd)],
        "test": [
            _line("a quokka juggles", "hi", 0.9137, 7, group_id="g1", **crowd),
            _line("the quokka is juggling all day long", "hi", 0.9137, 7, group_id="g1", **crowd),
        ],
    }


@pytest.fixture
def release(tmp_path, splits):
    def write(name="release", **changes):
        videos = [
            VideoRecord("a", ["a cook at work"], clip_duration=4.0),
            VideoRecord("b", start=1.0, end=3.5, source_video_id="long"),
        ]
        parts = {"splits": splits, "videos": videos, "facts": ReleaseFacts("Pets")} | changes
        write_release(tmp_path / name, features=None, **parts)
        return open_release(tmp_path / name)

    return write


@pytest.fixture
def report(release):
    return lambda options=None, **changes: build_report(
        release(**changes), ReportOptions(**options or {})
    )
