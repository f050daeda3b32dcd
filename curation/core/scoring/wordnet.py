"""The facts of WordNet 3.0 that the scores need, from a table that ships with the package.

Look-ups and distances equal NLTK's. Unlike its reader they need no download and are thread-safe.
The table is made by scripts/derive_wordnet.py, and its licence lies beside it.
"""

import json
import lzma
import threading
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

NOUN, VERB, ADJECTIVE, ADVERB = PARTS_OF_SPEECH = ("n", "v", "a", "r")

# WordNet's rules of detachment: an ending, and what replaces it.
_ENDINGS = {
    NOUN: (
        ("s", ""), ("ses", "s"), ("ves", "f"), ("xes", "x"), ("zes", "z"),
        ("ches", "ch"), ("shes", "sh"), ("men", "man"), ("ies", "y"),
    ),
    VERB: (
        ("s", ""), ("ies", "y"), ("es", "e"), ("es", ""),
        ("ed", "e"), ("ed", ""), ("ing", "e"), ("ing", ""),
    ),
    ADJECTIVE: (("er", ""), ("est", ""), ("er", "e"), ("est", "e")),
    ADVERB: (),
}  # fmt: skip
_ENDINGS_BY_LAST_LETTER = {
    letter: {
        pos: fitting
        for pos, rules in _ENDINGS.items()
        if (fitting := [(old, new) for old, new in rules if old[-1] == letter])
    }
    for letter in {old[-1] for rules in _ENDINGS.values() for old, _ in rules}
}
_loading = threading.Lock()


def lemmas(word: str, pos: str) -> list[str]:
    """The word itself and its base forms, as far as WordNet lists them as `n`, `v`, `a` or `r`."""
    return list(lemmas_by_pos(word).get(pos, ()))


@lru_cache(maxsize=1 << 16)
def lemmas_by_pos(word: str) -> Mapping[str, Sequence[str]]:
    """`lemmas` for each part of speech that has any."""
    word, found = word.lower(), {}
    table, ending = _table(), _ENDINGS_BY_LAST_LETTER.get(word[-1:], {})
    for pos in PARTS_OF_SPEECH:
        known = table["senses"][pos]
        forms = [word] if word in known else []
        if irregular := table["exceptions"][pos].get(word):
            forms += [form for form in irregular.split() if form in known]
        elif pos in ending:
            for old, new in ending[pos]:
                if word.endswith(old) and (form := word[: -len(old)] + new) in known:
                    forms.append(form)
        if forms:
            found[pos] = forms if len(forms) == 1 else list(dict.fromkeys(forms))
    return found


def first_synset(word: str, pos: str | None = None) -> int | None:
    """The first of `synsets`."""
    for part, forms in lemmas_by_pos(word).items():
        if pos in (None, part):
            return int(_table()["senses"][part][forms[0]].partition(" ")[0])
    return None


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
    return general in ancestors(synset)


def path_distance(first: int, second: int, *, shared_root: bool = False) -> int | None:
    """The fewest steps between two synsets by way of a common hypernym, or None.

    Nouns all descend from "entity", but verbs form hundreds of separate trees. `shared_root`
    joins everything under an imagined root, as NLTK's `path_similarity` does.
    """
    above_first, above_second = ancestors(first), ancestors(second)
    shortest = None
    if shared_root:
        shortest = steps_to_root(first) + steps_to_root(second)
    for synset, steps in above_first.items():
        if shortest is not None and steps >= shortest:
            break
        if synset in above_second and (shortest is None or steps + above_second[synset] < shortest):
            shortest = steps + above_second[synset]
    return shortest


def steps_to_root(synset: int) -> int:
    """To the imagined root, which lies one step above the furthest hypernym."""
    return max(ancestors(synset).values()) + 1


@lru_cache(maxsize=1 << 15)
def hypernyms(synset: int) -> list[int]:
    """The synsets one step above this one."""
    return list(map(int, _table()["hypernyms"][synset].split()))


@lru_cache(maxsize=1 << 15)
def ancestors(synset: int) -> dict[int, int]:
    """The steps up to each hypernym, nearest first, starting with 0 to the synset itself."""
    steps = {synset: 0}
    queue = [synset]
    for lower in queue:
        for higher in hypernyms(lower):
            if higher not in steps:
                steps[higher] = steps[lower] + 1
                queue.append(higher)
    return steps


def load() -> None:
    """Read the table now, and not at the first look-up."""
    _table()


@cache
def _table() -> dict[str, Any]:
    # Threads that all find it missing still read it once.
    with _loading:
        return _read_table()


@cache
def _read_table() -> dict[str, Any]:
    packed = (files("curation.core.scoring") / "data" / "wordnet-3.0.json.xz").read_bytes()
    return json.loads(lzma.decompress(packed))
