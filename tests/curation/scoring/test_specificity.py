import json

import pytest

from curation.core.scoring.entailment import NliModel
from curation.core.scoring.specificity import (
    Background,
    Specificity,
    specificity_scores,
    specificity_signature,
)


def collection(videos, captions=3):
    return {f"v{v}": [f"video {v} caption {c}" for c in range(captions)] for v in range(videos)}


def videos_of(premises):
    return [f"v{premise.split()[1]}" for premise in premises]


def test_the_sample_depends_on_the_seed_and_not_on_the_order():
    captions = collection(300)
    backwards = {video: texts[::-1] for video, texts in reversed(captions.items())}
    assert Background(captions).fingerprint == Background(backwards).fingerprint
    assert Background(captions).premises() == Background(backwards).premises()
    assert Background(captions).premises() != Background(captions, seed=1).premises()


def test_a_large_collection_gives_one_caption_a_video_and_none_of_the_groups_own():
    background = Background(collection(300))
    own = videos_of(background.premises())[:6]
    others = videos_of(background.premises(own))
    assert len(set(others)) == len(others) == 64
    assert not set(own) & set(others)


def test_a_collection_that_grows_keeps_most_of_its_sample():
    before, after = Background(collection(1000)), Background(collection(1050))
    assert len(set(before.premises()) & set(after.premises())) >= 55


def test_a_small_collection_is_covered_evenly():
    captions = collection(22) | {"v0": [f"video 0 take {n}" for n in range(50)], "bare": [" "]}
    others = videos_of(Background(captions).premises([f"v{n}" for n in range(16, 22)]))
    assert sorted(others[:48]) == sorted(f"v{n}" for n in range(16) for _ in range(3))


def test_it_is_unknown_with_too_few_other_videos_or_no_words(tiny_nli):
    nli, background = NliModel(tiny_nli), Background(collection(6))
    items = [("a dog", ["v0", "v1"]), ("...", []), ("a dog", ["v0"])]
    crowded, empty, known = specificity_scores(nli, background, items)
    assert crowded == empty == Specificity(None, 0, 0)
    assert crowded.over_abstracted is None
    assert known.premises == 15
    assert specificity_scores(nli, Background({}), items[:1]) == [Specificity(None, 0, 0)]


def test_more_premises_are_asked_only_where_the_first_disagree(tiny_nli):
    nli, background = NliModel(tiny_nli), Background(collection(100))
    captions = [letter * length for letter in "abcdefgh" for length in (1, 9, 60)]
    scores = specificity_scores(nli, background, [(caption, []) for caption in captions])
    for caption, score in zip(captions, scores, strict=True):
        verdicts = [j.entails for j in nli.judge([(p, caption) for p in background.premises()])]
        asked = verdicts if 0 < sum(verdicts[:16]) < 16 else verdicts[:16]
        assert score == Specificity(1 - sum(asked) / len(asked), sum(asked), len(asked))
    assert {score.premises for score in scores} == {16, 64}


def test_the_signature_names_the_model_and_the_sample(tiny_nli):
    nli = NliModel(tiny_nli)
    small, large = (specificity_signature(nli, Background(collection(n))) for n in (9, 10))
    assert small != large
    assert nli.signature in small


@pytest.mark.real_models
def test_a_vague_caption_is_flagged_among_22_real_clips(data):
    lines = map(json.loads, (data / "clips" / "captions.jsonl").read_text().splitlines())
    background = Background({line["video_id"]: line["captions"] for line in lines})
    captions = ["A person is doing something", "A person is cooking", "People are rowing a boat"]
    scores = specificity_scores(NliModel(), background, [(caption, []) for caption in captions])
    assert [score.over_abstracted for score in scores] == [True, False, False]
