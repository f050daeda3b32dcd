"""The CIDEr-D that a candidate would get, were the reference one of several likely sentences."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from modeling.core.consensus.phrases import base_forms
from modeling.core.metrics.ngrams import LENGTH_SIGMA, ORDERS
from modeling.core.metrics.tokenizer import tokenize_any_script

# An n-gram of the reference is in at least one group of its split, so however large the bank, it
# is never rarer than one in a split of about this size.
_USUAL_SPLIT = 1000
# An n-gram's id is its words' numbers as digits in this base, in 64 bits.
_BASE = np.uint64(0x9E3779B97F4A7C15)


class _Ngrams(NamedTuple):
    """Each use of an n-gram in some sentences, sorted by its id and then by its sentence."""

    ids: np.ndarray
    sentences: np.ndarray
    orders: np.ndarray  # n - 1
    starts: np.ndarray  # the place of its first word, with the sentences laid end to end
    repeats: np.ndarray  # how many uses in its sentence come before it
    counts: np.ndarray  # how many its sentence has in all


def rarity(uses: Any, captions: int) -> Any:
    """CIDEr's weight for what `uses` of so many captions have."""
    return np.log(_USUAL_SPLIT / (1 + (_USUAL_SPLIT - 1) * uses / max(captions, 1)))


class Agreement:
    """N-grams are weighted by how rare they are in `corpus`."""

    def __init__(self, corpus: Sequence[str]) -> None:
        numbers: dict[str, int] = defaultdict(count(1).__next__)
        self._numbered = lru_cache(maxsize=1 << 15)(
            lambda text: [numbers[word] for word in tokenize_any_script(text)]
        )
        ngrams = _ngrams(list(map(self._numbered, corpus)))
        self._ids, uses = np.unique(ngrams.ids[ngrams.repeats == 0], return_counts=True)
        self._rarities = rarity(uses, len(corpus))

    def table(self, candidates: Sequence[str], references: Sequence[str]) -> np.ndarray:
        """(candidates, references): the CIDEr-D of each pair, from 0 to 1."""
        rows = {text: row for row, text in enumerate(dict.fromkeys([*candidates, *references]))}
        numbered = list(map(self._numbered, rows))
        ngrams = _ngrams(numbered)
        weights = self._weights(ngrams.ids) if len(self._ids) else _guessed_weights(ngrams, rows)
        parts = ngrams.sentences * ORDERS + ngrams.orders
        norms = np.sqrt(np.bincount(parts, ngrams.counts * weights**2))
        as_candidate = weights / np.where(norms, norms, 1)[parts]
        as_reference = as_candidate * ngrams.counts

        # A repeat of an n-gram is a kind of its own, which gives CIDEr-D's clipping.
        kinds = _run_starts(_changes(ngrams.ids)) + ngrams.repeats
        # Most kinds are in one sentence only. They need no column, and count on the diagonal.
        has_column = np.bincount(kinds) > 1
        shared = has_column[kinds]
        places = ngrams.sentences[shared], has_column.cumsum()[kinds[shared]] - 1
        ours, theirs = np.zeros((2, len(rows), has_column.sum()), np.float32)
        ours[places], theirs[places] = as_candidate[shared], as_reference[shared]
        cosines = ours @ theirs.T
        own = np.bincount(ngrams.sentences, as_candidate * as_reference, len(rows))
        np.fill_diagonal(cosines, own)

        lengths = np.array(list(map(len, numbered)), np.float32)
        cosines *= np.exp(-(np.subtract.outer(lengths, lengths) ** 2) / (2 * LENGTH_SIGMA**2))
        return cosines[[rows[t] for t in candidates]][:, [rows[t] for t in references]] / ORDERS

    def _weights(self, ids: np.ndarray) -> np.ndarray:
        places = np.searchsorted(self._ids, ids).clip(max=len(self._ids) - 1)
        return np.where(self._ids[places] == ids, self._rarities[places], math.log(_USUAL_SPLIT))


def _guessed_weights(ngrams: _Ngrams, texts: Iterable[str]) -> np.ndarray:
    """With no corpus to count in, "a person is" must still weigh little."""
    words = chain.from_iterable(map(tokenize_any_script, texts))
    telling = np.cumsum([0, *(bool(set(base_forms(w)) - {"person", "people"}) for w in words)])
    tells = telling[ngrams.starts + ngrams.orders + 1] > telling[ngrams.starts]
    return np.where(tells, math.log(_USUAL_SPLIT), 1.0)


def _ngrams(sentences: Sequence[list[int]]) -> _Ngrams:
    words = np.fromiter(chain.from_iterable(sentences), np.uint64)
    owners = np.repeat(np.arange(len(sentences)), list(map(len, sentences)))
    runs, starts, ids = words, [np.arange(len(words))], [words]
    for order in range(1, ORDERS):
        runs = runs[:-1] * _BASE + words[order:]
        starts.append(np.flatnonzero(owners[:-order] == owners[order:]))
        ids.append(runs[starts[-1]])
    orders = np.repeat(np.arange(ORDERS), list(map(len, starts)))
    by_id = np.concatenate(ids).argsort(kind="stable")
    gram, start = np.concatenate(ids)[by_id], np.concatenate(starts)[by_id]
    firsts = _run_starts(_changes(gram) | _changes(owners[start]))
    repeats = np.arange(len(gram)) - firsts
    return _Ngrams(gram, owners[start], orders[by_id], start, repeats, np.bincount(firsts)[firsts])


def _changes(values: np.ndarray) -> np.ndarray:
    """Whether each value differs from the one before. The first is compared with the last."""
    return values != np.roll(values, 1)


def _run_starts(changes: np.ndarray) -> np.ndarray:
    """For each place, the last one so far at which there was a change, or else 0."""
    return np.maximum.accumulate(np.arange(len(changes)) * changes)
