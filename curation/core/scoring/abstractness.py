"""Abstractness (Takahashi et al. 2024): how far a group caption's words lie from its videos' own.

Each noun and verb of a video's caption takes its best WordNet path similarity to a noun or verb of
the group caption. These are averaged over the caption, then over all the captions. Abstractness is
one minus that.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

from curation.core.errors import InputError
from curation.core.scoring import wordnet
from curation.core.scoring.tagger import Token, nouns_and_verbs

__all__ = [
    "CONVENTIONS",
    "DEFAULT_CONVENTION",
    "AbstractnessScorer",
    "Explanation",
    "MarkedWord",
]

DEFAULT_CONVENTION = "tagged-pos"
CONVENTIONS = (DEFAULT_CONVENTION, "any-pos")

# Raise it with any change to the tagger, its grammar or the table that can change a score.
_VERSION = 1


@dataclass(frozen=True)
class MarkedWord:
    """A noun (`n`) or verb (`v`) at `[start:end]` of its caption, and the word nearest to it.

    For a video's word, `match` is in the group caption; for the group caption's, in any video's.
    It is None where WordNet has no path to any.
    """

    start: int
    end: int
    text: str
    pos: str
    match: str | None
    similarity: float


@dataclass(frozen=True)
class Explanation:
    """The words behind a score. `videos[v][c]` holds those of video v's caption c."""

    value: float | None
    caption: list[MarkedWord]
    videos: list[list[list[MarkedWord]]]


class _Word(NamedTuple):
    token: Token
    synset: int


class AbstractnessScorer:
    """Thread-safe. The paper names no word sense, so a convention does.

    `tagged-pos` takes the first sense of the part of speech that the word has in its sentence.
    `any-pos` takes the first of any, as NLTK's `synsets(word)[0].path_similarity` does. That
    misreads many verbs as nouns, but agrees better with AbstrActs' released values.
    """

    def __init__(self, convention: str = DEFAULT_CONVENTION) -> None:
        if convention not in CONVENTIONS:
            raise InputError(
                f"There is no abstractness convention {convention!r}. "
                f"Choose {' or '.join(CONVENTIONS)}."
            )
        self.convention = convention
        self.signature = f"abstractness:{_VERSION}|convention:{convention}|wordnet:3.0"
        self._any_pos = convention == "any-pos"

    def score(self, caption: str, video_captions: Sequence[Sequence[str]]) -> float | None:
        """From 0 to 1, given one sequence of captions a video.

        None when the group caption, or every one of the videos' captions, has no noun or verb that
        WordNet knows.
        """
        targets = {word.synset for word in _words(caption, self._any_pos)}
        sentences = [_words(text, self._any_pos) for texts in video_captions for text in texts]
        if not targets or not any(sentences):
            return None
        best = {
            synset: max(_similarity(synset, target, self._any_pos) for target in targets)
            for synset in {word.synset for words in sentences for word in words}
        }
        return 1 - fmean([fmean([best[w.synset] for w in words]) for words in sentences if words])

    def explain(self, caption: str, video_captions: Sequence[Sequence[str]]) -> Explanation:
        own = self._spellings([caption])
        theirs = self._spellings([text for texts in video_captions for text in texts])
        return Explanation(
            value=self.score(caption, video_captions),
            caption=self._mark(caption, theirs),
            videos=[[self._mark(text, own) for text in texts] for texts in video_captions],
        )

    def _spellings(self, texts: Sequence[str]) -> dict[int, str]:
        """Each synset in the texts, as it is first written."""
        spellings: dict[int, str] = {}
        for text in texts:
            for token, synset in _words(text, self._any_pos):
                spellings.setdefault(synset, text[token.start : token.end])
        return spellings

    def _mark(self, text: str, candidates: dict[int, str]) -> list[MarkedWord]:
        marked = []
        for (_, pos, start, end), synset in _words(text, self._any_pos):
            match, best = None, 0.0
            for candidate, spelling in candidates.items():
                if (similarity := _similarity(synset, candidate, self._any_pos)) > best:
                    match, best = spelling, similarity
            marked.append(MarkedWord(start, end, text[start:end], pos, match, best))
        return marked


# A video is in several groups, so its captions come round again.
@lru_cache(maxsize=1 << 15)
def _words(text: str, any_pos: bool) -> tuple[_Word, ...]:
    return tuple(
        _Word(token, synset)
        for token in nouns_and_verbs(text)
        if (synset := _sense(token.word, None if any_pos else token.pos)) is not None
    )


@lru_cache(maxsize=1 << 16)
def _sense(word: str, pos: str | None) -> int | None:
    if pos and (lemmas := wordnet.lemmas(word, pos)):
        # The commonest base form: "men" is the plural of "man" before it is a work force.
        word = max(lemmas, key=lambda lemma: wordnet.use_count(lemma, pos))
    return next(iter(wordnet.synsets(word, pos)), None)


@lru_cache(maxsize=1 << 18)
def _similarity(first: int, second: int, shared_root: bool) -> float:
    distance = wordnet.path_distance(first, second, shared_root=shared_root)
    return 0.0 if distance is None else 1 / (1 + distance)
