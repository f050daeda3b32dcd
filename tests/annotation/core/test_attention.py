"""Decoys, the judgement of a worker's attention, and the estimate of a study's cost."""

import random

import numpy as np
import pytest

from annotation.core.attention import ClipAnswer, attention
from annotation.core.decoys import DecoyPool
from annotation.core.estimates import estimate_study
from annotation.core.providers.mturk import mturk_cost
from devkit.simulated_screens import simulated_screens


@pytest.mark.parametrize("answer", ["yes", "no", "unsure"])
def test_one_answer_to_everything_is_doubted_and_then_certain(answer):
    done = simulated_screens(lambda truth: answer, 16, random.Random(0))
    assert not attention(done[:2]).doubt
    assert attention(done[:10]).doubt and not attention(done[:15]).is_certain
    assert attention(done).is_certain


def test_honest_workers_who_slip_and_meet_decoys_that_fit_are_not_stopped():
    rng = random.Random(0)
    doubted = certain = 0
    for _ in range(300):
        done = simulated_screens(
            lambda truth: "yes" if truth != (rng.random() < 0.1) else "no", 30, rng
        )
        found = [attention(done[:count]) for count in range(1, 31)]
        doubted += any(one.doubt for one in found)
        certain += any(one.is_certain for one in found)
    assert doubted <= 3 and certain == 0


def test_saying_no_to_a_bad_run_is_not_held_against_one_who_passes_the_checks():
    check = [ClipAnswer(True, "yes"), ClipAnswer(False, "no")]
    bad_run = [[ClipAnswer(None, "no"), ClipAnswer(False, "no")]] * 2000
    assert not attention([*bad_run, check]).doubt


def test_decoys_share_no_telling_word_and_do_not_look_alike():
    captions = {
        1: ["a man is cutting bread"], 2: ["a man dices an onion"], 3: ["a man rides a horse"],
        4: ["a dog swims"], 5: ["a bird sings"], 6: ["waves break"], 7: [], 8: ["a car stops"],
    }  # fmt: skip
    own = {9: ["someone dices an onion"]}
    assert DecoyPool(captions).candidates("A man cuts a vegetable.", own) == [4, 5, 6, 8]
    vectors = {video: np.array([0.0, 1.0]) for video in captions} | {
        video: np.array([1.0, 0.0]) for video in (4, 9)
    }
    assert DecoyPool(captions, vectors).candidates("A man cuts a vegetable.", own) == [5, 6, 7, 8]
    assert DecoyPool(captions).candidates("A person is doing something.", own) == []
    chinese = {1: ["一只狗在游泳"], 2: ["有人切面包"], 3: ["海浪拍岸"]}
    assert DecoyPool(chinese).candidates("切菜", {}) == [1, 3]
    assert DecoyPool({}).candidates("A dog swims.", {}) == []
    assert DecoyPool({1: [], 2: []}).candidates("A dog swims.", {2: []}) == [1]


def test_the_estimate_pays_the_hourly_target_and_the_platforms_fee():
    estimate = estimate_study([1] * 210, 3)
    # 630 answers and 90 checks, 30 to a batch: 2 minutes to start, and 16 seconds for each.
    assert (estimate.answers, estimate.batches, estimate.minutes) == (720, 24, 240)
    assert estimate.costs["link"].total_cents == 24 * 167
    assert estimate.costs["mturk"].total_cents == 24 * mturk_cost(167, 1).total_cents
    assert estimate_study([2], 5).batches == 5
    assert str(estimate_study([], 3)) == "No work is needed."


def test_the_estimate_counts_checks_apart_from_the_captions():
    assert "for 10 screens, each a caption with its clips, and up to 1 check." in str(
        estimate_study([1] * 10, 1)
    )
    assert "for 2 screens, each a caption with its clips. At" in str(estimate_study([1, 1], 1))
