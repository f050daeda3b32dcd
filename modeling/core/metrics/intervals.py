"""Intervals and p-values for groups that overlap.

Two groups may be correlated if they share a video, and are taken as independent if not. A score's
variance is then the sum, over the pairs that share a video, of the product of their influence
values: the dependency-graph, or multiway cluster-robust, estimator. With few separate groups that
sum is biased and noisy, so the error over it is compared with a distribution simulated on the same
groups, in place of the normal.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modeling.core.metrics.columns import Columns, MeanColumns

DEFAULT_SAMPLES = 1000

_ALPHA = 0.05
_CELLS_PER_BATCH = 10_000_000
_ROUNDING_ERROR = 1e-9
_MAX_CRITICAL_VALUE = 1e4
_MAX_LOGIT_STEP = 30.0
_MAX_LOG_STEP = math.log(10)

Videos = Sequence[Sequence[Hashable]]


@dataclass(frozen=True)
class Estimate:
    interval: tuple[float, float] | None = None  # 95%
    p_value: float | None = None  # two-sided, of a difference


class Overlap:
    """Which groups share a video, and the standard errors and tests that follow from it."""

    def __init__(self, videos: Videos, samples: int = DEFAULT_SAMPLES, seed: int = 0) -> None:
        numbers: dict[Hashable, int] = {}
        self._videos = [
            [numbers.setdefault(video, len(numbers)) for video in dict.fromkeys(group)]
            for group in videos
        ]
        groups_of = defaultdict(list)
        for group, members in enumerate(self._videos):
            for video in members:
                groups_of[video].append(group)
        self._groups_of = list(groups_of.values())
        self._samples, self._seed = samples, seed

    def _neighbours(self) -> Iterator[list[int]]:
        """For each group, those that share a video with it, itself included."""
        # Not stored: one video in every group would make them a square table.
        for group, members in enumerate(self._videos):
            yield list({group}.union(*(self._groups_of[video] for video in members)))

    @cached_property
    def separate_share(self) -> float:
        """The share of all ordered pairs of groups that have no video in common."""
        return 1 - sum(map(len, self._neighbours())) / len(self._videos) ** 2

    def standard_errors(self, influences: np.ndarray) -> np.ndarray:
        """One for each column of (groups, scores). At least two groups must be separate."""
        centred = influences - influences.mean(axis=0)
        products = np.zeros(centred.shape[1])
        for own, neighbours in zip(centred, self._neighbours(), strict=True):
            products += own * centred[neighbours].sum(axis=0)
        # Centring takes away a part of the variance, as it does with Bessel's correction.
        overlapping = products / self.separate_share
        # That sum can be negative. Sharing videos is never taken to make a score more precise.
        independent = len(centred) * centred.var(axis=0, ddof=1)
        return np.sqrt(np.maximum(overlapping, independent))

    @cached_property
    def _error_ratios(self) -> np.ndarray:
        """Estimated over true standard errors, on simulated scores.

        Half of a simulated group's variance is its own, and half is that of its videos' effects.
        """
        count, videos = len(self._videos), len(self._groups_of)
        weights = np.array([max(len(members), 1) ** -0.5 for members in self._videos])
        true = math.sqrt(count + sum(weights[groups].sum() ** 2 for groups in self._groups_of))
        generator = np.random.default_rng(self._seed)
        step = max(_CELLS_PER_BATCH // (count + videos), 1)
        errors = []
        for start in range(0, self._samples, step):
            size = min(step, self._samples - start)
            effects = generator.standard_normal((videos, size), np.float32)
            values = generator.standard_normal((count, size), np.float32)
            for row, members, weight in zip(values, self._videos, weights, strict=True):
                row += weight * effects[members].sum(axis=0)
            errors.append(self.standard_errors(values))
        return np.concatenate(errors) / true

    def p_value(self, statistic: float) -> float:
        """How often an error is this many standard errors or more. Student's t, with no overlap."""
        scaled = abs(statistic) / math.sqrt(2) * self._error_ratios
        return sum(map(math.erfc, scaled.tolist())) / len(scaled)

    @cached_property
    def critical_value(self) -> float:
        """The number of standard errors on each side of a 95% interval."""
        low, high = 0.0, _MAX_CRITICAL_VALUE
        while high - low > _ROUNDING_ERROR:
            middle = (low + high) / 2
            low, high = (middle, high) if self.p_value(middle) > _ALPHA else (low, middle)
        return high


def estimate_scores(
    columns: Mapping[str, Columns | MeanColumns],
    videos: Videos,
    *,
    minus: Mapping[str, Columns] | None = None,
    samples: int = DEFAULT_SAMPLES,
    seed: int = 0,
) -> dict[str, Estimate]:
    """Each score's interval, or with `minus` the interval and p-value of its lead over that one.

    There is none without two groups that share no video, or where an influence is undefined.
    """
    found = dict.fromkeys(columns, Estimate())
    influences: dict[bytes, dict[str, np.ndarray]] = defaultdict(dict)
    for name, metric in columns.items() if samples else ():
        values, counted = metric.influences(), metric.counted
        if minus:
            values, counted = values - minus[name].influences(), counted | minus[name].counted
        if counted.any() and np.isfinite(values).all():
            # A group that a score leaves out, as TER does one without captions, is no evidence.
            influences[counted.tobytes()][name] = values[counted]

    for key, batch in influences.items():
        places = np.flatnonzero(np.frombuffer(key, bool)).tolist()
        overlap = Overlap([videos[place] for place in places], samples, seed)
        if not overlap.separate_share:
            continue
        errors = overlap.standard_errors(np.column_stack(list(batch.values())))
        for name, error in zip(batch, errors.tolist(), strict=True):
            metric, margin = columns[name], overlap.critical_value * error
            if minus:
                lead = metric.total() - minus[name].total()
                span = metric.bounds[1] - metric.bounds[0]
                interval = max(lead - margin, -span), min(lead + margin, span)
                found[name] = Estimate(interval, _p_value(lead, error, overlap))
            else:
                found[name] = Estimate(_bounded_interval(metric.total(), margin, *metric.bounds))
    return found


def _p_value(lead: float, error: float, overlap: Overlap) -> float | None:
    if error > _ROUNDING_ERROR:
        return overlap.p_value(lead / error)
    return 1.0 if abs(lead) <= _ROUNDING_ERROR else None


def _bounded_interval(
    score: float, margin: float, low: float, high: float
) -> tuple[float, float] | None:
    """Symmetric in the logit of the score's range, since scores near an end of it are skewed.

    For a correlation that is Fisher's z, and with no upper bound it is the logarithm. There is
    none where the groups show no spread, which on a few is no sign of precision, or where it would
    pass ten times a score that has no upper bound.
    """
    above, below = score - low, high - score
    if min(margin, above, below) <= _ROUNDING_ERROR:
        return None
    step = min(margin * (1 / above + 1 / below), _MAX_LOGIT_STEP)
    if math.isinf(high) and step > _MAX_LOG_STEP:
        return None
    share = above / (high - low)
    start, end = (low + above / (share + (1 - share) * math.exp(s)) for s in (step, -step))
    return start, end
