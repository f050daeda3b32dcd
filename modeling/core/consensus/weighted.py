"""The weighted method: answer with the sentence whose expected CIDEr-D is highest.

A pool holds the nearest bank captions, and sentences built from the videos' own. A small
log-linear model says how likely each is to resemble the group's true caption. Every sentence of
the pool is then both a candidate and, by that likelihood, a reference.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from curation.core.encoders import TextEncoder
from jobs.progress import Progress, silent
from modeling.core.consensus.agreement import Agreement
from modeling.core.consensus.descriptions import gist
from modeling.core.consensus.evidence import Evidence, Words
from modeling.core.consensus.phrases import actions_in, general_opening, is_progressive
from modeling.core.consensus.vectors import Videos, Whitening, nearest, unit, video_vectors
from modeling.core.consensus.weights import WEIGHTS

__all__ = ["Pool", "WeightedMethod"]

_BUILT_SENTENCES = 50
_LONGEST_PREDICATE = 9
# Built sentences read "a person is ...", so they join the pool only where the bank's often do.
_LEAST_PROGRESSIVE_SHARE = 0.25


@dataclass(frozen=True)
class Pool:
    sentences: list[str]
    features: np.ndarray  # (sentences, weights), in the order of WEIGHTS
    agreement: np.ndarray  # (as candidate, as reference)

    def best(self, weights: np.ndarray) -> str:
        scores = self.features @ weights
        return self.sentences[(self.agreement @ np.exp(scores - scores.max())).argmax()]


class WeightedMethod:
    """`videos` holds, for each of the bank's `captions`, what is known of its own videos."""

    def __init__(
        self,
        captions: Sequence[str],
        videos: Sequence[Videos],
        neighbours: int,
        encoder: TextEncoder,
        progress: Progress,
    ) -> None:
        self._neighbours = neighbours
        self._encoder = encoder
        keys = [_plain(caption) for caption in captions]
        self._counts = Counter(keys)
        self._keys = list(self._counts)
        self._spellings = dict(zip(reversed(keys), reversed(captions), strict=True))
        self._builds = sum(map(is_progressive, keys)) >= _LEAST_PROGRESSIVE_SHARE * len(keys)
        self._capitals = 2 * sum(caption[0].isupper() for caption in captions) > len(captions)
        self._stops = 2 * sum(caption.endswith(".") for caption in captions) > len(captions)
        self._agreement = Agreement(keys)
        self._words = Words(self._keys, encoder)

        self._vectors = encoder.encode(self._keys, progress)
        self._whiten = Whitening(self._vectors)
        self._whitened = self._whiten(self._vectors)

        videos = [_gists(group) for group in videos]
        means = video_vectors(encoder, videos, progress)
        sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(encoder.width, np.float32))
        for key, group in zip(keys, videos, strict=True):
            for video in group:
                sums[key] += self._whiten(unit(means[video]))
        self._bank_videos = {key: unit(vector) for key, vector in sums.items()}

    def caption(self, groups: Sequence[Videos], progress: Progress) -> list[str]:
        weights = np.array(list(WEIGHTS.values()))
        return [self.spell(pool.best(weights)) for pool in self.pools(groups, progress)]

    def spell(self, sentence: str) -> str:
        """A bank caption as it was written, and a built one in the bank's manner."""
        styled = (sentence.capitalize() if self._capitals else sentence) + "." * self._stops
        return self._spellings.get(sentence, styled)

    def pools(self, groups: Sequence[Videos], progress: Progress = silent) -> Iterator[Pool]:
        groups = [_gists(videos) for videos in groups]
        means = video_vectors(self._encoder, groups, progress)
        self._words.learn((text for video in means for text in video), progress)
        for done, videos in enumerate(groups):
            progress("Choosing captions", done, len(groups))
            vectors = unit(np.stack([means[video] for video in videos]))
            evidence = Evidence(videos, vectors, self._words)
            rows = self._retrieved(vectors, evidence)
            if self._builds:
                rows += self._built(videos, evidence)
            rows = rows or [_own(text, evidence) for video in videos for text in video]
            sentences = [sentence for sentence, _ in rows]
            features = np.array([[row.get(name, 0.0) for name in WEIGHTS] for _, row in rows])
            yield Pool(sentences, features, self._agreement.table(sentences, sentences))

    def _retrieved(self, vectors: np.ndarray, evidence: Evidence) -> list[tuple[str, dict]]:
        found = nearest(self._vectors @ unit(vectors.mean(axis=0)), self._neighbours)
        keys = [self._keys[row] for row in found]
        query = unit(self._whiten(vectors).mean(axis=0))
        alike = {key: self._bank_videos[key] @ query for key in keys if key in self._bank_videos}
        # Taken about their mean, so that a caption whose videos are unknown loses nothing.
        usual = sum(alike.values()) / max(len(alike), 1)
        return [
            (
                key,
                {
                    "similarity": 10 * similarity,
                    "repeats": math.log(self._counts[key]),
                    "bank_videos": 10 * (alike.get(key, usual) - usual),
                    **evidence.features(key),
                },
            )
            for key, similarity in zip(keys, self._whitened[found] @ query, strict=True)
        ]

    def _built(self, videos: Videos, evidence: Evidence) -> list[tuple[str, dict]]:
        sentences = dict.fromkeys(
            action.sentence(opening, end)
            for video in videos
            for text in video
            for action in actions_in(text)
            for opening in (general_opening(action.opening), action.opening)
            for end in action.ends
            if end <= _LONGEST_PREDICATE
        )
        rows = [_own(sentence, evidence) for sentence in sentences]
        return sorted(rows, key=lambda row: -row[1]["support"])[:_BUILT_SENTENCES]


def _own(sentence: str, evidence: Evidence) -> tuple[str, dict]:
    features = evidence.features(sentence)
    return sentence, {"own": 1.0, **features, **{f"own_{k}": v for k, v in features.items()}}


def _plain(caption: str) -> str:
    return caption.lower().rstrip(". ")


def _gists(videos: Videos) -> Videos:
    return tuple(tuple(map(gist, video)) for video in videos)
