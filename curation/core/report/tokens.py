"""The words of captions, and their verbs and nouns in base form."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from curation.core.languages import units
from curation.core.mining.lexicon import noun_lemma, verb_lemma
from curation.core.mining.phrases import command_in, words_of
from curation.core.scoring.tagger import nouns_and_verbs_of_each
from curation.core.scoring.text import clean_caption
from curation.core.scoring.wordnet import VERB

_CAPTIONS_PER_BATCH = 5_000


def words_in(caption: str) -> list[str]:
    """In lower case, without the punctuation around them. In unspaced scripts, the characters."""
    return [word for unit in units(clean_caption(caption)) if (word := _bare(unit))]


def vocabulary(captions: Iterable[str]) -> set[str]:
    return {word for caption in set(captions) for word in words_in(caption)}


def lemmas_in(captions: Sequence[tuple[str, bool]]) -> Iterator[set[tuple[str, str]]]:
    """Each English caption's base forms, with WordNet's part of speech.

    A caption comes with whether it is a mined phrase. Such a phrase, like a command, is given a
    subject, or the tagger would take "heat" in "heat oil" for a noun.
    """
    for start in range(0, len(captions), _CAPTIONS_PER_BATCH):
        sentences = [
            f"they {text}" if is_phrase or command_in(words_of(text)) else text
            for text, is_phrase in captions[start : start + _CAPTIONS_PER_BATCH]
        ]
        for tokens in nouns_and_verbs_of_each(sentences):
            yield {
                ((verb_lemma(word) or word) if pos == VERB else noun_lemma(word), pos)
                for word, pos, _, _ in tokens
            }


@lru_cache(maxsize=1 << 16)
def _bare(unit: str) -> str:
    # Marks stay, since many scripts end a word in one.
    around = "".join(letter for letter in unit if unicodedata.category(letter)[0] not in "LMN")
    return unit.strip(around).lower()
