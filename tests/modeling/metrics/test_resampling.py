import itertools
import random
from statistics import fmean

import numpy as np
import pytest

from curation.core.errors import InputError
from modeling.core.metrics import evaluate, paired_test
from tests.modeling.metrics.examples import PREDICTIONS, REFERENCES, VIDEO_CAPTIONS, make_groups


def sentences(count, seed):
    chance = random.Random(seed)
    return [" ".join(chance.choices("abcdefgh", k=6)) for _ in range(count)]


def width(result):
    low, high = result.intervals["rouge_l"]
    return high - low


def test_the_interval_of_a_mean_is_the_textbook_one():
    result = evaluate(
        sentences(300, 1), make_groups([[t] for t in sentences(300, 2)]), samples=4000
    )
    values = result.per_group["rouge_l"]
    margin = 1.96 * np.std(values) / np.sqrt(300)
    expected = fmean(values) - margin, fmean(values) + margin
    assert result.intervals["rouge_l"] == pytest.approx(expected, abs=margin / 10)


def test_groups_that_share_videos_are_drawn_together():
    predictions, references = sentences(40, 1), [[text] for text in sentences(40, 2)]
    once = evaluate(predictions, make_groups(references))
    shared = evaluate(
        predictions * 9, make_groups(references * 9, [[f"{n}"] for n in range(40)] * 9)
    )
    apart = evaluate(predictions * 9, make_groups(references * 9))
    assert width(shared) == pytest.approx(width(once))
    assert width(apart) == pytest.approx(width(once) / 3, rel=0.2)


def test_the_p_value_is_that_of_trying_every_swap():
    groups = make_groups([[t] for t in sentences(16, 3)], [[f"{n // 2}"] for n in range(16)])
    a, b = (evaluate(sentences(16, seed), groups, samples=0) for seed in (4, 6))
    gaps = np.subtract(a.per_group["rouge_l"], b.per_group["rouge_l"]).reshape(8, 2).sum(axis=1)
    swaps = np.array(list(itertools.product([1, -1], repeat=8)))
    exact = np.mean(abs(swaps @ gaps) >= abs(gaps.sum()) - 1e-9)
    assert 0.02 < exact < 0.98
    assert paired_test(a, b, samples=20_000)["rouge_l"].p_value == pytest.approx(exact, abs=0.015)


def test_a_better_system_is_found_and_an_equal_one_is_not():
    references = sentences(60, 1)
    groups = make_groups([[text] for text in references])
    good, poor = (
        evaluate(p, groups) for p in (references[:30] + sentences(30, 2), sentences(60, 3))
    )
    for metric, found in paired_test(good, poor).items():
        assert found.difference == pytest.approx(good.scores[metric] - poor.scores[metric])
        assert found.interval[0] < found.difference < found.interval[1]
        assert found.p_value < 0.01
    assert paired_test(good, poor, indices=range(30, 60))["rouge_l"].p_value > 0.01
    same = paired_test(good, good)["bleu4"]
    assert (same.difference, same.interval, same.p_value) == (0, (0, 0), 1)


def test_only_like_is_compared_with_like():
    def scored(references=REFERENCES, **options):
        return evaluate(
            PREDICTIONS, make_groups(references), video_captions=VIDEO_CAPTIONS, **options
        )

    assert "cocoa" in paired_test(scored(), scored(seed=1))
    assert "cocoa" not in paired_test(scored(), scored(convention="any-pos"))
    with pytest.raises(InputError, match="same groups and references"):
        paired_test(scored(), scored(REFERENCES[::-1]))


def test_one_set_allows_no_test():
    groups = make_groups(REFERENCES, [["shared"]] * 6)
    found = paired_test(evaluate(PREDICTIONS, groups), evaluate(PREDICTIONS[::-1], groups))["cider"]
    assert found.difference > 0
    assert found.interval is found.p_value is None
