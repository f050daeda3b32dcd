"""Intervals and tests. The unit drawn is a set of groups that shares no video with the rest."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from modeling.core.metrics.columns import Columns

__all__ = ["bootstrap", "interval", "permutation_p_values"]

_CELLS_AT_ONCE = 2_000_000
_LEAST_DEFINED_SHARE = 0.9


def bootstrap(
    columns: Mapping[str, Columns], sets: Sequence[int], samples: int, seed: int
) -> dict[str, np.ndarray]:
    """Each metric on `samples` redrawn corpora. The draws depend on the sets and the seed alone."""
    count = max(sets) + 1
    totals = {name: _by_set(metric.rows, sets) for name, metric in columns.items()}
    scores = {name: [np.empty(0)] for name in columns}
    generator = np.random.default_rng(seed)
    for size in _batches(samples if count > 1 else 0, count):
        drawn = generator.integers(count, size=(size, count)) + count * np.arange(size)[:, None]
        times = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(size, count).astype(float)
        for name, metric in columns.items():
            scores[name].append(metric.score(times @ totals[name]))
    return {name: np.concatenate(parts) for name, parts in scores.items()}


def interval(scores: np.ndarray) -> tuple[float, float] | None:
    """The middle 95% of the samples, unless the score is undefined on over a tenth of them."""
    defined = scores[np.isfinite(scores)]
    if not len(defined) or len(defined) < _LEAST_DEFINED_SHARE * len(scores):
        return None
    low, high = np.percentile(defined, [2.5, 97.5])
    return float(low), float(high)


def permutation_p_values(
    first: Mapping[str, Columns],
    second: Mapping[str, Columns],
    sets: Sequence[int],
    samples: int,
    seed: int,
) -> dict[str, float]:
    """How often swapping two systems' answers, set by set at random, parts them as widely."""
    count = max(sets) + 1
    p_values = {}
    for name, metric in first.items():
        a, b = metric.rows.sum(axis=0), second[name].rows.sum(axis=0)
        moves = _by_set(second[name].rows - metric.rows, sets)
        observed = abs(metric.score(a) - metric.score(b))
        generator = np.random.default_rng(seed)
        as_wide = 0
        for size in _batches(samples, count):
            moved = (generator.random((size, count)) < 0.5) @ moves
            gaps = abs(metric.score(a + moved) - metric.score(b - moved))
            # An undefined gap counts as wide, which errs toward finding no difference.
            as_wide += size - int((gaps < observed - 1e-9).sum())
        p_values[name] = (as_wide + 1) / (samples + 1)
    return p_values


def _by_set(rows: np.ndarray, sets: Sequence[int]) -> np.ndarray:
    totals = np.zeros((max(sets) + 1, rows.shape[1]))
    np.add.at(totals, np.asarray(sets), rows)
    return totals


def _batches(samples: int, sets: int) -> Iterator[int]:
    step = max(_CELLS_AT_ONCE // sets, 1)
    return (min(step, samples - start) for start in range(0, samples, step))
