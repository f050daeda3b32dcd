import json

import pytest

from curation.core.formats.groups import group_stats, merge_references, read_groups, split_of_file
from groupcap_common.errors import InputError

LINE = {
    "caption": " two dogs\u2028run ",
    "abstractness": 0.5,
    "videos": [{"video_id": "a.mp4", "ter_score": 2, "note": 1}, {"video_id": 7}],
    "references": [{"video_id": "r"}],
    "group_id": 3,
    "split": "Validation",
    "mine": {"kept": [True]},
}


def line(videos, caption="x", **more):
    return {"caption": caption, "videos": list(videos), **more}


@pytest.fixture
def lines_of(saved):
    return lambda *rows: read_groups(saved("g.jsonl", "\n".join(map(json.dumps, rows))))


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(LINE, ensure_ascii=False),
        f"\ufeff{json.dumps(LINE)}\r\n\r\n",
        json.dumps(LINE, indent=2),
        json.dumps([LINE], indent=2),
        json.dumps(LINE).replace("video_id", "Video ID").replace("caption", "Caption"),
    ],
)
def test_a_line_is_read_with_nothing_lost(saved, content):
    (found,) = read_groups(saved("g.jsonl", content))
    assert (found.line_number, found.raw, found.caption) == (1, LINE, LINE["caption"])
    assert (found.abstractness, found.group_id, found.split) == (0.5, "3", "val")
    assert [(m.video_id, m.ter_score) for m in found.videos] == [("a", 2), ("7", None)]
    assert (found.videos[0].raw, found.references[0].video_id) == (LINE["videos"][0], "r")


def test_scores_as_pandas_writes_them(lines_of):
    (found,) = lines_of(line([{"video_id": "a", "ter_score": 2.0}], abstractness=float("nan")))
    assert (found.abstractness, repr(found.videos[0].ter_score)) == (None, "2")


def test_captions_are_optional_on_request(saved):
    path = saved("g.jsonl", '{"videos": ["a", "b"]}')
    assert read_groups(path, need_captions=False)[0].caption is None
    with pytest.raises(InputError, match='line 1: There is no "caption"'):
        read_groups(path)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (line(""), 'no "videos"'),
        ({"video_id": "a", "captions": ["x"]}, "each video's own captions"),
        ({"caption": "x", "videos": "a"}, "must be a list"),
        (line([{"name": "a"}]), 'no "video_id"'),
        (line(["#NAME?"]), "spreadsheet"),
        (line([{"video_id": "a", "ter_score": 0.7}]), "counts captions"),
        (line("a", abstractness="high"), "must be a number"),
        (line("a", caption="\u200b "), "blank"),
        (line("a", caption=["x"]), "must be text"),
        (line("a", extra={"k": "\0"}), "NUL"),
        (line("a", group_id=[1]), "group_id"),
        (line("a", split="all"), "not a split"),
        (line("a", abstractness=float("inf")), "Infinity"),
        ([], "Expected a JSON object"),
    ],
)
def test_bad_lines_are_named(lines_of, row, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        lines_of(line("ab"), row)


def test_only_lines_that_share_an_id_are_joined(lines_of):
    lines = lines_of(
        line("ac", "one", group_id="g"),
        line("ac", "alone"),
        line("abcd", "two", group_id="g"),
        line("ac", "alone"),
    )
    groups = merge_references(lines)
    assert [group.captions for group in groups] == [["one", "two"], ["alone"], ["alone"]]
    assert groups[0].video_ids == list("abcd")
    stats = group_stats(lines)
    assert [stats[key] for key in ("groups", "captions", "videos", "unique_videos")] == [3, 4, 8, 4]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (line("cd"), "no video in common"),
        (line("ab", split="test"), "different splits"),
        (line("a", references=["b"]), "a reference of the other"),
    ],
)
def test_different_groups_under_one_id_are_refused(lines_of, other, message):
    lines = lines_of(line("ab", group_id=1, split="val"), other | {"group_id": "1"})
    with pytest.raises(InputError, match=f"Lines 1 and 2 share .*{message}"):
        merge_references(lines)


def test_two_released_captions_may_have_kept_different_videos(lines_of):
    lines = lines_of(*(line(videos, group_id="g", source="crowd") for videos in ("ab", "cd")))
    assert merge_references(lines)[0].video_ids == list("abcd")


def test_the_split_in_a_file_name():
    names = [
        "val.jsonl",
        "My_Validation-2.json",
        "test/groups.jsonl",
        "latest.jsonl",
        "train_val.x",
    ]
    assert [split_of_file(name) for name in names] == ["val", "val", None, None, None]


def test_stats_gives_the_published_sizes_of_abstracts(data, groupcap):
    keys = ("groups", "videos", "unique_videos")
    val = json.loads(groupcap("stats", data / "abstracts/val.jsonl", "--json").stdout)
    assert [val[key] for key in keys] == [830, 2452, 1475]
    table = groupcap("stats", data / "abstracts").stdout
    rows = [row.split("\t") for row in table.splitlines()]
    assert ["Groups", "10,983", "830", "0"] in rows
    assert ["Unique videos", "16,734", "1,475", "0"] in rows


def test_stats_names_a_bad_line(saved, groupcap):
    done = groupcap("stats", saved("g.jsonl", '{"videos": ["a"]}\n{"videos": 1}'), check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "g.jsonl, line 2" in done.stderr
