"""The array code against plain loops."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from groupcap_common.progress import silent
from modeling.core.consensus import VARIANTS, ConsensusCaptioner, ConsensusSettings
from modeling.core.consensus.agreement import Agreement, rarity
from modeling.core.consensus.bank import Bank
from modeling.core.consensus.links import linked_videos
from modeling.core.consensus.vectors import nearest
from tests.modeling.consensus.examples import BANK, BANK_CAPTIONS, VIDEO_CAPTIONS, BagOfWords, group

WORDS = st.lists(st.sampled_from(["a", "man", "person", "is", "guitar", "zebra"]), max_size=8)
SENTENCES = st.lists(WORDS.map(" ".join), min_size=1, max_size=4)


def ngrams(text, n):
    words = text.split()
    return Counter(tuple(words[at : at + n]) for at in range(len(words) - n + 1))


def bank_weight(gram):
    uses = sum(gram in ngrams(text, len(gram)) for text in BANK_CAPTIONS)
    return rarity(uses, len(BANK_CAPTIONS))


def guessed_weight(gram):
    return 1 if set(gram) <= {"a", "person", "is"} else math.log(1000)


def cider_d(candidate, reference, weight=bank_weight):
    total = 0
    for n in (1, 2, 3, 4):
        ours, theirs = (
            {gram: count * weight(gram) for gram, count in ngrams(text, n).items()}
            for text in (candidate, reference)
        )
        norms = math.hypot(*ours.values()) * math.hypot(*theirs.values())
        total += sum(min(ours.get(g, 0), value) * value for g, value in theirs.items()) / (
            norms or 1
        )
    gap = len(candidate.split()) - len(reference.split())
    return total / 4 * math.exp(-(gap**2) / 72)


@pytest.mark.parametrize(("corpus", "weight"), [(BANK_CAPTIONS, bank_weight), ([], guessed_weight)])
@given(SENTENCES, SENTENCES)
def test_the_table_is_cider_d(corpus, weight, candidates, references):
    expected = [[cider_d(ours, theirs, weight) for theirs in references] for ours in candidates]
    table = Agreement(corpus).table(candidates, references)
    assert table == pytest.approx(np.array(expected), abs=1e-5)


@given(st.lists(st.integers(0, 3), max_size=12), st.integers(1, 14))
def test_nearest_is_a_stable_sort(values, count):
    expected = sorted(range(len(values)), key=lambda row: -values[row])[:count]
    assert nearest(np.array(values), count).tolist() == expected


@pytest.mark.parametrize("neighbours", [3, VARIANTS["plain"].neighbours])
@pytest.mark.parametrize(
    "videos", [("guitar1", "guitar2"), ("onion1", "onion2"), ("dog1", "onion1")]
)
def test_the_plain_method_answers_with_the_highest_expected_agreement(videos, neighbours):
    encoder = BagOfWords()
    query = encoder.encode([text for video in videos for text in VIDEO_CAPTIONS[video]]).sum(axis=0)
    similarities = encoder.encode(BANK_CAPTIONS) @ query / np.linalg.norm(query)
    pool = list(enumerate(sorted(zip(similarities, BANK_CAPTIONS, strict=True))[-neighbours:]))
    expected = {
        text: sum(math.exp(s / 0.1) * cider_d(text, other) for m, (s, other) in pool if m != n)
        for n, (_, text) in pool
    }
    captioner = ConsensusCaptioner(BANK, ConsensusSettings("plain", neighbours), encoder=encoder)
    [answer] = captioner.caption([group(*videos)], VIDEO_CAPTIONS)
    assert expected[answer] == pytest.approx(max(expected.values()), rel=1e-4)


def test_a_captions_context_is_what_was_written_of_its_videos():
    captions = ["using a tool", "slicing an onion", "using a tool", "a dog runs"]
    members = [["a", "b"], ["b", "c"], ["d"], ["e"]]
    encoder = BagOfWords()
    bank = Bank(captions, members, {"d": ("washing a car",)}, encoder, silent)

    def direction(vectors):
        return sum(vectors) / np.linalg.norm(sum(vectors))

    def described(video):
        texts = [text for text, videos in zip(captions, members, strict=True) if video in videos]
        return direction(bank.whiten(encoder.encode(texts + ["washing a car"] * (video == "d"))))

    query = bank.vectors[1]
    each = [math.exp(8 * direction(list(map(described, videos))) @ query) for videos in members]
    expected = np.log([(each[0] + each[2]) / 2, each[1], each[3]]) / 8
    assert bank.context_similarity(query[None])[0] == pytest.approx(expected, abs=1e-5)


@given(st.lists(st.frozensets(st.integers(0, 6), min_size=1), min_size=1, max_size=6, unique=True))
def test_links_are_the_chances_of_a_walk_over_groups_and_videos(groups):
    members = np.array([[video in each for video in range(7)] for each in groups], float)
    to_videos = members / members.sum(axis=1, keepdims=True)
    to_groups = (members / np.maximum(members.sum(axis=0), 1)).T
    found = linked_videos([sorted(each) for each in groups], 7)
    chances = [[links.get(video, 0) for video in range(7)] for links in found]
    assert np.array(chances) == pytest.approx(to_videos @ to_groups @ to_videos)
