"""The CIDEr-D that a candidate would get, were the reference one of several likely sentences."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from modeling.core.consensus.phrases import base_forms
from modeling.core.metrics.ngrams import LENGTH_SIGMA, ORDERS
from modeling.core.metrics.tokenizer import tokenize_any_script

# An n-gram of the reference is in at least one group of its split, so however large the bank, it
# is never rarer than one in a split of about this size.
_USUAL_SPLIT = 1000

_Ngram = tuple[str, ...]


class _Vector(NamedTuple):
    ids: np.ndarray  # a repeat of an n-gram has an id of its own, which gives CIDEr-D's clipping
    as_candidate: np.ndarray
    as_reference: np.ndarray
    length: int


def rarity(uses: int, captions: int) -> float:
    """CIDEr's weight for what `uses` of so many captions have."""
    return math.log(_USUAL_SPLIT / (1 + (_USUAL_SPLIT - 1) * uses / max(captions, 1)))


class Agreement:
    """N-grams are weighted by how rare they are in `corpus`."""

    def __init__(self, corpus: Sequence[str]) -> None:
        self._size = len(corpus)
        uses = Counter(chain.from_iterable(_ngrams(tokenize_any_script(text)) for text in corpus))
        self._rarities = {gram: rarity(count, self._size) for gram, count in uses.items()}
        self._vector = lru_cache(maxsize=1 << 15)(self._make_vector)

    def table(self, candidates: Sequence[str], references: Sequence[str]) -> np.ndarray:
        """(candidates, references): the CIDEr-D of each pair, from 0 to 1."""
        rows = {text: row for row, text in enumerate(dict.fromkeys([*candidates, *references]))}
        vectors = [self._vector(text) for text in rows]
        owners = np.repeat(np.arange(len(rows)), [len(vector.ids) for vector in vectors])
        ids, as_candidate, as_reference = (
            np.concatenate([vector[part] for vector in vectors]) for part in range(3)
        )
        # Most n-grams are in one sentence only. They need no column, and count on the diagonal.
        _, kinds, counts = np.unique(ids, return_inverse=True, return_counts=True)
        shared = counts[kinds] > 1
        places = owners[shared], (np.cumsum(counts > 1) - 1)[kinds[shared]]
        ours, theirs = np.zeros((2, len(rows), (counts > 1).sum()), np.float32)
        ours[places], theirs[places] = as_candidate[shared], as_reference[shared]
        cosines = ours @ theirs.T
        np.fill_diagonal(cosines, np.bincount(owners, as_candidate * as_reference, len(rows)))

        lengths = np.array([vector.length for vector in vectors], np.float32)
        cosines *= np.exp(-(np.subtract.outer(lengths, lengths) ** 2) / (2 * LENGTH_SIGMA**2))
        return cosines[[rows[t] for t in candidates]][:, [rows[t] for t in references]] / ORDERS

    def _unseen(self, gram: _Ngram) -> float:
        if not self._size and set(base_forms(" ".join(gram))) <= {"person", "people"}:
            return 1.0  # With no corpus to count in, "a person is" must still weigh little.
        return math.log(_USUAL_SPLIT)

    def _make_vector(self, text: str) -> _Vector:
        tokens = tokenize_any_script(text)
        entries = [
            (gram, count, self._rarities[gram] if gram in self._rarities else self._unseen(gram))
            for gram, count in _ngrams(tokens).items()
        ]
        squares = [0.0] * (ORDERS + 1)
        for gram, count, weight in entries:
            squares[len(gram)] += (count * weight) ** 2
        ids, as_candidate, as_reference = [], [], []
        for gram, count, weight in entries:
            value = weight / (math.sqrt(squares[len(gram)]) or 1)
            for repeat in range(count):
                ids.append(hash((gram, repeat)))
                as_candidate.append(value)
                as_reference.append(value * count)
        arrays = np.array(ids, np.int64), np.array(as_candidate), np.array(as_reference)
        return _Vector(*arrays, len(tokens))


def _ngrams(tokens: Sequence[str]) -> Counter[_Ngram]:
    shifted = [tokens[at:] for at in range(ORDERS)]
    runs = (zip(*shifted[:n], strict=False) for n in range(1, ORDERS + 1))
    return Counter(chain.from_iterable(runs))
