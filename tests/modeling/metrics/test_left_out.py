"""Groups whose videos are missing are left out, and no prediction can leave one out."""

import json
import random

import numpy as np
import pytest

from curation.core.formats.groups import Group
from curation.core.release import open_release
from groupcap_common.errors import InputError
from modeling.core.metrics import evaluate, find_left_out, paired_test
from modeling.core.metrics.left_out import LeftOut
from modeling.core.metrics.scoring import narrow
from tests.modeling.training import toy

GONE = LeftOut(frozenset({1, 6}), ("features",))
SAID = [f"someone {toy.VERBS[n % 3]} a {toy.THINGS[n % 4]}" for n in range(7)] + ["a red thing"]


@pytest.fixture
def folder(tmp_path):
    return toy.write_release(tmp_path / "release")


def scores_of(command, *arguments):
    return json.loads(command("evaluate", *arguments, "--json").out)


def test_scores_are_those_of_a_file_without_the_groups(folder):
    release = open_release(folder)
    groups, own = release.groups("test"), release.video_captions()
    kept = [0, 2, 3, 4, 5, 7]
    expected = evaluate([SAID[n] for n in kept], [groups[n] for n in kept], video_captions=own)
    whole = evaluate(SAID, groups, video_captions=own)
    direct = evaluate(SAID, groups, video_captions=own, left_out=GONE)
    afterwards = narrow(whole, GONE, SAID, [group.captions for group in groups])
    for found in (direct, afterwards):
        assert found.scores == pytest.approx(expected.scores) != whole.scores
        assert found.intervals["cider"] == pytest.approx(expected.intervals["cider"])
        assert [n for n, value in enumerate(found.per_group["cider"]) if value is not None] == kept
        assert found.coverage["groups"] == 6 and "|scored:6/8," in found.signature
    assert direct.signature == afterwards.signature and "scored" not in whole.signature
    assert paired_test(direct, afterwards)["cider"].difference == pytest.approx(0)
    with pytest.raises(InputError, match="the same groups"):
        paired_test(direct, whole)


@pytest.mark.parametrize(
    ("having", "places", "inputs"),
    [
        ({"features": "abcdef"}, set(), ()),
        ({"features": "bdef"}, {1}, ("features",)),  # the first group still has a video
        ({"features": "abdef", "captions": "abcde"}, {1, 4}, ("captions", "features")),
        ({"features": "abcdef", "captions": "a"}, set(), ()),
        ({"features": "", "captions": "abcde"}, {4}, ("captions",)),
    ],
)
def test_which_groups_are_left_out(having, places, inputs):
    groups = [Group(None, list(own), ["a"], [], []) for own in ("ab", "c", "d", "e", "f")]
    assert find_left_out(groups, having) == LeftOut(frozenset(places), inputs)


def test_evaluate_leaves_out_what_the_inputs_or_the_release_lack(command, folder, tmp_path):
    said, alone = tmp_path / "said.txt", tmp_path / "groups.jsonl"
    said.write_text("\n".join(["", "", *SAID[2:]]))
    alone.write_bytes((folder / "test.jsonl").read_bytes())
    toy.lose_videos(folder, "test1-", "test6-", "test2-0")
    (clips := tmp_path / "clips").mkdir()
    for video in toy.read_lines(folder / "video_captions.jsonl"):
        (clips / f"{video['video_id']}.mp4").write_bytes(b"clip")

    of_release = scores_of(command, said, "--references", folder / "test.jsonl")
    assert of_release["coverage"]["groups_left_out"] == [1, 6]
    assert of_release["coverage"]["empty_predictions"] == 1  # The first group has its videos.
    for flag, path in [
        ("--captions", folder / "video_captions.jsonl"),
        ("--features", folder / "features.npz"),
        ("--videos", clips),
    ]:
        assert (
            scores_of(command, said, "--references", alone, flag, path)["cider"]
            == of_release["cider"]
        )
    everything = scores_of(command, said, "--references", folder / "test.jsonl", "--all-groups")
    assert everything == scores_of(command, said, "--references", alone)
    assert everything["coverage"]["groups"] == 8
    done = command("evaluate", said, "--references", folder / "test.jsonl", "--against", said)
    assert "Scored on 6 of 8 groups" in done.out and "--all-groups" in done.err


def test_blank_answers_do_not_choose_the_groups_of_cocoa():
    things = ["dog", "animal", "organism", "entity", "poodle", "mammal", "car", "idea"] * 3
    groups = [Group(None, [str(n)], [], [f"a {thing}"], []) for n, thing in enumerate(things)]
    own = {str(n): ["a dog"] for n in range(len(things))}
    honest = [group.captions[0] for group in groups[:12]]
    honest += [f"a {thing}" for thing in random.Random(0).sample(things, 12)]
    picky = evaluate([*honest[:3], *[""] * 21], groups, video_captions=own)
    ours, theirs = (
        np.array(picky.per_group[name], float)
        for name in ("abstractness", "reference_abstractness")
    )
    filled = np.where(np.isnan(ours), np.nanmean(ours), ours)
    assert picky.scores["cocoa"] == pytest.approx(np.corrcoef(filled, theirs)[0, 1])
    assert picky.scores["cocoa"] < evaluate(honest, groups, video_captions=own).scores["cocoa"]
    assert "|cocoa:blanks-at-mean" in picky.signature


def test_a_fifth_of_the_real_videos_gone(command, data, tmp_path):
    references = data / "abstracts/val.jsonl"
    lines = toy.read_lines(references)
    videos = sorted({video["video_id"] for line in lines for video in line["videos"]})
    gone = set(random.Random(0).sample(videos, len(videos) // 5))
    own = [v for v in toy.read_lines(data / "vatex/validation.jsonl") if v["video_id"] not in gone]
    toy.write_lines(left := tmp_path / "left.jsonl", own)
    said = tmp_path / "said.txt"
    said.write_text(command("caption", references, "--captions", left, "--model", "copy").out)
    found = scores_of(command, said, "--references", references, "--captions", left, "--quick")
    assert (found["coverage"]["groups"], found["coverage"]["empty_predictions"]) == (811, 0)
    assert "|scored:811/830," in found["signature"]
