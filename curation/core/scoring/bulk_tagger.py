"""The tagger's search for many captions at once: a step of each in one set of array operations.

It adds in the tagger's order and breaks ties as it does, so the tags are the same.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from curation.core.scoring import grammar
from curation.core.scoring.tagger import STEPS, readings, split_words, with_a_stop

__all__: list[str] = []

TAGS = list(grammar.FOLLOWERS)
_TAG_NUMBERS = {tag: number for number, tag in enumerate(TAGS)}
# A state's number is twice its tag's, and one more if its clause has had a verb.
_STATES = [(tag, had_verb) for tag in TAGS for had_verb in (False, True)]
# Both by a state's number times the number of tags, plus the next tag's number.
_AFTER = np.array([_STATES.index(STEPS[state][tag][0]) for state in _STATES for tag in TAGS])
_GAIN = np.array([STEPS[state][tag][1] for state in _STATES for tag in TAGS])


class Tagged(NamedTuple):
    """`words` and `tags` run through all the captions, as places in `vocabulary` and `TAGS`."""

    vocabulary: list[str]
    words: np.ndarray
    tags: np.ndarray
    # The words of each caption, with its closing stop.
    lengths: np.ndarray


def tag_captions(captions: Sequence[str]) -> Tagged:
    numbers: dict[str, int] = defaultdict(count().__next__)
    numbered: list[int] = []
    ends = [0]
    for caption in captions:
        numbered += map(numbers.__getitem__, with_a_stop(split_words(caption)))
        ends.append(len(numbered))
    words, lengths = np.array(numbered), np.diff(ends)
    return Tagged(list(numbers), words, _search(list(numbers), words, lengths), lengths)


def spans(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """`range(start, start + size)` for each, one after another."""
    return np.arange(sizes.sum()) + np.repeat(starts - firsts(sizes), sizes)


def firsts(sizes: np.ndarray) -> np.ndarray:
    """Where each begins, if they lie one after another."""
    return np.cumsum(sizes) - sizes


def _search(vocabulary: list[str], words: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    each = list(map(readings, vocabulary))
    reading_counts = np.array(list(map(len, each)))
    first_readings = firsts(reading_counts)
    reading_tags = np.array([_TAG_NUMBERS[tag] for tag, _ in chain(*each)])
    fits = np.array([fit for _, fit in chain(*each)])

    # Longest first, so that the captions still being read are always the first ones.
    order = np.argsort(-lengths, kind="stable")
    starts, lengths = firsts(lengths)[order], lengths[order]
    # The states reached, caption after caption, and how many each caption has.
    states = np.full(len(order), _STATES.index(("stop", False)))
    scores, sizes = np.zeros(len(order)), np.ones(len(order), dtype=int)
    trail = []
    for place in range(lengths[0]):
        now = words[starts[lengths > place] + place]
        choices, sizes = reading_counts[now], sizes[: len(now)]
        reading = spans(first_readings[now], choices)
        # A move leads from one of a caption's states to one of its next word's readings.
        moves = np.repeat(sizes, choices)
        source = spans(np.repeat(firsts(sizes), choices), moves)
        of_reading = np.repeat(np.arange(len(reading)), moves)
        step = states[source] * len(TAGS) + reading_tags[reading][of_reading]
        after, total = _AFTER[step], scores[source] + _GAIN[step] + fits[reading][of_reading]
        # A reading gives one state or two. That of its first move comes first.
        slots = 2 * of_reading + (after != after[firsts(moves)][of_reading])
        winners = _first_best(total, slots, 2 * len(reading))
        states, scores = after[winners], total[winners]
        sizes = np.bincount(np.repeat(np.arange(len(now)), choices)[of_reading[winners]])
        trail.append((states, source[winners], firsts(sizes)))

    tags, path = np.empty_like(words), np.empty(0, dtype=int)
    for place, (states, sources, own_first) in reversed(list(enumerate(trail))):
        # A caption that ends here has the one state that follows a stop.
        path = np.concatenate([path, own_first[len(path) :]])
        tags[starts[: len(path)] + place] = states[path] // 2
        path = sources[path]
    return tags


def _first_best(values: np.ndarray, slots: np.ndarray, size: int) -> np.ndarray:
    """For each slot that has any values, the place of the first of its greatest."""
    best = np.full(size, -np.inf)
    np.maximum.at(best, slots, values)
    tied = np.flatnonzero(values == best[slots])
    first = np.full(size, len(values))
    np.minimum.at(first, slots[tied], tied)
    return first[first < len(values)]
