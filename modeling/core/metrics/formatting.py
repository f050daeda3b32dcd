"""How the commands, the pages and the reports print scores, and what they say under them."""

from collections.abc import Mapping, Sequence

from modeling.core.metrics.registry import METRICS

INTERVALS_NOTE = "The 95% intervals allow for groups that share videos."
NO_INTERVAL_NOTE = (
    "An interval needs two groups that share no video, and enough groups that differ to estimate "
    "the score's spread. BLEU-n also needs a matching n-gram."
)


def format_score(metric: str, value: float | None) -> str:
    """Print a score with one decimal, or with three if the metric goes up to 1."""
    if value is None:
        return "undefined"
    return f"{value:z.3f}" if METRICS[metric].bounds[1] <= 1 else f"{value:z.1f}"


def format_difference(metric: str, value: float) -> str:
    """Print a difference of scores with its sign, unless it rounds to zero."""
    text = format_score(metric, value)
    return f"+{text}" if float(text) > 0 else text


def format_interval(metric: str, pair: Sequence[float] | None) -> str:
    return " to ".join(format_score(metric, end) for end in pair or ())


def format_p_value(value: float | None) -> str:
    if value is None:
        return ""
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def ceilings_note(ceilings: Mapping[str, float]) -> str:
    """A sentence on the metrics that short references cap, or nothing if they cap none."""
    capped = ", ".join(
        f"{metric.title} {format_score(name, ceilings[name])}"
        for name, metric in METRICS.items()
        if name in ceilings
    )
    return capped and f"The references are so short that perfect predictions get only {capped}."
