"""A release's lines pass through memory a few at a time."""

import tracemalloc

from curation.core.formats.records import VideoRecord
from curation.core.release import diff_releases, open_release
from groupcap_common import spool


def peak_bytes(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_the_size_of_a_block_changes_no_byte(write, files_of, monkeypatch):
    expected = files_of(write("whole")), files_of(write("withheld", withhold_test=True))
    monkeypatch.setattr(spool, "ITEMS_PER_BLOCK", 1)
    assert (files_of(write("one")), files_of(write("two", withhold_test=True))) == expected


def test_a_groups_lines_need_not_follow_each_other(write, line):
    lines = [line("x", "g1", "ab"), line("y", "g2", "cd"), line("z", "g1", "abe")]
    release = open_release(write(splits={"val": lines, "test": lines}, withhold_test=True))
    sizes = {"groups": 2, "captions": 3, "videos": 5, "unique_videos": 5}
    assert release.manifest["sizes"]["val"] == sizes
    assert [group.video_ids for group in release.groups("test")] == [["a", "b", "e"], ["c", "d"]]


def test_writing_and_comparing_hold_a_fraction_of_the_lines(write, line, monkeypatch):
    monkeypatch.setattr(spool, "ITEMS_PER_BLOCK", 5)
    count, size = 300, 30_000

    def release(name, caption):
        texts = [caption, *["x"] * (count - 1)]
        lines = (
            line(text, f"g{n}", "ab", note=str(n).ljust(size, "n")) for n, text in enumerate(texts)
        )
        videos = (VideoRecord(f"v{n}", [f"{n}{k}" * 200 for k in range(30)]) for n in range(count))
        return open_release(write(name, splits={"train": lines}, videos=videos, features=None))

    old = release("old", "x")
    new, writing = peak_bytes(lambda: release("new", "y"))
    diff, comparing = peak_bytes(lambda: diff_releases(old, new).splits["train"])
    assert (len(diff.changed), diff.unchanged) == (1, count - 1)
    assert max(writing, comparing) < count * size / 4
