import json
import math

import pytest
from click.testing import CliRunner

from curation.core.scoring.entailment import MULTILINGUAL_NLI_MODEL, NliModel
from curation.core.scoring.filter import CaptionScores, FilterSettings, FilterTable, VideoScores
from curation.core.scoring.fit import calibration
from curation.core.scoring.fit.judge import FitJudge, in_parts
from curation.core.scoring.fit.threshold import DEFAULT_MIN_FIT
from curation.core.scoring.nli.cache import FileCache
from curation.core.scoring.ter import ter_scores
from devkit.tiny_nli import build_tiny_nli
from devkit.truth import flickr8k, kinetics, share_of_units
from groupcap.cli.commands.score import command
from tests.word_judge import WordJudge

OWN = ["a man fries eggs", "eggs cook in a pan", "someone is in a kitchen"]
MANY = [f"a dog runs {'far ' * number}away" for number in range(23)]


def logit(probability):
    return math.log(probability / (1 - probability))


@pytest.fixture
def calibrate(tiny_models, tmp_path, monkeypatch):
    """Gives the tiny NLI model a calibration with these weights, and returns its judge."""
    second = str(build_tiny_nli(tmp_path / "second"))

    def judge(first_look, second_look=None, cache=None):
        encoder = tiny_models["GROUPCAP_TEXT_ENCODER"]
        found = calibration.Calibration(
            "tiny-nli", encoder, first_look, second if second_look else "", second_look or {}
        )
        monkeypatch.setattr(calibration, "calibrations", lambda: [found])
        return FitJudge(NliModel(tiny_models["GROUPCAP_NLI_MODEL"], cache=cache))

    return judge


def test_without_a_calibration_it_is_the_best_entailment_and_says_so():
    judge = FitJudge(WordJudge())
    items = [("fries eggs", OWN), ("a dog", OWN), ("eggs", []), ("eggs", ["..."])]
    assert judge.fit(items) == [1, 0, None, None]
    assert "|calibration:none|" in judge.signature


def test_weights_apply_to_the_nli_models_probabilities(calibrate, tiny_models):
    [ter] = ter_scores(NliModel(tiny_models["GROUPCAP_NLI_MODEL"]), [("someone cooks", OWN)])
    judge = calibrate({"best_entailment": 2.0, "log_captions": 1.0, "intercept": -0.5})
    [fit] = judge.fit([("someone cooks", OWN)])
    expected = 2 * logit(max(ter.probabilities)) + math.log(3) - 0.5
    assert logit(fit) == pytest.approx(expected, abs=0.01)
    assert judge.fit([("?", OWN), ("someone cooks", []), ("?", [" "])]) == [0, None, None]
    assert calibrate({"intercept": 0.0}).signature != judge.signature


def test_only_close_calls_go_to_the_second_model(calibrate):
    judge = calibrate({"log_captions": 2.0}, {"intercept": -3.0, "second_entailment": 0.0})
    close, clear = judge.fit([("someone cooks", OWN[:1]), ("someone cooks", OWN)])
    assert [logit(close), logit(clear)] == pytest.approx([-3, 2 * math.log(3)], abs=0.01)


def test_order_repeats_and_other_items_change_nothing(calibrate):
    weights = {"best_entailment": 1.0, "best_cosine": 1.0, "mean_match": 1.0, "log_captions": -1.0}
    [alone] = calibrate(weights).fit([("a dog runs", MANY)])
    items = [("someone cooks", OWN), ("a dog  runs\n", [*MANY[::-1], "", *MANY])]
    assert calibrate(weights).fit(items)[1] == pytest.approx(alone, abs=2e-4)


def test_many_captions_are_judged_in_even_parts_whose_log_odds_are_averaged(calibrate):
    parts = in_parts(MANY)
    assert sorted(map(len, parts)) == [7, 8, 8] and sorted(sum(parts, ())) == sorted(MANY)
    judge = calibrate({"best_cosine": 1.0, "log_captions": -1.0})
    whole, *each = judge.fit([("a dog runs", own) for own in (MANY, *parts)])
    assert logit(whole) == pytest.approx(sum(map(logit, each)) / 3, abs=0.01)


def test_a_second_run_loads_no_model(calibrate, tmp_path, monkeypatch):
    arguments = {"best_cosine": 0.5}, {"second_entailment": 1.0}, FileCache(tmp_path / "cache")
    first = calibrate(*arguments).fit([("someone cooks", OWN)])
    monkeypatch.setattr("curation.core.scoring.fit.evidence.load_text_encoder", None)
    monkeypatch.setattr("curation.core.scoring.fit.evidence.NliModel", None)
    assert calibrate(*arguments).fit([("someone cooks", OWN)]) == first


def test_only_fit_writes_the_probability_and_the_verdict(calibrate, tiny_models, tmp_path):
    calibrate({"log_captions": 4.0, "intercept": -3.0})
    videos = [{"video_id": name, "ter_score": 7} for name in ("three", "one", "none")]
    (tmp_path / "groups.jsonl").write_text(json.dumps({"caption": "cooking", "videos": videos}))
    own = [{"video_id": "three", "captions": OWN}, {"video_id": "one", "captions": OWN[:1]}]
    (tmp_path / "own.jsonl").write_text("\n".join(map(json.dumps, own)))
    arguments = [tmp_path / "groups.jsonl", "--captions", tmp_path / "own.jsonl", "--only", "fit"]
    arguments += ["--nli-model", tiny_models["GROUPCAP_NLI_MODEL"]]
    line = json.loads(CliRunner().invoke(command, list(map(str, arguments))).stdout)
    assert [(one["fit"], one["fits"], one["ter_score"]) for one in line["videos"]] == [
        (0.8013, True, 7),
        (0.0474, False, 7),
        (None, None, 7),
    ]
    assert list(line["signatures"]) == ["fit"] and "abstractness" not in line


@pytest.fixture(scope="module")
def real_nli():
    return NliModel()


@pytest.mark.real_models
def test_the_default_judge_tells_a_look_alike_from_the_real_thing(real_nli):
    cello = ["a woman plays the cello on a stage", "a cellist draws her bow across the strings"]
    captions = ["a person is playing an instrument", "Someone plays the cello."]
    captions += ["a person is playing the trumpet", "a person is swimming"]
    judge = FitJudge(real_nli)
    fits = judge.fit([(caption, cello) for caption in captions])
    assert "|calibration:none|" not in judge.signature
    assert [fit >= DEFAULT_MIN_FIT for fit in fits] == [True, True, False, False]


@pytest.mark.real_models
def test_the_stored_weights_agree_with_people_more_often_than_ter(real_nli, data):
    pairs = [one for one in share_of_units(kinetics(data), 0, 40) if one.kind != "random"]
    pairs += [one for one in flickr8k(data) if one.kind == "4"][:20]
    items = [(one.caption, one.premises) for one in pairs]
    by_fit = [fit >= DEFAULT_MIN_FIT for fit in FitJudge(real_nli).fit(items)]
    by_ter = [ter.count > 0 for ter in ter_scores(real_nli, items)]
    fit_errors, ter_errors = (
        sum(kept != one.truth for kept, one in zip(verdicts, pairs, strict=True))
        for verdicts in (by_fit, by_ter)
    )
    assert fit_errors < ter_errors


def test_the_multilingual_model_has_a_calibration():
    assert calibration.calibration_of(f"nli:1|model:{MULTILINGUAL_NLI_MODEL}|revision:any")


def test_a_caption_has_the_benefit_of_the_doubt_against_its_references():
    def kept(reference_fit, **chosen):
        scores = CaptionScores([VideoScores()] * 2, reference_ter=[0], fits=[1, 1, reference_fit])
        return FilterTable([scores]).judge(FilterSettings.of(chosen)).kept[0]

    assert kept(0.69) and not kept(0.7) and not kept(0.7, min_fit=0)
    assert kept(0.75, min_fit=0.8) and not kept(0.5, min_fit=0.5)
