import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from statistics import correlation, fmean

import pytest

from curation.core.scoring.abstractness import AbstractnessScorer
from curation.core.scoring.entailment import NliModel
from devkit.tiny_nli import build_tiny_nli
from groupcap_common.errors import InputError
from modeling.core.metrics import Evaluation, cider, evaluate, meteor15
from modeling.core.metrics.meteor15 import MeteorError
from modeling.core.metrics.registry import METRICS
from tests.modeling.metrics.examples import PREDICTIONS, REFERENCES, VIDEO_CAPTIONS, make_groups

GROUPS = make_groups(REFERENCES)


@pytest.fixture(scope="module")
def nli(tmp_path_factory):
    return NliModel(str(build_tiny_nli(tmp_path_factory.mktemp("nli"))))


def test_quick_leaves_out_three_scores_and_changes_no_other():
    whole, quick = evaluate(PREDICTIONS, GROUPS), evaluate(PREDICTIONS, GROUPS, quick=True)
    assert whole.scores.keys() - quick.scores.keys() == {"meteor_nltk", "wer", "wac"}
    assert quick.scores.items() <= whole.scores.items()
    assert quick.intervals.items() <= whole.intervals.items()


def test_wer_and_wac_pool_words_and_take_the_closest_reference():
    groups = make_groups([["a man cuts the bread", "x y z"], ["stir well"]])
    result = evaluate(["a man slices bread", "then stir well"], groups)
    assert result.scores["wer"] == pytest.approx(100 * (2 + 1) / (5 + 2))
    assert result.scores["wac"] == pytest.approx(100 * (2 + 0) / (5 + 2))
    assert result.per_group["wer"] == [40, 50]


def test_cocoa_is_the_correlation_of_abstractness_and_has_its_baseline():
    def abstractness(text, n):
        return AbstractnessScorer().score(text, [VIDEO_CAPTIONS[f"{n}a"], VIDEO_CAPTIONS[f"{n}b"]])

    ours = [abstractness(text, n) for n, text in enumerate(PREDICTIONS)]
    theirs = [fmean(abstractness(t, n) for t in texts) for n, texts in enumerate(REFERENCES)]
    copied = [abstractness(VIDEO_CAPTIONS[f"{n}a"][0], n) for n in range(6)]
    result = evaluate(PREDICTIONS, GROUPS, video_captions=VIDEO_CAPTIONS)
    assert result.scores["cocoa"] == pytest.approx(correlation(ours, theirs))
    assert result.scores["cocoa_copy_baseline"] == pytest.approx(correlation(copied, theirs))
    assert result.per_group["abstractness"] == ours
    assert result.per_group["reference_abstractness"] == theirs


@pytest.mark.parametrize("separator", ["\n", "\r", "\r\n", "\u2028", " ||| ", "|||"])
def test_a_separator_inside_a_caption_is_a_space(separator):
    def spoil(text):
        return text.replace(" ", separator, 2)

    spoiled = make_groups([map(spoil, texts) for texts in REFERENCES])
    result = evaluate([spoil(t) for t in PREDICTIONS], spoiled, video_captions=VIDEO_CAPTIONS)
    clean = evaluate(PREDICTIONS, GROUPS, video_captions=VIDEO_CAPTIONS)
    assert (result.scores, result.per_group) == (clean.scores, clean.per_group)


@pytest.mark.parametrize("nothing", ["", "...", "  \u200b"])
def test_an_empty_prediction_scores_nothing_in_its_own_place(nothing):
    predictions = [PREDICTIONS[0], nothing, *PREDICTIONS[2:]]
    result = evaluate(predictions, GROUPS, video_captions=VIDEO_CAPTIONS)
    full = evaluate(PREDICTIONS, GROUPS)
    for metric in ("cider", "rouge_l", "meteor_nltk", "wac"):
        values = full.per_group[metric]
        assert result.per_group[metric] == pytest.approx([values[0], 0, *values[2:]])
    assert result.per_group["wer"][1] == 100
    assert (result.coverage["empty_predictions"], result.coverage["cocoa_groups"]) == (1, 6)


def test_one_group_has_no_cider_cocoa_or_intervals():
    result = evaluate(PREDICTIONS[:1], GROUPS[:1], video_captions=VIDEO_CAPTIONS)
    assert result.scores["cider"] is result.scores["cocoa"] is None
    assert "several groups" in result.undefined["cider"]
    assert "fewer than two" in result.undefined["cocoa"]
    assert result.scores["rouge_l"] > 0
    assert set(result.intervals.values()) == {None}
    assert cider(PREDICTIONS[:1], REFERENCES[:1]) is None


def test_references_all_alike_have_no_cider_or_cocoa():
    groups = make_groups([["a person is playing"]] * 6, [["0a", "0b"]] * 6)
    result = evaluate(PREDICTIONS, groups, video_captions=VIDEO_CAPTIONS)
    assert "same n-grams" in result.undefined["cider"]
    assert "references are all equally abstract" in result.undefined["cocoa"]
    assert result.undefined.keys() == {name for name, v in result.scores.items() if v is None}


def test_cocoa_says_that_it_lacks_the_videos_captions():
    assert "videos' own captions" in evaluate(PREDICTIONS, GROUPS).undefined["cocoa"]


def test_ter_is_the_share_of_premises_and_unknown_for_videos_without_captions(nli):
    captions = {v: texts for v, texts in VIDEO_CAPTIONS.items() if v not in ("1a", "2a", "2b")}
    result = evaluate(PREDICTIONS, GROUPS, video_captions=captions, nli=nli)

    def share(video, text):
        return fmean(nli.judge([(premise, text)])[0].entails for premise in captions[video])

    for n in (0, 1, 3, 4, 5):
        own = [share(v, PREDICTIONS[n]) for v in captions if v.startswith(str(n))]
        others = [(p, PREDICTIONS[n]) for v in captions if v[0] != str(n) for p in captions[v]]
        assert result.per_group["ter"][n] == pytest.approx(fmean(own))
        assert result.per_group["ter_kept"][n] == pytest.approx(fmean(s > 0 for s in own))
        assert result.per_group["specificity"][n] == pytest.approx(
            1 - fmean(judgement.entails for judgement in nli.judge(others))
        )
    assert 0 < result.scores["ter"] < 1
    assert result.per_group["ter"][2] is None
    assert result.coverage["ter_groups"] == 5
    assert result.coverage["first_videos_without_captions"] == ["1a", "2a", "2b"]
    assert nli.signature.replace("|", ",") in result.signature


def test_an_empty_prediction_stays_in_specificity(nli):
    result = evaluate(["", *PREDICTIONS[1:]], GROUPS, video_captions=VIDEO_CAPTIONS, nli=nli)
    assert result.per_group["specificity"][0] == 0
    assert "|specificity:blanks-at-zero" in result.signature


def test_ter_and_specificity_need_no_references(nli):
    bare = evaluate(PREDICTIONS, make_groups([[]] * 6), video_captions=VIDEO_CAPTIONS, nli=nli)
    full = evaluate(PREDICTIONS, GROUPS, video_captions=VIDEO_CAPTIONS, nli=nli)
    assert bare.scores == {name: full.scores[name] for name in ("ter", "ter_kept", "specificity")}
    assert full.scores.keys() == METRICS.keys() - {"meteor", "meaning"}


def test_a_subset_scores_as_those_groups_alone_but_for_ciders_weights():
    whole = evaluate(PREDICTIONS, GROUPS, video_captions=VIDEO_CAPTIONS)
    alone = evaluate(PREDICTIONS[1:5], GROUPS[1:5], video_captions=VIDEO_CAPTIONS)
    expected = alone.scores | {"cider": fmean(whole.per_group["cider"][1:5])}
    assert whole.subset(range(1, 5)) == pytest.approx(expected)
    assert set(whole.subset([]).values()) == {None}


@pytest.mark.parametrize("count", [1, 6])
def test_json_keeps_everything(count):
    result = evaluate(PREDICTIONS[:count], GROUPS[:count], video_captions=VIDEO_CAPTIONS)
    stored = json.loads(json.dumps(result.to_json(), allow_nan=False))
    assert Evaluation.from_json(stored) == result
    with pytest.raises(InputError, match="format version 3"):
        Evaluation.from_json(stored | {"format_version": 3})


def test_eight_threads_score_as_one():
    def score(_):
        return evaluate(PREDICTIONS, GROUPS, video_captions=VIDEO_CAPTIONS)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(score, range(8))) == [score(0)] * 8


@pytest.mark.parametrize(
    ("predictions", "references", "message"),
    [
        (["a"], [["a"], ["b"]], "1 prediction for 2 groups"),
        ([], [], "no groups"),
        (["a", "b"], [["a"], []], "Group 2 has no caption"),
        (["a"], [[]], "only TER and specificity"),
        (["a " * 6000], [["a"]], "Prediction 1 is over the limit"),
    ],
)
def test_what_cannot_be_scored_is_refused(predictions, references, message):
    with pytest.raises(InputError, match=message):
        evaluate(predictions, make_groups(references))


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("exec /bin/sleep 60", "timed out"),
        ("echo no heap >&2; exit 3", "status 3 .* no heap"),
        ("exit 0", "after 0 of 6 captions"),
        (None, "no `java` on the PATH"),
    ],
)
def test_a_broken_java_is_an_error_and_not_a_score(tmp_path, monkeypatch, script, message):
    if script:
        (tmp_path / "java").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "java").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    if message == "timed out":
        monkeypatch.setattr(meteor15, "_SECONDS_TO_START", 0.1)
    with pytest.raises(MeteorError, match=message):
        evaluate(PREDICTIONS, GROUPS, meteor15=True)


def test_scoring_imports_no_torch():
    script = (
        "import sys; from modeling.core.metrics import evaluate; import modeling.core.consensus;"
        "from curation.core.formats.groups import Group;"
        "evaluate(['a dog'], [Group(None, ['v'], [], ['a cat'], [])], video_captions={'v': ['a']});"
        "print({'torch', 'faiss', 'django'} & sys.modules.keys())"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "set()\n", done.stderr
