"""The facts of WordNet 3.0 that the scores need, from a table that ships with the package.

Look-ups and distances equal NLTK's. Unlike its reader they need no download and are thread-safe.
The table is made by scripts/derive_wordnet.py, and its licence lies beside it.
"""

import json
import lzma
import threading
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

__all__ = ["is_kind_of", "lemmas", "path_distance", "synonyms", "synsets", "use_count"]

NOUN, VERB, ADJECTIVE, ADVERB = PARTS_OF_SPEECH = ("n", "v", "a", "r")

# WordNet's rules of detachment: an ending, and what replaces it.
_ENDINGS = {
    NOUN: (
        *(("s", ""), ("ses", "s"), ("ves", "f"), ("xes", "x"), ("zes", "z")),
        *(("ches", "ch"), ("shes", "sh"), ("men", "man"), ("ies", "y")),
    ),
    VERB: (
        *(("s", ""), ("ies", "y"), ("es", "e"), ("es", "")),
        *(("ed", "e"), ("ed", ""), ("ing", "e"), ("ing", "")),
    ),
    ADJECTIVE: (("er", ""), ("est", ""), ("er", "e"), ("est", "e")),
    ADVERB: (),
}
_loading = threading.Lock()


def lemmas(word: str, pos: str) -> list[str]:
    """The word itself and its base forms, as far as WordNet lists them as `n`, `v`, `a` or `r`."""
    table = _table()
    word = word.lower()
    if irregular := table["exceptions"][pos].get(word):
        forms = irregular.split()
    else:
        forms = [word.removesuffix(old) + new for old, new in _ENDINGS[pos] if word.endswith(old)]
    return [form for form in dict.fromkeys([word, *forms]) if form in table["senses"][pos]]


def synsets(word: str, pos: str | None = None) -> list[int]:
    """The numbers of the word's synsets, in the order of NLTK's `wordnet.synsets`."""
    senses = _table()["senses"]
    return [
        int(number)
        for part in ((pos,) if pos else PARTS_OF_SPEECH)
        for lemma in lemmas(word, part)
        for number in senses[part][lemma].split()
    ]


def synonyms(word: str) -> set[str]:
    """The lemma names of all the word's synsets, with their capitals and underscores."""
    names = _table()["names"]
    return {name for synset in synsets(word) for name in names[synset].split()}


def use_count(lemma: str, pos: str) -> int:
    """How often WordNet's sense-tagged texts use the lemma as this part of speech."""
    return _table()["counts"][pos].get(lemma, 0)


def is_kind_of(synset: int, general: int) -> bool:
    """Whether `general` is the synset, or one of its hypernyms at any height."""
    return general in _ancestors(synset)


def path_distance(first: int, second: int, *, shared_root: bool = False) -> int | None:
    """The fewest steps between two synsets by way of a common hypernym, or None.

    Nouns all descend from "entity", but verbs form hundreds of separate trees. `shared_root`
    joins everything under an imagined root, as NLTK's `path_similarity` does.
    """
    above_first, above_second = _ancestors(first), _ancestors(second)
    fewest = None
    if shared_root:
        fewest = max(above_first.values()) + max(above_second.values()) + 2
    for synset, steps in above_first.items():
        if fewest is not None and steps >= fewest:
            break
        if synset in above_second and (fewest is None or steps + above_second[synset] < fewest):
            fewest = steps + above_second[synset]
    return fewest


@lru_cache(maxsize=1 << 15)
def _ancestors(synset: int) -> dict[int, int]:
    """The steps up to each hypernym, nearest first, starting with 0 to the synset itself."""
    hypernyms = _table()["hypernyms"]
    steps = {synset: 0}
    queue = [synset]
    for lower in queue:
        for higher in map(int, hypernyms[lower].split()):
            if higher not in steps:
                steps[higher] = steps[lower] + 1
                queue.append(higher)
    return steps


def _table() -> dict[str, Any]:
    with _loading:
        return _read_table()


@cache
def _read_table() -> dict[str, Any]:
    packed = (files("curation.core.scoring") / "data" / "wordnet-3.0.json.xz").read_bytes()
    return json.loads(lzma.decompress(packed))
