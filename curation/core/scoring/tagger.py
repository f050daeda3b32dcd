"""Find the nouns and verbs of an English caption, with no trained weights to download.

WordNet says what each word can be and how often it is. The grammar says which tags tend to follow
which. Viterbi search finds the reading that suits both best.
"""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from curation.core.scoring import grammar, wordnet
from curation.core.scoring.wordnet import ADJECTIVE, ADVERB, NOUN, VERB

__all__ = ["Token", "nouns_and_verbs", "split_words", "tag_words"]

_IN_A_WORD = r"(?:[^\W_]|[\u0300-\u036f])(?:[^\W_]|[\u0300-\u036f\u00ad\u200b\u2060\ufeff])*"
_TOKEN = re.compile(rf"(?<=\w)['\u2019](?i:s|t|re|ve|ll|d|m)\b|{_IN_A_WORD}|[,.!?;:&]")
_SIMPLE = re.compile(r"[A-Za-z0-9 ,.]*")
_PLAIN = str.maketrans("\u2019", "'", "\u00ad\u200b\u2060\ufeff")

POS_OF_TAG = {"noun": NOUN, "nouns": NOUN} | dict.fromkeys(
    ("verb", "verbs", "verbing", "verbed"), VERB
)
_FINITE = {"verb", "verbs", "be", "have", "modal"}
_OPENS_A_CLAUSE = {"stop", "and", "while", "who", "pronoun"}
# All scores are logarithms to base 2.
_SECOND_VERB_IN_A_CLAUSE = -5.0
_VERB_AFTER_AN_ARTICLE = -6.0
_SENTENCE_WITHOUT_A_VERB = -3.0
_FUNCTION_WORD_AS_NOUN = -2.0
# WordNet's counts come from books and newspapers, so context gets the larger say.
_TRUST_IN_COUNTS = 0.7
_PLURALS_WITHOUT_AN_ENDING = {"people", "police", "folk", "cattle", "sheep"}

# A tag, and whether its clause has had a verb so far.
_State = tuple[str, bool]


class Token(NamedTuple):
    """`pos` is WordNet's: `n` or `v`. The span is into the caption as it was given."""

    word: str
    pos: str
    start: int
    end: int


def nouns_and_verbs(caption: str) -> list[Token]:
    """Forms of "be" and "have" and the modal verbs are left out."""
    matches = list(_TOKEN.finditer(caption))
    words = [match[0].lower().translate(_PLAIN) for match in matches]
    return [
        Token(word, POS_OF_TAG[tag], *match.span())
        for word, tag, match in zip(words, _likeliest_tags(words), matches, strict=True)
        if tag in POS_OF_TAG
    ]


def split_words(caption: str) -> list[str]:
    """Lower-case words and punctuation marks, as the tagger reads them."""
    if _SIMPLE.fullmatch(caption):
        return caption.lower().replace(",", " , ").replace(".", " . ").split()
    return [match[0].lower().translate(_PLAIN) for match in _TOKEN.finditer(caption)]


def tag_words(words: list[str]) -> list[str]:
    """One of the grammar's tags for each of `split_words`."""
    return _likeliest_tags(words)


def with_a_stop(words: list[str]) -> list[str]:
    """So that a caption reads the same with a full stop and without."""
    return words if words[-1:] == ["."] else [*words, "."]


def _likeliest_tags(words: list[str]) -> list[str]:
    scores: dict[_State, float] = {("stop", False): 0.0}
    trail = []
    for word in with_a_stop(words):
        reached: dict[_State, float] = {}
        came_from: dict[_State, _State] = {}
        for tag, fit in readings(word):
            for state, score in scores.items():
                after, gain = STEPS[state][tag]
                total = score + gain + fit
                if after not in reached or total > reached[after]:
                    reached[after], came_from[after] = total, state
        scores = reached
        trail.append(came_from)

    state = max(scores, key=scores.__getitem__)
    tags = []
    for came_from in reversed(trail):
        tags.append(state[0])
        state = came_from[state]
    return tags[::-1][: len(words)]


@lru_cache(maxsize=1 << 16)
def readings(word: str) -> tuple[tuple[str, float], ...]:
    """The tags that a word can take, each with how well it fits the word alone."""
    if word in _ANY_FUNCTION_WORD:
        tags = [tag for tag, words in _FUNCTION_WORDS.items() if word in words]
        return tuple((tag, _FUNCTION_WORD_AS_NOUN if tag == "noun" else 0.0) for tag in tags)
    if word.isdigit():
        return (("the", 0.0),)
    if len(word) == 1:
        return (("adjective", 0.0),)
    weights: dict[str, float] = {}
    for pos, lemmas in wordnet.lemmas_by_pos(word).items():
        for lemma in lemmas:
            if lemma == "be":  # Not "bees" or "bed": its real forms are function words.
                continue
            tag, share = _form(word, lemma, pos)
            weight = (wordnet.use_count(lemma, pos) + 1) * share
            weights[tag] = max(weight, weights.get(tag, 0))
    if not weights:
        return ((_guess(word), 0.0),)
    most = max(weights.values())
    return tuple((tag, _TRUST_IN_COUNTS * math.log2(w / most)) for tag, w in weights.items())


def _form(word: str, lemma: str, pos: str) -> tuple[str, float]:
    """The tag of this form of a lemma, and roughly its share of the lemma's uses."""
    if pos == NOUN:
        if word in _PLURALS_WITHOUT_AN_ENDING:
            return "nouns", 1.0
        return ("noun", 0.75) if word == lemma else ("nouns", 0.25)
    if pos == VERB:
        if word == lemma:
            return "verb", 0.25
        if word.endswith(("ing", "s")):
            return "verbing" if word.endswith("ing") else "verbs", 0.25
        # Captions are in the present tense, where "saw" and "ground" are mostly nouns.
        return "verbed", 0.25 if word.endswith(("ed", "n")) else 0.02
    if pos == ADJECTIVE and word.endswith("ing"):
        # WordNet has adjectives such as "swimming" (in tears), which a caption seldom means.
        return "adjective", 0.02
    return {ADJECTIVE: "adjective", ADVERB: "adverb"}[pos], 1.0 if word == lemma else 0.05


def _guess(word: str) -> str:
    """A word that WordNet lacks is never scored, but its neighbours' tags depend on its own."""
    endings = {"ing": "verbing", "ed": "verbed", "ly": "adverb", "s": "nouns"}
    return next((tag for ending, tag in endings.items() if word.endswith(ending)), "noun")


def _step(state: _State, tag: str) -> tuple[_State, float]:
    previous, had_verb = state
    row = grammar.FOLLOWERS[previous].split()
    gain = float(row[row.index(tag) + 1]) if tag in row else 0.0
    if had_verb and tag in _FINITE and previous in ("noun", "nouns"):
        gain += _SECOND_VERB_IN_A_CLAUSE
    if tag in _FINITE and previous in ("a", "the", "adjective"):
        gain += _VERB_AFTER_AN_ARTICLE
    if tag == "stop" and not had_verb:
        gain += _SENTENCE_WITHOUT_A_VERB
    has_verb = tag in _FINITE or (had_verb and tag not in _OPENS_A_CLAUSE)
    return (tag, has_verb), gain


_FUNCTION_WORDS = {tag: set(words.split()) for tag, words in grammar.FUNCTION_WORDS.items()}
_ANY_FUNCTION_WORD = set().union(*_FUNCTION_WORDS.values())
STEPS = {
    (previous, had_verb): {tag: _step((previous, had_verb), tag) for tag in grammar.FOLLOWERS}
    for previous in grammar.FOLLOWERS
    for had_verb in (False, True)
}
