"""A row of the results table: one system's scores over its seeds."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, stdev

import numpy as np

from modeling.core.metrics.columns import MeanColumns, metric_columns
from modeling.core.metrics.evaluation import Evaluation
from modeling.core.metrics.intervals import Videos, estimate_scores
from modeling.core.metrics.left_out import LeftOut
from modeling.core.metrics.registry import MAIN_METRIC


@dataclass(frozen=True)
class Score:
    mean: float | None = None  # None where it is undefined for any seed
    sd: float | None = None  # over the seeds, if there are several
    interval: tuple[float, float] | None = None  # 95%, for the noise of the split

    @classmethod
    def of(
        cls, values: Sequence[float | None], interval: tuple[float, float] | None = None
    ) -> "Score":
        known = [value for value in values if value is not None]
        if not known or len(known) < len(values):
            return cls()
        return cls(fmean(known), stdev(known) if len(known) > 1 else None, interval)


@dataclass(frozen=True, eq=False)
class Summary:
    """What the tables need of a system's evaluations. It is small enough to keep in memory."""

    scores: Mapping[str, Score]  # the metrics that every seed was scored by
    undefined: Mapping[str, str]
    ceilings: Mapping[str, float]
    signatures: Sequence[str]
    groups: int
    left_out: LeftOut
    empty: int  # the most predictions without words that a seed has
    collapses: Mapping[int, Mapping[str, int]]  # by seed, with the counts that show it
    cider: np.ndarray  # (seeds, groups), NaN where a group is not scored

    @property
    def seeds(self) -> int:
        return len(self.cider)

    def cider_among(self, places: Collection[int]) -> Score:
        """The CIDEr of some groups, with the n-gram weights of all."""
        known = (values[~np.isnan(values)] for values in self.cider[:, sorted(places)])
        return Score.of([float(values.mean()) if values.size else None for values in known])

    def cider_p_value(self, other: "Summary", videos: Videos) -> float | None:
        """A paired test on each group's mean over the seeds. It needs the same groups."""
        if other is self or other.left_out.places != self.left_out.places:
            return None
        ours, theirs = (
            metric_columns({MAIN_METRIC: each.cider.mean(axis=0).tolist()}, {})
            for each in (self, other)
        )
        return estimate_scores(ours, videos, minus=theirs)[MAIN_METRIC].p_value


def summarize(evaluations: Sequence[Evaluation]) -> Summary:
    """Join the evaluations of one system's seeds, which were scored on the same groups."""
    first = evaluations[0]
    names = [name for name in first.scores if all(name in each.scores for each in evaluations)]
    intervals = first.intervals
    if len(evaluations) > 1:
        columns = [metric_columns(each.per_group, each.counts) for each in evaluations]
        means = {
            name: MeanColumns([own[name] for own in columns])
            for name in names
            if all(name in own for own in columns)
        }
        intervals = {n: found.interval for n, found in estimate_scores(means, first.videos).items()}
    collapses = (each.coverage.get("collapsed") for each in evaluations)
    return Summary(
        scores={n: Score.of([e.scores[n] for e in evaluations], intervals.get(n)) for n in names},
        undefined={n: why for e in evaluations for n, why in e.undefined.items() if n in names},
        ceilings=first.ceilings,
        signatures=list(dict.fromkeys(each.signature for each in evaluations)),
        groups=first.coverage["groups"],
        left_out=first.left_out,
        empty=max(each.coverage["empty_predictions"] for each in evaluations),
        collapses={seed: counts for seed, counts in enumerate(collapses) if counts},
        cider=np.array([each.per_group[MAIN_METRIC] for each in evaluations], float),
    )


def trimmed(evaluations: Sequence[Evaluation]) -> list[Evaluation]:
    """Without what `summarize` does not read. A single evaluation has its intervals already."""
    if len(evaluations) != 1:
        return list(evaluations)
    [only] = evaluations
    cider = {MAIN_METRIC: only.per_group[MAIN_METRIC]}
    return [replace(only, per_group=cider, counts={}, videos=[])]


@dataclass(frozen=True)
class Row:
    key: str
    name: str
    inputs: str
    summary: Summary | None = None
    not_run: str = ""  # why it has no summary
    is_human: bool = False  # scored on groups of its own, and so compares only roughly
    judged: Score | None = None  # the share of videos that people found its captions true of
    labels: Mapping[str, object] = field(default_factory=dict)  # further columns of its record

    @property
    def title(self) -> str:
        if not self.summary or not self.summary.collapses:
            return self.name
        count, seeds = len(self.summary.collapses), self.summary.seeds
        some = "" if count == seeds else f" in {count} of {seeds} seeds"
        return f"{self.name} (collapsed{some})"

    def name_among(self, rows: Sequence["Row"]) -> str:
        """Its name in a note, with those parts of its inputs that tell it from its namesakes."""
        twins = [row.inputs.split("; ") for row in rows if row.name == self.name]
        own = [part for part in self.inputs.split("; ") if any(part not in t for t in twins)]
        mark = "; ".join(own) or (self.inputs if any(t != twins[0] for t in twins) else "")
        return f"{self.name} ({mark})" if mark else self.name

    def score(self, metric: str) -> Score | None:
        """None where the row was not scored by this metric."""
        return self.summary.scores.get(metric) if self.summary else None
