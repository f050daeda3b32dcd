"""What a metric declares and computes, and the table of all metrics.

Every score is a function of column sums over groups. That one shape gives the whole score, a
subset's, and each group's influence on it, and so the intervals and the paired test.
"""

import hashlib
import json
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from curation.core.english_only import Languages
from curation.core.formats.groups import Group
from curation.core.languages import ENGLISH
from groupcap_common.progress import Progress, silent
from groupcap_common.registry import Registry, instance_of
from modeling.core.metrics.tokenizer import (
    needs_characters,
    tokenize,
    tokenize_by_characters,
    words,
)

if TYPE_CHECKING:
    from curation.core.scoring.entailment import NliModel

# Sorts a run's groups, and the leaderboard by default.
MAIN_METRIC = "cider"

Statistics = Mapping[str, list]  # lists with an entry for each group, by name
_Result = TypeVar("_Result")


@dataclass
class MetricInputs:
    """One prediction for each group, and whatever else the caller has."""

    predictions: Sequence[str]
    groups: Sequence[Group]
    video_captions: Mapping[str, Sequence[str]] | None = None
    nli: "NliModel | None" = None
    convention: str = ""  # of abstractness
    captions_mark: str = ""  # for signatures: says so if a model wrote some of `video_captions`
    progress: Progress = silent
    language: str = ENGLISH
    text_encoder: str = ""  # for meaning, in place of the language's default
    all_groups: Sequence[Group] = ()  # where some were left out of `groups`; for signatures
    _results: dict[Callable[..., Any], Any] = field(default_factory=dict, init=False)

    @property
    def references(self) -> list[list[str]] | None:
        references = [group.captions for group in self.groups]
        return references if any(references) else None

    def cached(self, compute: Callable[["MetricInputs"], _Result]) -> _Result:
        """Run `compute` once, however many metrics ask for its result."""
        if compute not in self._results:
            self._results[compute] = compute(self)
        return self._results[compute]

    def captions_of(self, group: Group) -> list[Sequence[str]]:
        """The captions of each of the group's videos."""
        return [(self.video_captions or {}).get(video, ()) for video in group.video_ids]

    def signed(self, signature: str) -> str:
        """A scorer's signature as one part of ours, with a digest of the videos' captions."""
        captions = digest([self.captions_of(group) for group in self.all_groups or self.groups])
        parts = ",".join(dict.fromkeys(signature.split("|"))).partition(":")[2]
        return f"{parts},captions:{captions}{self.captions_mark}"


class Metric:
    """A score of predictions. By default it is the mean of `values`, over the groups with one."""

    name: str
    title: str
    short_title = ""  # for the leaderboard, if the title is too long
    order = 100
    # The attributes of `MetricInputs` that it reads. It is left out where one is None.
    needs: tuple[str, ...] = ("references",)
    # A group in another language has no value, and `measure` never sees it.
    languages = Languages.ANY
    better = "higher"  # or "lower", or "" for a figure that only serves for comparison
    bounds = (0.0, 100.0)
    slow = False  # left out of a quick evaluation
    flags: tuple[str, ...] = ()  # with any, it is computed only on request
    flag_help = ""
    shown_in: tuple[str, ...] = ("leaderboard", "experiments")  # other tables show every metric
    replaces = ""  # a metric that results tables leave out where they have this one
    has_ceiling = False  # whether short references can keep perfect predictions from the top
    reports_coverage = False  # whether to say how many groups it counted
    pooled = False  # whether `measure` gives counts to sum, in place of values to show
    # Metrics with one key share a signature. Scores are compared only where it is equal.
    signature_key = ""

    @property
    def arrow(self) -> str:
        """What follows the title in a table, to show the better direction."""
        return {"higher": " ↑", "lower": " ↓", "": ""}[self.better]

    def applies(self, inputs: MetricInputs) -> bool:
        return all(getattr(inputs, name) is not None for name in self.needs)

    def values(self, inputs: MetricInputs) -> list:
        """One entry for each group: its score or None, or its counts if `pooled`."""
        raise NotImplementedError

    def measure(self, inputs: MetricInputs) -> Statistics:
        """The statistics that are stored, and from which `rows` are made."""
        return {self.name: self.values(inputs)}

    def unmeasured(self, groups: int) -> Statistics:
        """What stands in for `measure`'s result where none of the groups can be read."""
        return {} if self.pooled else {self.name: [None] * groups}

    def rows(self, statistics: Statistics) -> np.ndarray | None:
        """The columns to sum, (groups, k), or None if it was not measured."""
        if self.name not in statistics:
            return None
        values = np.array(statistics[self.name], float)
        if self.pooled:
            return values
        return np.column_stack([np.nan_to_num(values), ~np.isnan(values)])

    def formula(self, totals: np.ndarray) -> np.ndarray:
        """The score of each row of sums, (samples, k) to (samples,). NaN where undefined."""
        return totals[:, 0] / totals[:, 1]

    def has_interval(self, totals: np.ndarray) -> bool:
        return True

    def why_undefined(self, per_group: Statistics) -> str:
        return f"No group has a value of {self.title}."

    def signature(self, inputs: MetricInputs) -> str:
        """A version, and all else that can move the score. It must not hold a "|"."""
        return "1"

    def signature_marks(self, inputs: MetricInputs, per_group: Statistics) -> dict[str, str]:
        """Further parts of the signature, for a rule that only some predictions meet."""
        return {}


class WordMetric(Metric):
    """A built-in metric that compares the words of a prediction with its references'."""

    has_ceiling = True
    signature_key = "metrics"
    SIGNATURE = "1,tokens:ptb,cider:d"  # raise the version with any change that can move a score

    def signature(self, inputs: MetricInputs) -> str:
        return word_signature(inputs)


METRICS: Registry[Metric] = Registry(
    "metric", "modeling.core.metrics", lambda found, path: instance_of(Metric, found)
)


def by_characters(inputs: MetricInputs) -> bool:
    """Whether the references use a script without spaces, and so are compared by characters."""
    texts = [text for group in inputs.groups for text in group.captions]
    return needs_characters(inputs.language, texts)


def word_signature(inputs: MetricInputs) -> str:
    texts = (text for group in inputs.groups for text in group.captions)
    if inputs.cached(by_characters):
        return f"{WordMetric.SIGNATURE},unspaced:characters"
    is_composed = all(unicodedata.is_normalized("NFC", text) for text in texts)
    return WordMetric.SIGNATURE + ("" if is_composed else ",accents:nfc")


def token_pairs(inputs: MetricInputs) -> list[tuple[list[str], list[list[str]]]]:
    """For each group, the tokens of its prediction and of its references."""
    split = tokenize_by_characters if inputs.cached(by_characters) else tokenize

    def tokens(text: str) -> list[str]:
        return split(unicodedata.normalize("NFC", text))

    pairs = zip(inputs.predictions, inputs.groups, strict=True)
    return [(tokens(text), [*map(tokens, group.captions)]) for text, group in pairs]


def word_pairs(inputs: MetricInputs) -> list[tuple[list[str], list[list[str]]]]:
    return [(words(ours), [*map(words, theirs)]) for ours, theirs in inputs.cached(token_pairs)]


def mean_of_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=list).encode()).hexdigest()[:12]
