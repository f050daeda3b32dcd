import json
import lzma
import random
from importlib.resources import files
from itertools import pairwise

import pytest

from curation.core.scoring import wordnet
from scripts.derive_wordnet import derive

DATA = files("curation.core.scoring") / "data"
AWKWARD = "men geese Axes saw better singing wolves galore paris is s ing 3 inhibit xqzt ice_cream"


@pytest.fixture(scope="module")
def words(nltk_wordnet):
    draw = random.Random(0)
    lemmas = [
        lemma
        for pos in "nvar"
        for lemma in draw.sample(sorted(nltk_wordnet.all_lemma_names(pos)), 120)
    ]
    inflected = [lemma + ending for lemma in lemmas for ending in ("", "s", "ed", "ing", "er")]
    return ["", *AWKWARD.split(), *inflected]


def test_synonyms_equal_nltks(words, nltk_wordnet):
    for word in words:
        expected = {name for synset in nltk_wordnet.synsets(word) for name in synset.lemma_names()}
        assert wordnet.synonyms(word) == expected, word


@pytest.mark.parametrize("pos", ["n", "v", None])
def test_distances_equal_nltks(words, nltk_wordnet, pos):
    synsets = [
        both
        for word in words
        for both in zip(wordnet.synsets(word, pos), nltk_wordnet.synsets(word, pos), strict=True)
    ]
    draw = random.Random(0)
    pairs = [draw.sample(synsets, 2) for _ in range(1500)]
    neighbours = pairwise(synsets[:500])
    for (first, their_first), (second, their_second) in (*pairs, *neighbours):
        for root in (False, True):
            expected = their_first.shortest_path_distance(their_second, simulate_root=root)
            assert wordnet.path_distance(first, second, shared_root=root) == expected


def test_dog_and_cat_are_four_steps_apart():
    dog, cat = wordnet.synsets("dogs", "n")[0], wordnet.synsets("cat", "n")[0]
    assert wordnet.path_distance(dog, cat) == 4
    assert wordnet.path_distance(dog, wordnet.synsets("run", "v")[0]) is None


def test_the_shipped_table_is_what_the_script_derives(wordnet_folder):
    shipped = json.loads(lzma.decompress((DATA / "wordnet-3.0.json.xz").read_bytes()))
    same = shipped == derive(wordnet_folder)
    assert same
    assert (DATA / "WORDNET-LICENSE").read_text() == shipped["notice"]
    assert "WordNet 3.0 Copyright 2006 by Princeton University" in shipped["notice"]
