"""How far a group's videos bear out the words of a sentence."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

import numpy as np

from curation.core.encoders import SentenceVectors
from groupcap_common.progress import Progress
from modeling.core.consensus.agreement import rarity
from modeling.core.consensus.phrases import base_forms
from modeling.core.consensus.vectors import Videos, unit

_MIN_RARITY = 1.0


class Words:
    """Each content word's vector, and how rare it is in the bank."""

    def __init__(self, bank: Sequence[str], encoder: SentenceVectors) -> None:
        self._encoder = encoder
        self._size = len(bank)
        self._uses = Counter(word for caption in bank for word in base_forms(caption))
        self.vectors: dict[str, np.ndarray] = {}

    def learn(self, texts: Iterable[str], progress: Progress) -> None:
        def report(stage: str, done: int = 0, total: int = 0) -> None:
            progress("Encoding words", done, total)

        words = {word for text in texts for word in base_forms(text)} | self._uses.keys()
        new = sorted(words - self.vectors.keys())
        self.vectors |= zip(new, self._encoder.encode(new, report), strict=True)

    def vector(self, word: str) -> np.ndarray:
        # A built sentence can hold a word that no caption did, such as "person".
        if word not in self.vectors:
            self.vectors[word] = self._encoder.encode([word])[0]
        return self.vectors[word]

    def rarity(self, word: str) -> float:
        return rarity(self._uses[word], self._size)

    def video_weights(self, videos: Videos) -> np.ndarray:
        """Shares that sum to 1. "A man is talking" says little, having no word that is rare.

        A word that the bank lacks is no help in finding its captions, and is often a slip.
        """
        rarest = [[self._rarest(text) for text in video] for video in videos]
        weights = np.array([max(fmean(values), _MIN_RARITY) ** 2 for values in rarest])
        return (weights / weights.sum()).astype(np.float32)

    def _rarest(self, text: str) -> float:
        return max((self.rarity(w) for w in base_forms(text) if w in self._uses), default=0.0)


class Evidence:
    """`vectors` has one unit row for each of the `videos`."""

    def __init__(self, videos: Videos, vectors: np.ndarray, words: Words) -> None:
        self._words = words
        self._vectors = vectors
        self.weights = words.video_weights(videos)
        self._query = unit(self.weights @ vectors)
        self._mentions = [
            (Counter(word for text in video for word in base_forms(text)), len(video))
            for video in videos
        ]
        self._known: dict[str, tuple[float, ...]] = {}

    def features(self, sentence: str) -> dict[str, float]:
        """Scaled to like sizes, so that one penalty suits all their weights."""
        rows = [self._word(word) for word in base_forms(sentence)] or [(0.0,) * 5]
        mass, support, shared, topic, shared_topic = map(sum, zip(*rows, strict=True))
        return {
            "support": support / (mass or 1),
            "shared": shared / (mass or 1),
            "topic": 3 * topic / (mass or 1),
            "shared_topic": 3 * shared_topic / (mass or 1),
            "detail": mass / 10,
            "length": len(sentence.split()) / 5,
        }

    def _word(self, word: str) -> tuple[float, ...]:
        """The word's rarity, and its four measures weighted by that."""
        if word not in self._known:
            # The root makes the first mention count for more than the tenth.
            shares = [math.sqrt(counts[word] / captions) for counts, captions in self._mentions]
            vector = self._words.vector(word)
            topic, shared_topic = float(self._query @ vector), float((self._vectors @ vector).min())
            measures = 1.0, float(self.weights @ shares), min(shares), topic, shared_topic
            self._known[word] = tuple(self._words.rarity(word) * value for value in measures)
        return self._known[word]
