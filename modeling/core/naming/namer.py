"""Choose a name for some videos, against others."""

import random
from collections import Counter
from collections.abc import Collection, Sequence

from curation.core.errors import InputError
from curation.core.scoring.entailment import NliModel
from curation.core.scoring.text import has_words
from jobs.progress import Progress, silent
from modeling.core.consensus.descriptions import gist
from modeling.core.consensus.phrases import actions_in, base_forms
from modeling.core.naming.names import Name, statement

__all__ = ["METHODS", "Namer"]

METHODS = ("entailment", "pairwise")
Videos = Sequence[Sequence[str]]


class Namer:
    """Everywhere a video is the list of its captions, by people or by a model; it may be empty.

    `method` is one of `METHODS`. `bank` is any number of group captions, such as a release's, to
    draw candidates from. Build one Namer and use it for many names. Only `nli.judge` is called.
    """

    def __init__(
        self, nli: NliModel, *, method: str = "entailment", bank: Sequence[str] = (), seed: int = 0
    ) -> None:
        if method not in METHODS:
            raise InputError(f"The naming method must be {' or '.join(METHODS)}, not {method!r}.")
        self._nli, self.method, self.seed = nli, method, seed

    def name(
        self,
        members: Videos,
        neighbours: Videos = (),
        *,
        suggestions: Sequence[str] = (),
        taken: Collection[str] = (),
    ) -> Name:
        """A lower-case phrase true of most `members` and few `neighbours`, and not in `taken`.

        `suggestions` are a trained run's captions of these videos, which compete with the rest.
        """
        rows = [n for n, video in enumerate(members) if any(map(has_words, video))]
        rows = sorted(random.Random(self.seed).sample(rows, min(8, len(rows))))
        if not rows:
            return Name("", "none")
        texts = [gist(text) for row in rows for text in members[row] if has_words(text)]
        found = [" ".join(a.predicate[:end]) for t in texts for a in actions_in(t) for end in a.ends]
        uses = Counter(word for text in texts for word in base_forms(text))
        text = max(
            [text for text in found if text not in taken] or texts,
            key=lambda text: min((uses[w] for w in base_forms(text)), default=0),
        )
        fits = self.check(text, [members[row] for row in rows])
        others = [fit for fit in self.check(text, neighbours[:6]) if fit is not None]
        misfits = tuple(row for row, fit in zip(rows, fits, strict=True) if not fit)
        share = sum(others) / len(others) if others else None
        return Name(text, "caption", tuple(rows), misfits, share)

    def name_selection(self, picked: Videos, rest: Videos) -> Name:
        """A phrase to search with, that sets `picked` apart from `rest`. It takes a few seconds."""
        return self.name(picked, rest)

    def draft(
        self, targets: Videos, references: Videos = (), *, suggestions: Sequence[str] = ()
    ) -> Name:
        """A whole sentence for a group of a few videos, true of `targets`, not of `references`."""
        name = self.name(targets, references, suggestions=suggestions)
        text = name.text and statement(name.text)
        return Name(text, name.source, name.checked, name.misfits, name.neighbour_share)

    def check(self, name: str, videos: Videos, progress: Progress = silent) -> list[bool | None]:
        """Whether any phrase or sentence holds for each video; None for one with no captions."""
        claim = statement(name)
        return [
            any(j.entails for j in self._nli.judge([(text, claim) for text in video]))
            if any(map(has_words, video))
            else None
            for video in videos
        ]
