import json
import random
from statistics import fmean

import numpy as np
import pytest

from curation.core.formats.groups import Group
from devkit.interval_simulation import Scenario, simulate
from groupcap_common.errors import InputError
from modeling.core.metrics import Evaluation, evaluate, paired_test
from modeling.core.metrics.columns import metric_columns
from modeling.core.metrics.intervals import Overlap, estimate_scores
from modeling.core.metrics.registry import METRICS
from tests.modeling.metrics.examples import PREDICTIONS, REFERENCES, VIDEO_CAPTIONS, make_groups


def sentences(count, seed):
    chance = random.Random(seed)
    return [" ".join(chance.choices("abcdefgh", k=6)) for _ in range(count)]


def chain(count):
    return [[f"{n}", f"{n + 1}"] for n in range(count)]


def built(count):
    """Each video with its five nearest."""
    points = np.random.default_rng(0).normal(size=(count, 16))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    return distances.argsort(axis=1)[:, :6].astype(str).tolist()


def mined(count):
    """Three targets and five references, from a pool that the groups share."""
    chance = random.Random(0)
    return [[f"{n}" for n in chance.sample(range(3 * count), 8)] for _ in range(count)]


def filtered(count):
    """Few videos a group, and few groups a video, as in AbstrActs."""
    chance = random.Random(0)
    return [group[: chance.randint(2, 4)] for group in chance.sample(built(3 * count), count)]


def width(result):
    low, high = result.intervals["rouge_l"]
    return high - low


def test_the_interval_of_a_mean_is_the_textbook_one():
    result = evaluate(sentences(300, 1), make_groups([[t] for t in sentences(300, 2)]))
    values = result.per_group["rouge_l"]
    margin = 1.96 * np.std(values) / np.sqrt(300)
    expected = fmean(values) - margin, fmean(values) + margin
    assert result.intervals["rouge_l"] == pytest.approx(expected, abs=margin / 10)


def test_a_repeated_group_adds_no_precision():
    predictions, references = sentences(40, 1), [[text] for text in sentences(40, 2)]
    once = evaluate(predictions, make_groups(references))
    shared = evaluate(
        predictions * 9, make_groups(references * 9, [[f"{n}"] for n in range(40)] * 9)
    )
    apart = evaluate(predictions * 9, make_groups(references * 9))
    assert width(shared) == pytest.approx(width(once), rel=0.01)
    assert width(apart) == pytest.approx(width(once) / 3, rel=0.2)


@pytest.mark.parametrize(("groups", "students_t"), [(4, 3.182), (11, 2.228), (101, 1.984)])
def test_with_no_overlap_the_test_is_students(groups, students_t):
    overlap = Overlap([[n] for n in range(groups)], samples=20_000)
    assert overlap.critical_value == pytest.approx(students_t, rel=0.01)
    assert overlap.p_value(students_t) == pytest.approx(0.05, abs=0.002)


def test_the_variance_sums_over_pairs_that_share_a_video():
    videos = mined(60)
    shares = np.array([[bool(set(a) & set(b)) for b in videos] for a in videos])
    values = np.array([sum(np.sin(int(video)) for video in group) for group in videos])
    centred = values - values.mean()
    expected = np.sqrt(centred @ shares @ centred / (1 - shares.mean()))
    assert Overlap(videos).standard_errors(values[:, None]) == pytest.approx([expected])


@pytest.mark.parametrize("layout", [built, mined, filtered])
def test_intervals_cover_and_the_test_holds_its_level(layout):
    pool = evaluate(sentences(500, 1), make_groups([[t] for t in sentences(500, 2)]), samples=0)
    columns = metric_columns(pool.per_group, pool.counts)
    for name in ("bleu2", "cider"):
        rates = simulate(layout(300), columns[name], Scenario(0.5), trials=1000, seed=0)
        assert 0.92 <= rates.coverage <= 0.98 and rates.no_interval == 0
        assert 0.02 <= rates.false_positives <= 0.08
        assert rates.naive_coverage < 0.92


def test_groups_that_chain_into_one_set_get_intervals_and_a_test():
    references = sentences(60, 1)
    groups = make_groups([[text] for text in references], chain(60))
    good = evaluate(references[:30] + sentences(30, 2), groups)
    for name, (low, high) in ((n, pair) for n, pair in good.intervals.items() if "cocoa" not in n):
        assert low < good.scores[name] < high
    assert paired_test(good, evaluate(sentences(60, 3), groups))["cider"].p_value < 0.01


def test_a_shared_reference_video_counts_as_overlap():
    groups = [Group(None, [f"{n}"], ["shared"], texts, []) for n, texts in enumerate(REFERENCES)]
    assert evaluate(PREDICTIONS, groups).intervals["cider"] is None


def test_groups_that_a_score_leaves_out_add_no_precision():
    values = [0.1, 0.5, 0.7]
    few = estimate_scores(metric_columns({"ter": values}, {}), [[n] for n in range(3)])
    many = estimate_scores(
        metric_columns({"ter": values + [None] * 97}, {}), [[n] for n in range(100)]
    )
    assert many["ter"].interval == pytest.approx(few["ter"].interval)
    assert 0 < few["ter"].interval[0] < few["ter"].interval[1] < 1


@pytest.mark.parametrize("count", [2, 3, 4])
def test_on_very_few_groups_an_interval_is_of_use_or_withheld(count):
    chance, groups, given = random.Random(0), make_groups(REFERENCES), set()
    for _ in range(25):
        places = chance.sample(range(6), count)
        said = [chance.choice([PREDICTIONS[n], REFERENCES[n][0], ""]) for n in places]
        some = [groups[n] for n in places]
        result = evaluate(said, some, video_captions=VIDEO_CAPTIONS, samples=200)
        for name, interval in result.intervals.items():
            if interval:
                (low, high), (bottom, top) = interval, METRICS[name].bounds
                assert bottom <= low < result.scores[name] < high <= min(top, 1000), name
                given.add(name)
    assert {"wer", "cider"} <= given


def test_bleu_without_a_match_has_no_interval_and_no_test():
    groups = make_groups(REFERENCES)
    ours, theirs = evaluate(PREDICTIONS, groups), evaluate(["a person"] * 6, groups)
    assert theirs.intervals["bleu2"] and theirs.intervals["bleu3"] is None
    found = paired_test(ours, theirs)
    assert found["bleu2"].p_value and found["bleu3"].p_value is None


def test_an_evaluation_of_format_1_opens_and_is_compared_by_its_sets():
    groups = make_groups(REFERENCES, [[f"{n // 2}"] for n in range(6)])
    ours, theirs = evaluate(PREDICTIONS, groups), evaluate(PREDICTIONS[::-1], groups)
    stored = json.loads(json.dumps(ours.to_json())) | {"format_version": 1}
    del stored["videos"], stored["ceilings"]
    stored["per_group"]["set"] = [0, 0, 1, 1, 2, 2]
    assert paired_test(Evaluation.from_json(stored), theirs) == paired_test(ours, theirs)


def test_short_references_cap_metrics_at_the_score_of_perfect_predictions():
    phrases = ["chop onion", "add olive oil", "peel potato", "boil water"]
    groups = make_groups([[phrase] for phrase in phrases])
    perfect, ceilings = evaluate(phrases, groups).scores, evaluate(["stir"] * 4, groups).ceilings
    assert ceilings == {name: perfect[name] for name in ("bleu4", "cider", "meteor_nltk")}
    assert ceilings["bleu4"] == pytest.approx(3.16, abs=0.01)
    assert evaluate(PREDICTIONS, make_groups(REFERENCES)).ceilings == {}


def test_a_better_system_is_found_and_an_equal_one_is_not():
    references = sentences(60, 1)
    groups = make_groups([[text] for text in references])
    good, poor = (
        evaluate(references[:right] + sentences(60 - right, right), groups) for right in (40, 5)
    )
    for metric, found in paired_test(good, poor).items():
        assert found.difference == pytest.approx(good.scores[metric] - poor.scores[metric])
        assert found.interval[0] < found.difference < found.interval[1]
        assert found.p_value < 0.01
    assert paired_test(good, poor, indices=range(40, 60))["rouge_l"].p_value > 0.01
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


def test_one_video_in_every_group_allows_no_test():
    groups = make_groups(REFERENCES, [["shared"]] * 6)
    found = paired_test(evaluate(PREDICTIONS, groups), evaluate(PREDICTIONS[::-1], groups))["cider"]
    assert found.difference > 0
    assert found.interval is found.p_value is None
