import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation.core.coach import hints
from annotation.core.grading import KnownAnswer, agreement
from annotation.core.likeness import likeness
from annotation.core.signals import Signals, flags, read_signals
from annotation.core.tasks import TASKS
from devkit.rule_breaking_captions import tuning
from groupcap_common.errors import InputError

grade = TASKS["group"].grade
CAPTION = "A person is cutting a vegetable in a kitchen."
CAREFUL = Signals(40, (1, 0.8), keystrokes=50, pasted_characters=0, times_away=0, seconds_away=0)


def test_the_coach_agrees_with_the_instructions_example():
    found = [
        [(hint.code, example.text[hint.start : hint.end][:14]) for hint in hints(example.text)]
        for example in TASKS["group"].instructions.example_captions
    ]
    listing, vague = ("listing", "A woman slices"), ("vague", "A person is do")
    assert found == [[], [], [listing], [("sum", "Three")], [vague]]
    assert TASKS["video"].hints("Three people are cutting vegetables.") == []


def test_the_coach_catches_the_captions_that_it_was_tuned_on():
    missed = [text for rule, text in tuning() if rule not in [hint.code for hint in hints(text)]]
    assert missed == ["two men are playing the drums"]


@pytest.mark.parametrize(
    ("text", "is_a_list"),
    [
        ("A man talks, a cat sleeps and a woman cooks", True),
        ("A man talks, a cat sleeps and a woman cooks.", True),
        ("the man talked; the black cat slept; the woman cooked", True),
        ("a dog barking, a baby crying and a man singing", True),
        ("Men talk, women cook and children play", True),
        ("A man talks and a woman listens", False),
        ("A man talks, smiles and waves", False),
        ("A woman holds a bowl of apples, a bag of nuts and a red dress", False),
        ("A girl shows a necklace, a gold ring, a few beads and some old coins", False),
    ],
)
def test_the_coach_finds_lists_of_clauses_with_no_object(text, is_a_list):
    assert [hint.code for hint in hints(text)] == ["listing"] * is_a_list


@pytest.mark.parametrize(
    ("answer", "passes"),
    [
        ("a dog is eating food", False),
        ("a person is eating food", False),
        ("a dog is cooking food", False),
        ("a man is throwing food", False),
        ("a man is preparing food", True),
        ("a woman fries some food in a pan", True),
        ("someone cooks a meal", True),
    ],
)
def test_a_shared_noun_does_not_pass_another_action_or_actor(answer, passes):
    assert grade(answer, KnownAnswer(("a person is cooking food",))).passed == passes


@given(st.text() | st.text("one, and a man is 3. ", max_size=600))
def test_a_hints_span_lies_in_the_text(text):
    assert all(0 <= hint.start < hint.end <= len(text) for hint in hints(text))


def test_each_signal_raises_its_own_flag():
    def codes(text=CAPTION, signals=CAREFUL, **context):
        return [flag.code for flag in flags(text, signals, **context)]

    assert codes() == codes(own_answers=[CAPTION], other_answers=[CAPTION]) == []
    for code, change in {
        "fast": {"seconds": 3},
        "unplayed": {"played": (1, 0)},
        "pasted": {"pasted_characters": 45, "keystrokes": 2},
        "untyped": {"keystrokes": 0},
        "away": {"times_away": 1, "seconds_away": 45},
    }.items():
        assert codes(signals=replace(CAREFUL, **change)) == [code]
    assert codes(signals=Signals()) == ["unrecorded"]
    assert codes(server_seconds=2) == ["fast"]
    assert flags("", CAREFUL, server_seconds=2)[0].reason == "Answering took 2.0 seconds."
    assert codes(own_answers=[CAPTION.upper()] * 3) == ["repeated"]
    assert codes(f"{CAPTION} Very fast", other_answers=[f"{CAPTION}, very  fast!"]) == ["copied"]
    assert codes(f"Sure! Here is a caption: {CAPTION}") == ["chatbot"]


def test_signals_are_read_from_untrusted_json():
    assert read_signals(json.dumps(asdict(CAREFUL) | {"other": 1}), clips=2) == CAREFUL
    wrong = ["[", "[]", "[" * 9000, " " * 20_000, '{"seconds": NaN}', '{"seconds": 1e999}', None]
    wrong += [{"keystrokes": value} for value in (True, 1.5, -1, "1", 10**400)]
    wrong += [{"played": value} for value in (1, "ab", [1], [1, 2], [1, None])]
    for content in wrong:
        with pytest.raises(InputError):
            read_signals(content, clips=2)


def test_check_groups_and_agreement():
    known = KnownAnswer((CAPTION, "Someone is chopping food."))
    for answer, passes in {
        "a man cuts some vegetables": True,
        "People chop veggies on a board": True,
        "A person is riding a horse.": False,
        "Three people are cutting vegetables.": False,
        None: False,
    }.items():
        assert grade(answer, known).passed == passes, answer
    assert grade(None, KnownAnswer()).passed and not grade(CAPTION, KnownAnswer()).passed
    with pytest.raises(InputError, match="more specific"):
        KnownAnswer(("A person is doing something.",))

    assert agreement(["a man rides a bike", "a girl is riding a bicycle"]) == 1
    assert agreement(["a man rides a bike", "a man rides a horse"]) == 0.5
    assert agreement([None, None, CAPTION]) == pytest.approx(1 / 3)
    assert agreement([CAPTION]) is None


def test_likeness_is_the_mean_cosine_of_pairs():
    assert likeness(np.array([[2, 0], [5, 0], [0, 1]])) == pytest.approx(1 / 3)
