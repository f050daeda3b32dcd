"""METEOR as NLTK computes it. Its values are not those of METEOR 1.5."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

from curation.core.scoring.wordnet import synonyms

__all__ = ["meteor_nltk"]

Tokens = Sequence[str]


def meteor_nltk(prediction: Tokens, references: Sequence[Tokens]) -> float:
    """Times 100, against the reference that scores best."""
    # NLTK takes most of a second to import, and pages that only show scores never need it.
    from nltk.translate.meteor_score import meteor_score

    lexicon = _lexicon()
    return 100 * meteor_score(references, prediction, stemmer=lexicon, wordnet=lexicon)


class _Synonyms:
    """Stands for both a synset and a lemma, so that NLTK reads our table and downloads nothing."""

    def __init__(self, word: str) -> None:
        self._word = word

    def name(self) -> str:
        return self._word

    def lemmas(self) -> list["_Synonyms"]:
        return _lemmas(self._word)


@lru_cache(maxsize=50_000)
def _lemmas(word: str) -> list[_Synonyms]:
    return [_Synonyms(synonym) for synonym in sorted(synonyms(word))]


class _Lexicon:
    def __init__(self) -> None:
        from nltk.stem.porter import PorterStemmer

        self.stem = lru_cache(maxsize=50_000)(PorterStemmer().stem)

    def synsets(self, word: str) -> list[_Synonyms]:
        return [_Synonyms(word)]


@cache
def _lexicon() -> Any:
    return _Lexicon()
