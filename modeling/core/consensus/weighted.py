"""The weighted method: answer with the sentence whose expected CIDEr-D is highest.

A pool holds the nearest bank captions, and sentences built from the videos' own. A small
log-linear model says how likely each is to resemble the group's true caption. Every sentence of
the pool is then both a candidate and, by that likelihood, a reference.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from curation.core.encoders import SentenceVectors
from curation.core.scoring.tagger import split_words, tag_ahead
from groupcap_common.progress import Progress, silent
from groupcap_common.vectors import unit
from modeling.core.consensus.agreement import Agreement
from modeling.core.consensus.bank import Bank
from modeling.core.consensus.descriptions import gist
from modeling.core.consensus.evidence import Evidence, Words
from modeling.core.consensus.phrases import actions_in, general_opening
from modeling.core.consensus.vectors import Query, Videos, nearest, video_vectors
from modeling.core.consensus.weights import WEIGHTS

_BUILT_SENTENCES = 50
_GROUPS_PER_BATCH = 64
_MAX_PREDICATE_LENGTH = 9
_RIVALS = 10
# CIDEr does not ask whether a caption is true, so words that every video bears out earn extra.
_SHARED_BONUS = 0.4
_SHARED = list(WEIGHTS).index("shared")

_Features = dict[str, np.ndarray]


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

    def caption(self, queries: Sequence[Query], progress: Progress) -> list[str]:
        weights = np.array(list(WEIGHTS.values()))
        return [self._bank.spell(pool.best(weights)) for pool in self.pools(queries, progress)]

    def pools(self, queries: Sequence[Query], progress: Progress = silent) -> Iterator[Pool]:
        gists = cache(lambda video: tuple(map(gist, video)))
        queries = [
            Query(tuple(map(gists, videos)), tuple(map(gists, around)), shares)
            for videos, around, shares in queries
        ]
        means = video_vectors(self._encoder, [query.around for query in queries], progress)
        self._words.learn((text for video in means for text in video), progress)
        units = {video: unit(mean) for video, mean in means.items()}
        whitened = {video: self._bank.whiten(vector) for video, vector in units.items()}
        for start in range(0, len(queries), _GROUPS_PER_BATCH):
            progress("Choosing captions", start, len(queries))
            batch = queries[start : start + _GROUPS_PER_BATCH]
            if self._bank.progressive:
                tag_ahead(split_words(t) for each in batch for video in each.videos for t in video)
            evidence, own, around = [], [], []
            for query in batch:
                found = Evidence(query, np.stack([units[v] for v in query.videos]), self._words)
                evidence.append(found)
                own.append(found.weights @ [whitened[video] for video in query.videos])
                around.append(found.around_weights @ [whitened[video] for video in query.around])
            retrieved = self._retrieved(unit(np.array(own)), unit(np.array(around)))
            for query, found, (sentences, features) in zip(batch, evidence, retrieved, strict=True):
                yield self._pool(query.videos, found, sentences, features)

    def _retrieved(
        self, own: np.ndarray, around: np.ndarray
    ) -> Iterator[tuple[list[str], _Features]]:
        """For each row of the queries, the nearest bank sentences and how near they are."""
        bank = self._bank
        likeness = {
            "similarity": own @ bank.vectors.T,
            "context": bank.context_similarity(own),
            "around_context": bank.context_similarity(around),
            "wide_context": bank.context_similarity(own, wide=True),
        }
        nearness = likeness["similarity"] + likeness["context"] + 2 * likeness["around_context"]
        for query, values in enumerate(nearness):
            rows = nearest(values, self._neighbours)
            features = {name: 10 * each[query, rows] for name, each in likeness.items()}
            features["repeats"] = np.log(bank.repeats[rows])
            yield [bank.sentences[row] for row in rows], features

    def _pool(
        self, videos: Videos, evidence: Evidence, retrieved: list[str], of_bank: _Features
    ) -> Pool:
        built = _built(videos, evidence) if self._bank.progressive else {}
        if not retrieved and not built:
            built = {text: True for video in videos for text in video}
        sentences = [*retrieved, *built]
        features = _with_built(of_bank, len(retrieved), evidence.features(sentences))
        return Pool(
            sentences,
            np.stack([features[name] for name in WEIGHTS], axis=1),
            self._agreement.table(sentences, sentences),
            np.array([True] * len(retrieved) + list(built.values())),
        )


def _built(videos: Videos, evidence: Evidence) -> dict[str, bool]:
    """The best supported sentences made of the captions' clauses, and if each may be the answer."""
    openings = {
        action.sentence(opening, end): opening
        for video in videos
        for text in video
        for action in actions_in(text)
        for opening in (general_opening(action.opening), action.opening)
        for end in action.ends
        if end <= _MAX_PREDICATE_LENGTH
    }
    sentences = list(openings)
    order = nearest(evidence.mentioned(sentences)["support"], _BUILT_SENTENCES)
    best = {sentences[row]: openings[sentences[row]] for row in order}
    # "A woman is" may open the answer only if every video's captions name a woman.
    shared = evidence.mentioned(list(best.values()))["shared"]
    return {
        sentence: opening == general_opening(opening) or bool(share)
        for (sentence, opening), share in zip(best.items(), shared, strict=True)
    }


def _with_built(of_bank: _Features, retrieved: int, of_words: _Features) -> _Features:
    """The features of the retrieved sentences, followed by those of the built ones.

    Encoding these would take longer than all the rest, so they borrow their rivals' likeness.
    """
    own = np.arange(len(of_words["length"])) >= retrieved
    features = {"own": own, **of_words, **{f"own_{k}": own * v for k, v in of_words.items()}}
    for name, values in of_bank.items():
        borrowed = values[:_RIVALS].mean() if retrieved and name != "repeats" else 0.0
        features[name] = np.append(values, np.full(own.sum(), borrowed))
    return features | {"own_rivals": own * features["similarity"]}
