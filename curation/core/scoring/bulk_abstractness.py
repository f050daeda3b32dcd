"""Abstractness for many captions at once, from one table of distances between their senses."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count, islice

import numpy as np

from curation.core.scoring import wordnet
from curation.core.scoring.bulk_tagger import TAGS, firsts, spans, tag_captions
from curation.core.scoring.senses import Sense, sense_of
from curation.core.scoring.tagger import POS_OF_TAG

__all__: list[str] = []

# More steps than any path has, and still a byte when doubled. No path has a similarity of 0.
_NO_PATH = 100
_SIMILARITY = np.where(np.arange(256) < _NO_PATH, 1 / np.arange(1, 257), 0)
_PARTS = (wordnet.NOUN, wordnet.VERB)
_PART_OF_TAG = np.array([_PARTS.index(POS_OF_TAG[t]) if t in POS_OF_TAG else -1 for t in TAGS])


def score_each(
    items: Sequence[tuple[str, Sequence[str]]], any_pos: bool
) -> list[list[float | None]]:
    numbers: dict[str, int] = defaultdict(count().__next__)
    captions = np.array([numbers[caption] for caption, _ in items])
    premises = np.array([numbers[text] for _, texts in items for text in texts], dtype=int)
    senses, words, sizes = _senses_in(list(numbers), any_pos)
    starts = firsts(sizes)

    targets, columns = np.unique(
        words[spans(starts[captions], sizes[captions])], return_inverse=True
    )
    distances = _distances(senses, [senses[target] for target in targets])
    # Each word of each premise meets the words of its group caption, one after another.
    item_of_premise = np.repeat(np.arange(len(items)), [len(texts) for _, texts in items])
    counted = np.where(sizes[captions][item_of_premise] > 0, sizes[premises], 0)
    rows = words[spans(starts[premises], counted)]
    item_of_word = np.repeat(item_of_premise, counted)
    column, left = firsts(sizes[captions])[item_of_word], sizes[captions][item_of_word]
    nearest = np.full(len(rows), _NO_PATH, dtype=np.uint8)
    active, turn = np.arange(len(rows)), 0
    while len(active):
        found = distances[rows[active], columns[column[active] + turn]]
        nearest[active] = np.minimum(nearest[active], found)
        turn += 1
        active = active[left[active] > turn]

    premise_of_word = np.repeat(np.arange(len(premises)), counted)
    sums = np.bincount(premise_of_word, _SIMILARITY[nearest], len(premises))
    values = (1 - sums / np.maximum(counted, 1)).astype(object)
    values[counted == 0] = None
    in_order = iter(values.tolist())
    return [list(islice(in_order, len(texts))) for _, texts in items]


def _senses_in(texts: Sequence[str], any_pos: bool) -> tuple[list[Sense], np.ndarray, np.ndarray]:
    """The senses; which one each noun and verb has, text after text; and how many a text has."""
    tagged = tag_captions(texts)
    parts = _PART_OF_TAG[tagged.tags]
    places = np.flatnonzero(parts >= 0)
    keys = tagged.words[places] * 2 + (0 if any_pos else parts[places])
    numbers, senses = np.full(2 * len(tagged.vocabulary), -1), list[Sense]()
    for key in np.flatnonzero(np.bincount(keys)).tolist():
        if sense := sense_of(tagged.vocabulary[key // 2], None if any_pos else _PARTS[key % 2]):
            numbers[key] = len(senses)
            senses.append(sense)
    known = numbers[keys] >= 0
    text_of_word = np.repeat(np.arange(len(texts)), tagged.lengths)[places[known]]
    return senses, numbers[keys[known]], np.bincount(text_of_word, minlength=len(texts))


def _distances(senses: Sequence[Sense], targets: Sequence[Sense]) -> np.ndarray:
    """(senses, targets): the steps behind `senses.similarity`, or at least `_NO_PATH`."""
    nowhere = np.full(len(targets), _NO_PATH, dtype=np.uint8)
    down: dict[int, np.ndarray] = defaultdict(nowhere.copy)
    same_word = defaultdict(list)
    for column, target in enumerate(targets):
        same_word[target.word].append(column)
        for synset, steps in wordnet.ancestors(target.synset).items():
            down[synset][column] = steps
    known: dict[int, np.ndarray] = {}
    one = np.ones_like(nowhere)

    def from_synset(synset: int) -> np.ndarray:
        """A path goes straight down to a target, or else begins with a step up."""
        if synset not in known:
            row = down.get(synset, nowhere)
            for higher in wordnet.hypernyms(synset):
                row = np.minimum(row, from_synset(higher) + one)
            known[synset] = row
        return known[synset]

    table = np.array([from_synset(sense.synset) for sense in senses], dtype=np.uint8)
    table = table.reshape(len(senses), len(targets))
    np.minimum(table, np.add.outer(_to_root(senses), _to_root(targets)), out=table)
    for row, sense in enumerate(senses):
        for column in same_word.get(sense.word, ()):
            table[row, column] = 0
    return table


def _to_root(senses: Sequence[Sense]) -> np.ndarray:
    steps = [wordnet.steps_to_root(one.synset) if one.under_root else _NO_PATH for one in senses]
    return np.array(steps, dtype=np.uint8)
