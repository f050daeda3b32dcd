"""A metric's columns for some groups: their score, and each group's influence on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from modeling.core.metrics.registry import METRICS, Metric, Statistics


@dataclass(frozen=True)
class Columns:
    rows: np.ndarray  # (groups, k)
    metric: Metric

    @property
    def bounds(self) -> tuple[float, float]:
        return self.metric.bounds

    @property
    def counted(self) -> np.ndarray:
        """Whether each group takes part in the score."""
        return np.asarray(self.rows.any(axis=1))

    def score(self, totals: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.metric.formula(np.atleast_2d(totals))

    def total(self) -> float:
        """The score of all groups, or NaN."""
        return float(self.score(self.rows.sum(axis=0))[0])

    def influences(self) -> np.ndarray:
        """What each group adds to the score, by the jackknife. For a mean, its residual over n."""
        totals, count = self.rows.sum(axis=0), max(self.counted.sum(), 1)
        if not self.metric.has_interval(totals):
            return np.full(len(self.rows), np.nan)
        return (self.total() - self.score(totals - self.rows)) * (1 - 1 / count)


@dataclass(frozen=True)
class MeanColumns:
    """The mean of several systems' scores on the same groups, such as a model's seeds."""

    parts: Sequence[Columns]

    @property
    def bounds(self) -> tuple[float, float]:
        return self.parts[0].bounds

    @property
    def counted(self) -> np.ndarray:
        return np.asarray(np.any([part.counted for part in self.parts], axis=0))

    def total(self) -> float:
        return float(np.mean([part.total() for part in self.parts]))

    def influences(self) -> np.ndarray:
        return np.asarray(np.mean([part.influences() for part in self.parts], axis=0))


def metric_columns(per_group: Statistics, counts: Statistics) -> dict[str, Columns]:
    """The columns of each metric that these statistics allow, in the registry's order."""
    return {
        name: Columns(rows, metric)
        for name, metric in METRICS.items()
        if (rows := metric.rows(counts if metric.pooled else per_group)) is not None
    }
