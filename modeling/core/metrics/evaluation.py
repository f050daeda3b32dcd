"""The result of an evaluation, and the comparison of two."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np

from groupcap_common.errors import InputError
from modeling.core.metrics.columns import Columns, metric_columns
from modeling.core.metrics.intervals import DEFAULT_SAMPLES, estimate_scores
from modeling.core.metrics.left_out import SIGNATURE_KEY, LeftOut
from modeling.core.metrics.registry import METRICS

# In a run's signature, how the captions were written follows this, and how they were scored comes
# before it.
CAPTIONER_MARK = "|captioner:"

_FORMAT_VERSION = 2


@dataclass(frozen=True)
class Evaluation:
    scores: dict[str, float | None]  # only what was asked for; None where undefined
    undefined: dict[str, str]  # the reason for each None
    intervals: dict[str, tuple[float, float] | None]  # 95%
    per_group: dict[str, list]  # in the groups' order
    coverage: dict[str, Any]
    signature: str
    counts: dict[str, list]  # per group, for the scores that are no mean of per-group values
    videos: list[list[str]]  # per group, with its reference videos
    ceilings: dict[str, float]  # what perfect predictions get, where short references cap a metric

    @property
    def left_out(self) -> LeftOut:
        return LeftOut.from_coverage(self.coverage)

    @property
    def signature_parts(self) -> dict[str, str]:
        return {key: rest for key, _, rest in (p.partition(":") for p in self.signature.split("|"))}

    def subset(self, indices: Iterable[int]) -> dict[str, float | None]:
        """The scores of some groups. CIDEr keeps the n-gram weights of the whole split."""
        chosen = np.fromiter(indices, np.int64)
        scores: dict[str, float | None] = dict.fromkeys(self.scores)
        for name, metric in _columns(self).items() if len(chosen) else ():
            value = metric.score(metric.rows[chosen].sum(axis=0))[0]
            scores[name] = float(value) if np.isfinite(value) else None
        return scores

    def to_json(self) -> dict[str, Any]:
        """Plain values for `json.dump` or a JSON column."""
        intervals = {name: pair and list(pair) for name, pair in self.intervals.items()}
        return {"format_version": _FORMAT_VERSION, **asdict(self), "intervals": intervals}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Evaluation":
        if stored.get("format_version") == 1:
            # It names no videos, only each group's connected set, which then counts as one video.
            per_group = dict(stored["per_group"])
            videos = [[str(number)] for number in per_group.pop("set")]
            stored = {**stored, "per_group": per_group, "videos": videos, "ceilings": {}}
        elif stored.get("format_version") != _FORMAT_VERSION:
            raise InputError(
                f"This evaluation has format version {stored.get('format_version')}, and this "
                f"groupcap reads version {_FORMAT_VERSION}. Evaluate the predictions again."
            )
        values = {field.name: stored[field.name] for field in fields(cls)}
        values["intervals"] = {
            name: pair and tuple(pair) for name, pair in values["intervals"].items()
        }
        return cls(**values)


@dataclass(frozen=True)
class Comparison:
    difference: float  # the first evaluation's score minus the second's
    interval: tuple[float, float] | None  # 95%, of the difference
    p_value: float | None  # two-sided; None with no interval, or if every group differs alike


def paired_test(
    a: Evaluation,
    b: Evaluation,
    *,
    indices: Iterable[int] | None = None,
    samples: int = DEFAULT_SAMPLES,
    seed: int = 0,
) -> dict[str, Comparison]:
    """Compare two systems on the same groups, or on those at `indices`.

    A metric is left out if either side lacks it, or computed it with another scorer.
    """
    ours, theirs = a.signature_parts, b.signature_parts
    if any(ours.get(key) != theirs.get(key) for key in ("references", SIGNATURE_KEY)):
        raise InputError(
            "A paired test needs both evaluations to have the same groups and references, in the "
            "same order. Evaluate both sets of predictions against one file."
        )
    chosen = list(range(len(a.videos)) if indices is None else indices)
    if not chosen or samples < 1:
        raise InputError("A paired test needs at least one group and one sample.")
    scores_a, scores_b = a.subset(chosen), b.subset(chosen)
    differences = {}
    for name, score in scores_a.items():
        if score is not None and (other := scores_b.get(name)) is not None:
            key = METRICS[name].signature_key or name
            if ours[key] == theirs[key]:
                differences[name] = score - other

    first, second = (
        {name: replace(side[name], rows=side[name].rows[chosen]) for name in differences}
        for side in (_columns(a), _columns(b))
    )
    videos = [a.videos[place] for place in chosen]
    found = estimate_scores(first, videos, minus=second, samples=samples, seed=seed)
    return {
        name: Comparison(difference, found[name].interval, found[name].p_value)
        for name, difference in differences.items()
    }


def _columns(evaluation: Evaluation) -> dict[str, Columns]:
    return metric_columns(evaluation.per_group, evaluation.counts)
