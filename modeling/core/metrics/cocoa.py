"""CocoA: the correlation of the predictions' abstractness with the references'.

A prediction with no noun or verb counts as being of the predictions' mean abstractness. To leave
its group out would let a system choose the groups that it is scored on.
"""

from itertools import chain, islice

import numpy as np

from curation.core.english_only import Languages
from curation.core.scoring.abstractness import AbstractnessScorer
from modeling.core.data.leaks import are_mined
from modeling.core.data.video_captions import first_captions
from modeling.core.metrics.registry import METRICS, Metric, MetricInputs, Statistics, mean_of_known

_REFERENCES = "reference_abstractness"
_GROUPS_PER_REPORT = 200
_MIN_VARIANCE = 1e-12


class Cocoa(Metric):
    name, title, order = "cocoa", "CocoA", 10
    languages = Languages.ENGLISH
    bounds = (-1.0, 1.0)
    reports_coverage = True
    signature_key = statistic = "abstractness"

    def captions(self, inputs: MetricInputs) -> list[str]:
        return list(inputs.predictions)

    def measure(self, inputs: MetricInputs) -> Statistics:
        if inputs.video_captions is None:
            return {}
        ours = _abstractness(inputs, [[text] for text in self.captions(inputs)])
        return {self.statistic: ours, _REFERENCES: inputs.cached(_of_references)}

    def unmeasured(self, groups: int) -> Statistics:
        return {self.statistic: [None] * groups, _REFERENCES: [None] * groups}

    def rows(self, statistics: Statistics) -> np.ndarray | None:
        if self.statistic not in statistics:
            return None
        x, y = np.array([statistics[self.statistic], statistics[_REFERENCES]], float)
        pairs = np.column_stack([np.ones_like(x), x, y, x * x, x * y])
        pairs[np.isnan(x * y)] = 0
        references = np.column_stack([np.ones_like(y), y, y * y])
        references[np.isnan(y)] = 0
        return np.hstack([pairs, references])

    def formula(self, totals: np.ndarray) -> np.ndarray:
        pairs, x, y, xx, xy, count, all_y, all_yy = totals.T
        variances = np.array([xx - x * x / pairs, all_yy - all_y * all_y / count]) / count
        r = np.clip((xy - x * y / pairs) / count / np.sqrt(variances.prod(axis=0)), -1, 1)
        return np.where((variances > _MIN_VARIANCE).all(axis=0), r, np.nan)

    def why_undefined(self, per_group: Statistics) -> str:
        if (rows := self.rows(per_group)) is None:
            return "CocoA needs the videos' own captions."
        if len(pairs := rows[rows[:, 0] > 0, 1:3]) < 2:
            return (
                "CocoA is a correlation, and fewer than two groups have an abstractness on both "
                "sides. That takes a noun or verb in the prediction, a reference and a video's own "
                "caption."
            )
        side = ("predictions", "references")[int(pairs.var(axis=0).argmin())]
        return f"CocoA is a correlation, and the {side} are all equally abstract."

    def signature(self, inputs: MetricInputs) -> str:
        return inputs.signed(inputs.cached(_scorer).signature)

    def signature_marks(self, inputs: MetricInputs, per_group: Statistics) -> dict[str, str]:
        pairs = zip(per_group[self.statistic], per_group[_REFERENCES], strict=True)
        has_blanks = any(ours is None and theirs is not None for ours, theirs in pairs)
        return {self.name: "blanks-at-mean"} if has_blanks else {}


class CocoaOfCopy(Cocoa):
    """The score of copying a video's caption, which a system's CocoA should beat."""

    name, title, short_title = "cocoa_copy_baseline", "CocoA of a copied caption", "CocoA of a copy"
    better, shown_in, reports_coverage = "", ("leaderboard",), False
    statistic = "copy_abstractness"

    def applies(self, inputs: MetricInputs) -> bool:
        # Copying a mined clip's caption would copy the answer.
        return super().applies(inputs) and not are_mined(inputs.groups)

    def captions(self, inputs: MetricInputs) -> list[str]:
        return first_captions(inputs.groups, inputs.video_captions or {})


def _scorer(inputs: MetricInputs) -> AbstractnessScorer:
    return AbstractnessScorer(inputs.convention)


def _of_references(inputs: MetricInputs) -> list[float | None]:
    return _abstractness(inputs, [group.captions for group in inputs.groups])


def _abstractness(inputs: MetricInputs, captions: list[list[str]]) -> list[float | None]:
    """For each group, the mean abstractness of the captions at its place."""
    scorer, values = inputs.cached(_scorer), list[float | None]()
    for start in range(0, len(captions), _GROUPS_PER_REPORT):
        inputs.progress("Scoring abstractness", start, len(captions))
        some = slice(start, start + _GROUPS_PER_REPORT)
        own = [list(chain(*inputs.captions_of(group))) for group in inputs.groups[some]]
        pairs = zip(captions[some], own, strict=True)
        scores = iter(scorer.score_many([(text, of) for texts, of in pairs for text in texts]))
        values += [mean_of_known(list(islice(scores, len(texts)))) for texts in captions[some]]
    return values


METRICS.register(Cocoa())
METRICS.register(CocoaOfCopy())
