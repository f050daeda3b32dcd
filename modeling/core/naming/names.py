"""A name, what was found of it, and the sentence that it stands for."""

from dataclasses import dataclass

from curation.core.scoring.tagger import split_words, tag_words
from curation.core.scoring.text import clean_caption

__all__ = ["SOURCES", "Name", "statement"]

SOURCES = {
    "caption": "a phrase of the videos' captions",
    "wordnet": "a phrase made more general by WordNet",
    "either": "two phrases, each true of some of the videos",
    "bank": "a caption of the bank",
    "run": "a trained run's caption",
    "pairwise": "captions merged in pairs",
    "none": "nothing: the videos have no captions",
}


@dataclass(frozen=True)
class Name:
    """`text` is empty, and `source` "none", only where no video has a caption.

    `checked` are the members that were sampled, and `misfits` those of them that the name does not
    hold for: positions in the videos given, or rows of the vectors in a tree. `neighbour_share` is
    the share of the sampled outsiders that it holds for too, and None where there were none.
    """

    text: str
    source: str
    checked: tuple[int, ...] = ()
    misfits: tuple[int, ...] = ()
    neighbour_share: float | None = None

    @property
    def share(self) -> float | None:
        """Of the checked members, the share that the name holds for."""
        return 1 - len(self.misfits) / len(self.checked) if self.checked else None


def statement(name: str) -> str:
    """The sentence that a name claims of a video: "rowing" claims "Someone is rowing."."""
    text = clean_caption(name).rstrip(". ")
    words = split_words(text)
    tags = tag_words(words)
    if not words or {"be", "verbs", "have", "modal"} & set(tags):
        return f"{text[:1].upper()}{text[1:]}."
    if tags[0] == "verbing":
        return f"Someone is {text}."
    return f"There {'are' if tags[0] == 'nouns' else 'is'} {text}."
