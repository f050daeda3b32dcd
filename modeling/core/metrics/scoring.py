"""Score predictions against groups."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from curation.core.formats.groups import Group
from curation.core.languages import ENGLISH, is_english, parse_language
from curation.core.scoring.abstractness import DEFAULT_CONVENTION
from curation.core.scoring.entailment import NliModel
from curation.core.scoring.premises import premises_mark
from groupcap_common.errors import InputError
from groupcap_common.progress import Progress, silent
from groupcap_common.wording import counted
from modeling.core.data.video_captions import video_coverage
from modeling.core.metrics.collapse import find_collapse
from modeling.core.metrics.columns import metric_columns
from modeling.core.metrics.evaluation import Evaluation
from modeling.core.metrics.intervals import DEFAULT_SAMPLES, estimate_scores
from modeling.core.metrics.left_out import SIGNATURE_KEY, LeftOut
from modeling.core.metrics.ngrams import ORDERS
from modeling.core.metrics.readable import Readable, readable_parts
from modeling.core.metrics.registry import (
    METRICS,
    Metric,
    MetricInputs,
    WordMetric,
    digest,
    token_pairs,
    word_signature,
)
from modeling.core.metrics.tokenizer import tokenize

MAX_CAPTION_LENGTH = 10_000
MAX_SAMPLES = 100_000

# A metric counts as capped where perfect predictions lose more than this share of its scale.
_CAP_MARGIN = 0.05


def evaluate(
    predictions: Sequence[str],
    groups: Sequence[Group],
    *,
    video_captions: Mapping[str, Sequence[str]] | None = None,
    caption_sources: Iterable[str] = (),
    nli: NliModel | None = None,
    meteor15: bool = False,
    extra: Collection[str] = (),
    quick: bool = False,
    convention: str = DEFAULT_CONVENTION,
    language: str = ENGLISH,
    text_encoder: str = "",
    left_out: LeftOut | None = None,
    samples: int = DEFAULT_SAMPLES,
    seed: int = 0,
    progress: Progress = silent,
) -> Evaluation:
    """Score one prediction per group, by every metric that has its inputs.

    CocoA needs `video_captions`. TER and specificity need `nli` too, but no references: where no
    group has a caption, they are all that is scored. `samples=0` skips the intervals. The signature
    says so where `caption_sources` show that a model wrote some of the videos' captions.
    `quick` leaves out the slow metrics. `extra` names those that are computed only on request, and
    `meteor15` asks for METEOR 1.5. A metric that cannot read the text's `language` is None.
    `text_encoder` names another sentence encoder for the metric `meaning`. The groups that are
    `left_out` count as if the file lacked them, but keep their places among the per-group values.
    """
    check_predictions(predictions, len(groups))
    if not 0 <= samples <= MAX_SAMPLES or seed < 0:
        raise InputError(f"Ask for 0 to {MAX_SAMPLES:,} samples, with a seed of 0 or more.")
    if nli is not None and video_captions is None:
        raise InputError("TER and specificity need the videos' own captions.")
    if unknown := set(extra) - set(METRICS):
        raise InputError(f"There is no metric {min(unknown)!r}. Choose from {', '.join(METRICS)}.")
    references = [group.captions for group in groups]
    if any(references) or nli is None:
        check_references(references)
    whole, left_out = groups, left_out or LeftOut()
    predictions, groups = left_out.kept(predictions), left_out.kept(groups)
    references = left_out.kept(references)

    mark = premises_mark(caption_sources).replace("|", ",")
    language = parse_language(language)
    inputs = MetricInputs(
        predictions, groups, video_captions, nli, convention, mark, progress, language, text_encoder
    )
    inputs.all_groups = whole
    requested = {*extra, "meteor"} if meteor15 else extra
    metrics = [
        metric
        for name, metric in METRICS.items()
        if name in requested or not (metric.flags or (quick and metric.slow))
        if metric.applies(inputs)
    ]
    parts = readable_parts(metrics, inputs)
    per_group, counts = _measure(metrics, parts, progress)
    columns = metric_columns(per_group, counts)
    coverage = _coverage(predictions, references, left_out)
    coverage |= {} if video_captions is None else video_coverage(groups, video_captions)
    signature = {
        WordMetric.signature_key: word_signature(inputs),
        "references": digest([[g.video_ids, g.reference_ids, g.captions] for g in whole]),
        **_scored_part(left_out, len(whole)),
        "intervals": f"overlap,samples:{samples},seed:{seed}",
    }
    if not is_english(language):
        signature["language"] = language
    scores: dict[str, float | None] = {metric.name: None for metric in metrics}
    for name, own in columns.items():
        scores[name] = _finite(own.total())
        if parts[name].places and (key := own.metric.signature_key or name) not in signature:
            signature[key] = own.metric.signature(inputs)
        signature |= own.metric.signature_marks(inputs, per_group)
        if own.metric.pooled:
            per_group[name] = [*map(_finite, own.score(own.rows))]
        if own.metric.reports_coverage:
            coverage[f"{name}_groups"] = int(own.counted.sum())
    if partly := {n: parts[n].reason for n in scores if parts[n].reason and scores[n] is not None}:
        coverage["text_left_out"] = partly
    videos = [[*group.video_ids, *group.reference_ids] for group in groups]
    found = estimate_scores(columns, videos, samples=samples, seed=seed)
    return Evaluation(
        scores=scores,
        undefined={
            n: parts[n].reason or METRICS[n].why_undefined(per_group)
            for n in scores
            if scores[n] is None
        },
        intervals={n: None if scores[n] is None else found[n].interval for n in scores},
        per_group={name: left_out.spread(values) for name, values in per_group.items()},
        coverage=coverage,
        signature="|".join(f"{key}:{value}" for key, value in signature.items()),
        counts=_spread_counts(counts, left_out),
        videos=[[*group.video_ids, *group.reference_ids] for group in whole],
        ceilings=_ceilings([m for m in metrics if m.has_ceiling and parts[m.name].places], inputs),
    )


def narrow(
    evaluation: Evaluation,
    left_out: LeftOut,
    predictions: Sequence[str],
    references: Sequence[Sequence[str]],
    language: str = ENGLISH,
) -> Evaluation:
    """An evaluation of these texts, with further groups left out. No model runs again."""
    predictions, references = left_out.kept(predictions), left_out.kept(references)
    per_group = {name: left_out.kept(values) for name, values in evaluation.per_group.items()}
    counts = {name: left_out.kept(values) for name, values in evaluation.counts.items()}
    # CIDEr alone depends on the other groups, through its n-gram weights.
    groups = [Group(None, [], [], list(texts), []) for texts in references]
    per_group |= METRICS["cider"].measure(MetricInputs(predictions, groups, language=language))
    columns = metric_columns(per_group, counts)
    names = [name for name in evaluation.scores if name in METRICS]  # A plugin may have gone.
    scores = {name: _finite(columns[name].total()) if name in columns else None for name in names}
    found = estimate_scores(columns, left_out.kept(evaluation.videos))
    parts = evaluation.signature_parts
    signature = {key: parts.pop(key) for key in (WordMetric.signature_key, "references")}
    parts.pop(SIGNATURE_KEY, None)
    signature |= _scored_part(left_out, len(evaluation.videos)) | parts
    return replace(
        evaluation,
        scores=scores,
        undefined={
            n: evaluation.undefined.get(n) or METRICS[n].why_undefined(per_group)
            for n in scores
            if scores[n] is None
        },
        intervals={n: None if scores[n] is None else found[n].interval for n in scores},
        per_group={name: left_out.spread(values) for name, values in per_group.items()},
        coverage=_coverage(predictions, references, left_out),
        signature="|".join(f"{key}:{value}" for key, value in signature.items()),
        counts=_spread_counts(counts, left_out),
    )


def _coverage(
    predictions: Sequence[str], references: Sequence[Sequence[str]], left_out: LeftOut
) -> dict[str, Any]:
    coverage: dict[str, Any] = {
        "groups": len(predictions),
        **left_out.to_coverage(),
        "references": sum(map(len, references)),
        "empty_predictions": sum(
            n for text, n in Counter(predictions).items() if not tokenize(text)
        ),
    }
    if collapse := find_collapse(predictions, references):
        coverage["collapsed"] = collapse
    return coverage


def _scored_part(left_out: LeftOut, total: int) -> dict[str, str]:
    """How many groups were scored, and a digest of which. Nothing where all were."""
    which = f"{total - len(left_out.places)}/{total},groups:{digest(sorted(left_out.places))}"
    return {SIGNATURE_KEY: which} if left_out else {}


def _spread_counts(counts: Mapping[str, list], left_out: LeftOut) -> dict[str, list]:
    return {name: left_out.spread(rows, [0] * len(rows[0])) for name, rows in counts.items()}


def _measure(
    metrics: Sequence[Metric], parts: Mapping[str, Readable], progress: Progress
) -> tuple[dict[str, list], dict[str, list]]:
    """The metrics' per-group values, and the counts of those that are pooled."""
    per_group: dict[str, list] = {}
    counts: dict[str, list] = {}
    for done, metric in enumerate(metrics):
        progress("Scoring predictions", done, len(metrics))
        (counts if metric.pooled else per_group).update(parts[metric.name].measure(metric))
    return per_group, counts


def _ceilings(metrics: Sequence[Metric], inputs: MetricInputs) -> dict[str, float]:
    """The capped metrics, each with the score of the groups' longest references on themselves."""
    tokens = [theirs for _, theirs in inputs.cached(token_pairs)] if inputs.references else []
    lengths = [[*map(len, group)] for group in tokens]
    if sum(max(group) < ORDERS for group in lengths) <= _CAP_MARGIN * len(lengths):
        return {}
    groups = [
        replace(group, captions=[group.captions[own.index(max(own))]])
        for group, own in zip(inputs.groups, lengths, strict=True)
    ]
    longest = [group.captions[0] for group in groups]
    perfect = replace(inputs, predictions=longest, groups=groups, progress=silent)
    measured = _measure(metrics, readable_parts(metrics, perfect), silent)
    return {
        name: score
        for name, columns in metric_columns(*measured).items()
        if (score := columns.total()) < (1 - _CAP_MARGIN) * columns.bounds[1]
    }


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def check_predictions(predictions: Sequence[str], groups: int) -> None:
    if not groups:
        raise InputError("There are no groups to evaluate.")
    if len(predictions) != groups:
        raise InputError(
            f"Got {counted(len(predictions), 'prediction')} for {counted(groups, 'group')}. "
            "Give one prediction per group, in the groups' order."
        )
    for number, text in enumerate(predictions, 1):
        if len(text) > MAX_CAPTION_LENGTH:
            raise InputError(
                f"Prediction {number} is over the limit of {MAX_CAPTION_LENGTH:,} characters."
            )


def check_references(references: Sequence[Sequence[str]]) -> None:
    if not any(references):
        raise InputError(
            "The groups have no captions to compare with. Without references, only TER and "
            "specificity can be scored."
        )
    for number, group in enumerate(references, 1):
        if not group:
            raise InputError(f"Group {number} has no caption to compare its prediction with.")
