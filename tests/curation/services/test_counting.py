"""A dropped caption's passing videos are counted only when something needs the count."""

import json

import pytest
from django.urls import reverse

from curation.core.scoring.entailment import Judgement, NliModel
from curation.models import Caption
from curation.services import review
from curation.services.collections import create_collection
from curation.services.importing import ImportRequest, run_import
from curation.services.releases import CrowdFacts, ReleaseOptions, make_release
from curation.services.scoring import score_captions, uncounted_captions
from curation.storage import local_folder
from jobs.runner import run_now
from tests.world import write_lines

VIDEOS = {
    "three": ["a dog", "a dog runs", "a dog sits", "a car"],
    "two": ["a dog eats", "a big dog", "a road"],
    "none": ["a cat", "a cat naps"],
}


@pytest.fixture
def asked(monkeypatch, with_tiny_models):
    """The pairs that were judged. A premise entails a caption if it has a dog in it."""
    pairs_asked = set()

    def judge(self, pairs, progress=None):
        pairs_asked.update(pairs)
        return [Judgement(float("dog" in premise), "dog" in premise) for premise, _ in pairs]

    monkeypatch.setattr(NliModel, "judge", judge)
    return pairs_asked


@pytest.fixture
def dogs(tmp_path, owner, asked):
    collection = create_collection("dogs", owner)
    own = [{"video_id": name, "captions": captions} for name, captions in VIDEOS.items()]
    groups = [
        {"caption": caption, "videos": [{"video_id": name} for name in names]}
        for caption, names in (("dogs", ["three", "two", "none"]), ("one dog", ["three", "none"]))
    ]
    files = {"captions": own, "groups": groups}
    paths = {kind: str(write_lines(tmp_path / f"{kind}.jsonl", files[kind])) for kind in files}
    run_import(collection, ImportRequest(**paths))
    score_captions(collection)
    return collection


def counts(text):
    caption = Caption.objects.get(text=text)
    return caption.verdict, [video.ter for video in caption.scores]


def test_only_what_is_kept_is_counted(dogs, asked, client, owner):
    assert counts("dogs") == ("passed", [3, 2, 0])
    assert counts("one dog") == ("dropped", [None, 0])
    assert {p for p, caption in asked if caption == "one dog"} == {"a dog", *VIDEOS["none"]}
    assert score_captions(dogs) == 0
    client.force_login(owner)
    group = Caption.objects.get(text="one dog").group_id
    shown = client.get(reverse("review-group", args=[dogs.pk, group])).text
    assert "at least <strong>1</strong> of 4" in shown and "2 of 2 videos judged" in shown
    assert "Not drawn: 1 " in client.get(reverse("filter", args=[dogs.pk])).text


@pytest.mark.parametrize(
    ("thresholds", "expected", "dropped"),
    [
        ({"min_videos": 1}, ("passed", [3, 0]), [1]),
        ({"min_ter": 2}, ("dropped", [None, 0]), [1]),
        ({"min_ter": 4, "min_videos": 1}, ("dropped", [3, 0]), [0, 1]),
    ],
)
def test_other_thresholds_ask_further(dogs, thresholds, expected, dropped):
    run_now("filter", {"thresholds": thresholds, "score": False}, scope=dogs.scope)
    assert counts("one dog") == expected
    assert Caption.objects.get(text="one dog").dropped == dropped


@pytest.mark.parametrize("way_out", ["accepted", "unfiltered"])
def test_a_released_caption_has_its_counts(dogs, owner, way_out):
    caption = Caption.objects.get(text="one dog")
    assert uncounted_captions(dogs) == [caption.pk]
    if way_out == "accepted":
        review.decide(caption, "accept", owner, version=caption.group.version)
    options = ReleaseOptions(unfiltered=way_out == "unfiltered")
    release, _ = make_release(dogs, options, CrowdFacts(), owner)
    assert uncounted_captions(dogs) == []
    with local_folder(release.folder, release.files) as folder:
        lines = list(map(json.loads, (folder / "train.jsonl").read_text().splitlines()))
    [line] = [line for line in lines if line["caption"] == "one dog"]
    assert line["videos"][0]["groupcap_ter_score"] == 3


def test_a_release_counts_groups_that_the_filter_made_alike(dogs, owner, tmp_path):
    def notes():
        release, _ = make_release(dogs, ReleaseOptions(), CrowdFacts(), owner)
        return " ".join(release.manifest["facts"]["notes"])

    assert "same videos" not in notes()
    pair = [{"caption": "two dogs", "videos": [{"video_id": "two"}, {"video_id": "three"}]}]
    run_import(dogs, ImportRequest(groups=str(write_lines(tmp_path / "more.jsonl", pair))))
    assert "same videos as an earlier one of their split: 1." in notes()
