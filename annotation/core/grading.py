"""Answers against known ones and against each other, by their words. No model is loaded."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

from annotation.core.coach import hints
from curation.core.caption_text import MAX_TYPED_CHARACTERS
from curation.core.errors import InputError
from curation.core.scoring import wordnet
from curation.core.scoring.tagger import nouns_and_verbs

__all__ = ["Grade", "KnownAnswer", "agreement", "grade", "overlap"]

# Nearly every caption has one of these, so sharing one shows nothing.
_IN_ANY_CAPTION = {
    *("person", "people", "man", "woman", "boy", "girl", "guy", "lady", "kid", "child"),
    *("someone", "something", "thing", "video", "clip", "group", "do", "use", "show", "get"),
}
_LEAST_OVERLAP = 0.4


@dataclass(frozen=True)
class KnownAnswer:
    """Good captions of a check or practice group. With none, its videos share nothing."""

    captions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for caption in self.captions:
            if not _ideas(caption):
                raise InputError(
                    f"{caption!r:.60} names no particular thing or action, so no answer could "
                    "match it. Write a more specific known answer, in English."
                )


@dataclass(frozen=True)
class Grade:
    """`feedback` gives the answer away: show it in a practice round, never after a check."""

    passed: bool
    feedback: str


def grade(
    answer: str | None, known: KnownAnswer, *, single_video: bool = False, contrastive: bool = False
) -> Grade:
    """None is "nothing in common". It catches inattention, and is blind to a subtle error."""
    if not known.captions and contrastive:
        return Grade(answer is None, "Nothing sets these targets apart, and it is fine to say so.")
    if not known.captions:
        if answer is None:
            return Grade(True, "Right: these videos have nothing in common.")
        return Grade(False, "These videos have nothing in common, and it is fine to say so.")
    example = f"One good answer is: {known.captions[0]}"
    if answer is None and contrastive:
        return Grade(False, f"Something does set these targets apart. {example}")
    if answer is None:
        return Grade(False, f"These videos do have something in common. {example}")
    # A hint that a known answer also gets is no fault here.
    allowed = {
        hint.code for caption in known.captions for hint in hints(caption, contrastive=contrastive)
    }
    found = hints(answer, single_video=single_video, contrastive=contrastive)
    if broken := [hint for hint in found if hint.code not in allowed]:
        return Grade(False, f"{broken[0].message} {example}")
    if max(overlap(answer, caption) for caption in known.captions) < _LEAST_OVERLAP:
        missed = "what the video shows" if single_video else "what the videos share"
        missed = "what sets the targets apart" if contrastive else missed
        return Grade(False, f"That seems to miss {missed}. {example}")
    return Grade(True, f"Well done. {example}")


def overlap(first: str, second: str) -> float:
    """From 0 to 1: the share of both captions' nouns and verbs with a synonym in the other."""
    ours, theirs = _ideas(first), _ideas(second)
    if not (ours and theirs):
        return 0.0
    matched = sum(any(idea & other for other in theirs) for idea in ours)
    matched += sum(any(idea & other for other in ours) for idea in theirs)
    return matched / (len(ours) + len(theirs))


def agreement(answers: Sequence[str | None]) -> float | None:
    """The mean overlap of each pair of a group's answers; None for fewer than two.

    An answer of None, "nothing in common", agrees only with another.
    """
    pairs = [
        float(a is b) if a is None or b is None else overlap(a, b)
        for a, b in combinations(answers, 2)
    ]
    return fmean(pairs) if pairs else None


def _ideas(caption: str) -> set[frozenset[str | int]]:
    """Each noun or verb as its base forms and its commonest senses."""
    ideas: set[frozenset[str | int]] = set()
    for token in nouns_and_verbs(caption[:MAX_TYPED_CHARACTERS]):
        forms = {token.word}
        for pos in (wordnet.NOUN, wordnet.VERB):
            forms.update(wordnet.lemmas(token.word, pos))
        if not forms & _IN_ANY_CAPTION:
            ideas.add(frozenset([*forms, *wordnet.synsets(token.word, token.pos)[:2]]))
    return ideas
