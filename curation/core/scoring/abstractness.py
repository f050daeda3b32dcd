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
from curation.core.scoring.senses import Sense, sense_of, similarity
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
_ITEMS_AT_ONCE = 1000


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
    sense: Sense


class AbstractnessScorer:
    """Thread-safe. The paper names no word sense, so a convention does.

    `tagged-pos` takes the first sense of the part of speech that the word has in its sentence, and
    compares nouns with nouns and verbs with verbs. `any-pos` takes the first sense of any part of
    speech, as NLTK's `synsets(word)[0].path_similarity` does. That misreads many verbs as nouns,
    but agrees better with AbstrActs' released values.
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
        targets = {word.sense for word in _words(caption, self._any_pos)}
        sentences = [_words(text, self._any_pos) for texts in video_captions for text in texts]
        if not targets or not any(sentences):
            return None
        best = {
            sense: max(similarity(sense, target) for target in targets)
            for sense in {word.sense for words in sentences for word in words}
        }
        return 1 - fmean([fmean([best[w.sense] for w in words]) for words in sentences if words])

    def score_many(self, items: Sequence[tuple[str, Sequence[str]]]) -> list[float | None]:
        """`score` for each (group caption, all its videos' captions), and far quicker."""
        known = ([one for one in each if one is not None] for each in self.score_each(items))
        return [fmean(values) if values else None for values in known]

    def score_each(self, items: Sequence[tuple[str, Sequence[str]]]) -> list[list[float | None]]:
        """For each (group caption, videos' captions), `score` against each of those alone."""
        from curation.core.scoring.bulk_abstractness import score_each

        return [
            values
            for start in range(0, len(items), _ITEMS_AT_ONCE)
            for values in score_each(items[start : start + _ITEMS_AT_ONCE], self._any_pos)
        ]

    def explain(self, caption: str, video_captions: Sequence[Sequence[str]]) -> Explanation:
        own = self._spellings([caption])
        theirs = self._spellings([text for texts in video_captions for text in texts])
        return Explanation(
            value=self.score(caption, video_captions),
            caption=self._mark(caption, theirs),
            videos=[[self._mark(text, own) for text in texts] for texts in video_captions],
        )

    def _spellings(self, texts: Sequence[str]) -> dict[Sense, str]:
        """Each sense in the texts, as it is first written."""
        spellings: dict[Sense, str] = {}
        for text in texts:
            for token, sense in _words(text, self._any_pos):
                spellings.setdefault(sense, text[token.start : token.end])
        return spellings

    def _mark(self, text: str, candidates: dict[Sense, str]) -> list[MarkedWord]:
        marked = []
        for (_, pos, start, end), sense in _words(text, self._any_pos):
            match, best = None, 0.0
            for candidate, spelling in candidates.items():
                if (nearness := similarity(sense, candidate)) > best:
                    match, best = spelling, nearness
            marked.append(MarkedWord(start, end, text[start:end], pos, match, best))
        return marked


# A video is in several groups, so its captions come round again.
@lru_cache(maxsize=1 << 15)
def _words(text: str, any_pos: bool) -> tuple[_Word, ...]:
    return tuple(
        _Word(token, sense)
        for token in nouns_and_verbs(text)
        if (sense := sense_of(token.word, None if any_pos else token.pos)) is not None
    )
