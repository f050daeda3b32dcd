"""How far a group's videos bear out the words of a sentence."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import chain, count
from statistics import fmean

import numpy as np

from curation.core.encoders import SentenceVectors
from groupcap_common.progress import Progress
from groupcap_common.vectors import unit
from modeling.core.consensus.agreement import rarity
from modeling.core.consensus.phrases import base_forms
from modeling.core.consensus.vectors import Query, Video, Videos

_MIN_RARITY = 1.0


class Words:
    """Each content word's vector, and how rare it is in the bank."""

    def __init__(self, bank: Sequence[str], encoder: SentenceVectors) -> None:
        self._encoder = encoder
        self._size = len(bank)
        self._uses = Counter(word for caption in bank for word in base_forms(caption))
        self.vectors: dict[str, np.ndarray] = {}
        self.rarity = cache(self._rarity)
        self._weight = lru_cache(maxsize=1 << 15)(self._video_weight)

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

    def _rarity(self, word: str) -> float:
        return float(rarity(self._uses[word], self._size))

    def video_weights(self, videos: Videos, shares: Sequence[float] | float = 1.0) -> np.ndarray:
        """Shares that sum to 1. "A man is talking" says little, having no word that is rare."""
        weights = np.array([self._weight(video) for video in videos]) * shares
        return (weights / weights.sum()).astype(np.float32)

    def _video_weight(self, video: Video) -> float:
        """A word that the bank lacks is no help in finding its captions, and is often a slip."""
        rarest = [
            max((self.rarity(word) for word in base_forms(text) if word in self._uses), default=0.0)
            for text in video
        ]
        return max(fmean(rarest), _MIN_RARITY) ** 2


class Evidence:
    """`vectors` has one unit row for each of the group's own videos."""

    def __init__(self, query: Query, vectors: np.ndarray, words: Words) -> None:
        self._words = words
        self._vectors = vectors
        self.weights = words.video_weights(query.videos)
        self.around_weights = words.video_weights(query.around, query.shares)
        self._query = unit(self.weights @ vectors)
        self._mentions = [_mentions(video) for video in query.videos]
        self._around: dict[str, float] = defaultdict(float)
        for video, weight in zip(query.around, self.around_weights.tolist(), strict=True):
            for word, share in _mentions(video).items():
                self._around[word] += weight * share

    def features(self, sentences: Sequence[str]) -> dict[str, np.ndarray]:
        """A value for each sentence, scaled to like sizes so that one penalty suits all weights."""
        words, parts, mass = self._content(sentences)
        vectors = np.reshape([self._words.vector(word) for word in words], (-1, len(self._query)))
        by_word = self._mentioned(words) | {
            "topic": 3 * vectors @ self._query,
            "shared_topic": 3 * (self._vectors @ vectors.T).min(axis=0),
            "around_support": np.sqrt([self._around.get(word, 0) for word in words]),
        }
        lengths = np.array([len(sentence.split()) for sentence in sentences])
        means = {name: parts @ values for name, values in by_word.items()}
        return means | {"detail": mass / 10, "length": lengths / 5}

    def mentioned(self, sentences: Sequence[str]) -> dict[str, np.ndarray]:
        """The features `support` and `shared` alone, which need no vectors."""
        words, parts, _ = self._content(sentences)
        return {name: parts @ values for name, values in self._mentioned(words).items()}

    def _mentioned(self, words: list[str]) -> dict[str, np.ndarray]:
        # The root makes the first mention count for more than the tenth.
        shares = np.sqrt([[video.get(word, 0) for word in words] for video in self._mentions])
        return {"support": self.weights @ shares, "shared": shares.min(axis=0)}

    def _content(self, sentences: Sequence[str]) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The content words, each one's part of each sentence's rarity, and those rarities."""
        own = list(map(base_forms, sentences))
        columns: dict[str, int] = defaultdict(count().__next__)
        used = list(map(columns.__getitem__, chain.from_iterable(own)))
        rarities = np.zeros((len(sentences), len(columns)))
        rarities[np.repeat(np.arange(len(own)), list(map(len, own))), used] = 1
        rarities *= list(map(self._words.rarity, columns))
        mass = rarities.sum(axis=1)
        return list(columns), rarities / np.where(mass, mass, 1)[:, None], mass


@lru_cache(maxsize=1 << 15)
def _mentions(video: Video) -> dict[str, float]:
    """The share of a video's captions that hold each word."""
    counts = Counter(word for text in video for word in base_forms(text))
    return {word: uses / len(video) for word, uses in counts.items()}
