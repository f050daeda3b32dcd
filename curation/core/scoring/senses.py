"""The WordNet sense that abstractness gives a word, and how similar two senses are."""

from functools import lru_cache
from typing import NamedTuple

from curation.core.scoring import wordnet

__all__: list[str] = []


class Sense(NamedTuple):
    word: str
    synset: int
    # Two such senses are joined by way of an imagined root where WordNet has no path.
    under_root: bool


@lru_cache(maxsize=1 << 16)
def sense_of(word: str, pos: str | None) -> Sense | None:
    lemma = word
    if pos and (lemmas := wordnet.lemmas_by_pos(word).get(pos)):
        lemma = lemmas[0]
        if len(lemmas) > 1:
            # The commonest base form: "men" is the plural of "man" before it is a work force.
            lemma = max(lemmas, key=lambda form: wordnet.use_count(form, pos))
    synset = wordnet.first_synset(lemma, pos)
    return None if synset is None else Sense(word, synset, pos != wordnet.NOUN)


@lru_cache(maxsize=1 << 18)
def similarity(first: Sense, second: Sense) -> float:
    # "Is skating" and "does skating" say the same, though one has a verb and the other a noun.
    if first.word == second.word:
        return 1.0
    shared_root = first.under_root and second.under_root
    distance = wordnet.path_distance(first.synset, second.synset, shared_root=shared_root)
    return 0.0 if distance is None else 1 / (1 + distance)
