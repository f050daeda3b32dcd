"""The weighted method: answer with the sentence whose expected CIDEr-D is highest.

A pool holds the nearest bank captions, and sentences built from the videos' own. A small
log-linear model says how likely each is to resemble the group's true caption. Every sentence of
the pool is then both a candidate and, by that likelihood, a reference.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from curation.core.encoders import SentenceVectors
from curation.core.scoring.tagger import split_words, tag_ahead
from groupcap_common.progress import Progress, silent
from modeling.core.consensus.agreement import Agreement
from modeling.core.consensus.bank import Bank
from modeling.core.consensus.descriptions import gist
from modeling.core.consensus.evidence import Evidence, Words
from modeling.core.consensus.phrases import actions_in, general_opening
from modeling.core.consensus.vectors import Videos, nearest, unit, video_vectors
from modeling.core.consensus.weights import WEIGHTS

_BUILT_SENTENCES = 50
_MAX_PREDICATE_LENGTH = 9
_RIVALS = 10
# CIDEr does not ask whether a caption is true, so words that every video bears out earn extra.
_SHARED_BONUS = 0.4
_SHARED = list(WEIGHTS).index("shared")

_Row = tuple[str, dict[str, float]]


@dataclass(frozen=True)
class Pool:
    sentences: list[str]
    features: np.ndarray  # (sentences, weights), in the order of WEIGHTS
    agreement: np.ndarray  # (as candidate, as reference)
    allowed: np.ndarray  # (sentences,): whether it may be the answer

    def best(self, weights: np.ndarray) -> str:
        scores = self.features @ weights
        expected = self.agreement @ np.exp(scores - scores.max())
        bonus = np.exp(_SHARED_BONUS * self.features[:, _SHARED])
        return self.sentences[(expected * bonus * self.allowed).argmax()]


class WeightedMethod:
    def __init__(self, bank: Bank, neighbours: int, encoder: SentenceVectors) -> None:
        self._bank = bank
        self._neighbours = neighbours
        self._encoder = encoder
        self._agreement = Agreement(
            np.repeat(np.array(bank.sentences, object), bank.repeats).tolist()
        )
        self._words = Words(bank.sentences, encoder)

    def caption(self, groups: Sequence[Videos], progress: Progress) -> list[str]:
        weights = np.array(list(WEIGHTS.values()))
        return [self._bank.spell(pool.best(weights)) for pool in self.pools(groups, progress)]

    def pools(self, groups: Sequence[Videos], progress: Progress = silent) -> Iterator[Pool]:
        groups = [_gists(videos) for videos in groups]
        means = video_vectors(self._encoder, groups, progress)
        self._words.learn((text for video in means for text in video), progress)
        for done, videos in enumerate(groups):
            progress("Choosing captions", done, len(groups))
            vectors = unit(np.stack([means[video] for video in videos]))
            evidence = Evidence(videos, vectors, self._words)
            rows = self._retrieved(vectors, evidence)
            if self._bank.progressive:
                rows += _built(videos, evidence, rows[:_RIVALS])
            rows = rows or [_own(text, evidence) for video in videos for text in video]
            sentences = [sentence for sentence, _ in rows]
            features = np.array([[row.get(name, 0.0) for name in WEIGHTS] for _, row in rows])
            allowed = np.array([not row.get("disputed") for _, row in rows])
            yield Pool(sentences, features, self._agreement.table(sentences, sentences), allowed)

    def _retrieved(self, vectors: np.ndarray, evidence: Evidence) -> list[_Row]:
        bank = self._bank
        query = unit(evidence.weights @ bank.whiten(vectors))
        similarity, context = bank.vectors @ query, bank.context_similarity(query)
        return [
            (
                bank.sentences[row],
                {
                    "similarity": 10 * similarity[row],
                    "context": 10 * context[row],
                    "repeats": math.log(bank.repeats[row]),
                    **evidence.features(bank.sentences[row]),
                },
            )
            for row in nearest(similarity + context, self._neighbours)
        ]


def _built(videos: Videos, evidence: Evidence, rivals: Sequence[_Row]) -> list[_Row]:
    """Encoding these would take longer than all the rest, so they borrow the rivals' likeness."""
    tag_ahead(split_words(text) for video in videos for text in video)
    # "A woman is" may open the answer only if every video's captions name a woman.
    disputed = {
        action.sentence(opening, end): opening != general_opening(opening)
        and not evidence.features(opening)["shared"]
        for video in videos
        for text in video
        for action in actions_in(text)
        for opening in (general_opening(action.opening), action.opening)
        for end in action.ends
        if end <= _MAX_PREDICATE_LENGTH
    }
    similarity, context = (
        fmean([row[name] for _, row in rivals] or [0.0]) for name in ("similarity", "context")
    )
    borrowed = {"similarity": similarity, "context": context, "own_rivals": similarity}
    rows = sorted((_own(text, evidence) for text in disputed), key=lambda row: -row[1]["support"])
    return [
        (text, row | borrowed | {"disputed": disputed[text]})
        for text, row in rows[:_BUILT_SENTENCES]
    ]


def _own(sentence: str, evidence: Evidence) -> _Row:
    features = evidence.features(sentence)
    return sentence, {"own": 1.0, **features, **{f"own_{k}": v for k, v in features.items()}}


def _gists(videos: Videos) -> Videos:
    return tuple(tuple(map(gist, video)) for video in videos)
