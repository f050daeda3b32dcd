from dataclasses import replace

import pytest

from groupcap_common.errors import InputError
from modeling.core.consensus import VARIANTS, ConsensusCaptioner, ConsensusSettings
from modeling.core.consensus.descriptions import gist
from modeling.core.consensus.phrases import actions_in
from tests.modeling.consensus.examples import BANK, VIDEO_CAPTIONS, BagOfWords, group

both_methods = pytest.mark.parametrize("method", VARIANTS)


def caption(groups, captions=VIDEO_CAPTIONS, bank=BANK, method="weighted", **settings):
    chosen = replace(VARIANTS[method], **settings)
    return ConsensusCaptioner(bank, chosen, encoder=BagOfWords()).caption(groups, captions)


@both_methods
def test_each_group_gets_its_own_answer_in_its_place(method):
    groups = [
        group("onion1", "onion2", captions=["a dog is running in the snow"]),
        group("unknown", "blank"),
        group("guitar1", "unknown", "guitar2"),
        group("onion1", "onion2"),
    ]
    written = caption(groups, method=method)
    assert "slicing" in written[0] and "guitar" in written[2]
    assert (written[1], written[3]) == ("", written[0])
    assert written == [caption([each], method=method)[0] for each in groups]


def test_overlapping_groups_decide_where_a_groups_own_captions_say_nothing():
    captions = {**VIDEO_CAPTIONS, "vague2": ["a person is doing something"]}
    asked = group("vague2")
    for videos, word in ((("guitar1", "guitar2"), "guitar"), (("onion1", "onion2"), "slicing")):
        groups = [asked, group("vague2", *videos)]
        assert word in caption(groups, captions)[0]
        assert caption(groups, captions, linked_videos=0)[:1] == caption([asked], captions)


def test_overlapping_groups_do_not_overrule_what_a_groups_videos_agree_on():
    groups = [group("guitar1", "guitar2"), group("guitar1", "onion1", "onion2")]
    groups.append(group("guitar2", "onion1", "onion2"))
    assert "guitar" in caption(groups)[0]


@both_methods
def test_only_the_first_videos_and_captions_are_read(method):
    captions = {**VIDEO_CAPTIONS, "mixed": ["...", "a dog is running in the snow"]}
    captions["mixed"] += VIDEO_CAPTIONS["onion1"] * 3
    groups = [group("blank", "mixed", "onion1", "onion2")]
    assert "slicing" in caption(groups, captions, method=method)[0]
    assert "snow" in caption(groups, captions, method=method, max_videos=1, max_captions=1)[0]


def test_vague_and_wrong_captions_are_outvoted():
    [vague] = caption([group("vague", "dog1")])
    [wrong] = caption([group("dog1", "onion1", "onion2")])
    assert "snow" in vague and "onion" in wrong


@pytest.mark.parametrize("bank", [BANK, []])
def test_what_the_bank_lacks_is_built_from_the_videos_captions(bank):
    captions = {
        "a": ["A boy folds a paper crane."],
        "b": ["A woman is folding a paper crane at home"],
    }
    assert caption([group("a", "b")], captions, bank) == ["a person is folding a paper crane"]


def test_answers_follow_the_banks_spelling():
    bank = [replace(each, captions=[each.captions[0].capitalize() + "."]) for each in BANK]
    captions = {**VIDEO_CAPTIONS, "a": ["a boy folds a crane"], "b": ["a girl folds a crane"]}
    written = caption([group("guitar1", "guitar2"), group("a", "b")], captions, bank)
    assert written == ["A person is playing a guitar.", "A person is folding a crane."]


@pytest.mark.parametrize("bank", [BANK, BANK[:1], []])
@pytest.mark.parametrize(
    "text", ["a", "<unk>", "猫が寝ている", "a man " * 5000, "one\ntwo\u2028\0 3"]
)
def test_any_caption_with_a_word_gets_a_line(text, bank):
    [written] = caption([group("a")], {"a": [text]}, bank)
    assert len(written.splitlines()) == 1 and len(written) < 300


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("The video shows a man in a blue shirt chopping wood.", "a man chopping wood"),
        ("A video of a dog running, with trees in the background.", "a dog running"),
        ("A girl skates, showcasing her skill and", "a girl skates"),
        ("a man is a man is a man is cutting a <unk> cake", "a man is cutting a cake"),
        ("a person is taking a picture of a bird", "a person is taking a picture of a bird"),
    ],
)
def test_a_description_is_cut_to_its_gist(description, expected):
    assert gist(description) == expected


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("a man pours tea", ["a man is pouring tea"]),
        ("two boys run and jump", ["boys are running", "boys are jumping"]),
        ("a red car", []),
    ],
)
def test_clauses_become_progressive_sentences(description, expected):
    assert [action.sentence() for action in actions_in(description)] == expected


@pytest.mark.parametrize("wrong", [{"method": "best"}, {"neighbours": 0}, {"max_captions": 0}])
def test_wrong_settings_are_refused(wrong):
    with pytest.raises(InputError):
        ConsensusSettings(**wrong)


def test_the_plain_method_needs_a_bank():
    with pytest.raises(InputError, match="--train"):
        caption([group("dog1")], bank=[group("x", captions=["..."])], method="plain")
