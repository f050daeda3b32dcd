"""From rows to tables: the scores, their breakdowns, and the notes under them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from curation.core.formats.paper_tables import Table
from groupcap_common.wording import counted
from modeling.core.metrics.evaluation import CAPTIONER_MARK
from modeling.core.metrics.formatting import (
    INTERVALS_NOTE,
    NO_INTERVAL_NOTE,
    ceilings_note,
    format_interval,
    format_p_value,
    format_score,
)
from modeling.core.metrics.intervals import Videos
from modeling.core.metrics.registry import MAIN_METRIC, METRICS
from modeling.core.results.breakdowns import Breakdown
from modeling.core.results.rows import Row, Score, Summary

NO_SCORE = "\N{EN DASH}"
_NOT_RUN = ["not run"]


class Format(NamedTuple):
    title: str
    media_type: str
    write: Callable[[Table], str]


# By a file's ending.
FORMATS = {
    "tex": Format("LaTeX", "application/x-tex", Table.to_latex),
    "md": Format("Markdown", "text/markdown", Table.to_markdown),
    "csv": Format("CSV", "text/csv", Table.to_csv),
}


@dataclass(frozen=True)
class Anchor:
    """The row that the others are tested against."""

    row: Row
    name: str
    videos: Videos


def metrics_of(rows: Sequence[Row], shown_in: str = "") -> list[str]:
    """The metrics that any row has, or of those the ones that this kind of table shows."""
    scored = [each for name, each in METRICS.items() if any(row.score(name) for row in rows)]
    if not shown_in:
        return [each.name for each in scored]
    replaced = {each.replaces for each in scored}
    return [each.name for each in scored if shown_in in each.shown_in and each.name not in replaced]


def format_mean(metric: str, score: Score | None) -> str:
    if score is None:
        return NO_SCORE
    text = format_score(metric, score.mean)
    return text if score.sd is None else f"{text} ± {format_score(metric, score.sd)}"


def format_judged(score: Score | None) -> str:
    if score is None:
        return NO_SCORE
    return f"{score.mean:.1f}" + ("" if score.sd is None else f" ± {score.sd:.1f}")


def row_record(row: Row, anchor: Anchor | None = None) -> dict[str, Any]:
    """Every fact of a row, unrounded."""
    record = _names(row)
    if (summary := row.summary) is None:
        return record
    record |= {"groups": summary.groups, "seeds": summary.seeds}
    record |= {"collapsed_seeds": len(summary.collapses), "empty_predictions": summary.empty}
    for name, score in summary.scores.items():
        record |= _columns(name, score)
    record |= {f"{name}_ceiling": top for name, top in summary.ceilings.items()}
    tested = anchor and anchor.row.summary
    record["cider_p"] = summary.cider_p_value(tested, anchor.videos) if anchor and tested else None
    record |= _columns("human", row.judged) if row.judged else {}
    record["undefined"] = " ".join(dict.fromkeys(summary.undefined.values()))
    return record | {"signature": " ".join(summary.signatures)}


def scores_table(
    title: str, rows: Sequence[Row], setting: str, anchor: Anchor | None = None
) -> Table:
    """The metrics that papers report. `setting` says what was scored, under the table."""
    anchor = anchor if anchor and anchor.row.summary else None
    records = [row_record(row, anchor) for row in rows]
    metrics = metrics_of(rows, "experiments")
    judged = any(row.judged for row in rows)
    lines = []
    for row, record in zip(rows, records, strict=True):
        cells = _NOT_RUN
        if main := row.score(MAIN_METRIC):
            cells = [format_mean(metric, row.score(metric)) for metric in metrics]
            cells += [format_interval(MAIN_METRIC, main.interval)]
            cells += [format_p_value(record["cider_p"])] if anchor else []
            cells += [format_judged(row.judged)] if judged else []
        lines.append([row.title, row.inputs, *cells])
    header = ["Model", "Inputs", *(METRICS[name].title + METRICS[name].arrow for name in metrics)]
    header += ["CIDEr, 95%", *(["p"] if anchor else []), *(["Human ↑"] if judged else [])]
    notes = [setting, *row_notes(rows), *interval_notes(rows, [MAIN_METRIC])]
    if anchor:
        notes.append(f"p is a paired test of CIDEr against {anchor.name}.")
    return Table(title, header, lines, records, _joined([*notes, ceilings_of(rows, metrics)]))


def breakdown_table(breakdown: Breakdown, rows: Sequence[Row], setting: str) -> Table:
    lines, records = [], []
    for row in rows:
        record, cells = _names(row), []
        for band in breakdown.bands if row.summary else ():
            score = row.summary.cider_among(band.places) if row.summary else Score()
            cells.append(format_mean(MAIN_METRIC, None if score.mean is None else score))
            record |= {f"cider_{band.key}": score.mean, f"cider_{band.key}_sd": score.sd}
        lines.append([row.title, row.inputs, *(cells or _NOT_RUN)])
        records.append(record)
    header = ["Model", "Inputs", *(f"{b.label} (n = {len(b.places):,})" for b in breakdown.bands)]
    note = _joined([setting, breakdown.note, *row_notes(rows)])
    return Table(breakdown.title, header, lines, records, note)


def row_notes(rows: Sequence[Row]) -> list[str]:
    """What a reader must know to compare these rows: their groups, seeds and gaps."""
    systems = [(row, row.summary) for row in rows if row.summary and not row.is_human]
    notes = [summary.left_out.note(summary.groups) for _, summary in systems[:1]]
    if seeds := sorted({summary.seeds for _, summary in systems} - {1}):
        span = " to ".join(dict.fromkeys(map(str, (seeds[0], seeds[-1]))))
        notes.append(f"Mean ± standard deviation over {span} seeds.")
    if any(row.is_human for row in rows):
        notes.append("The human row is the mean over draws of the caption that is left out.")
    notes += [
        f"{row.name_among(rows)} gave no caption for {'up to ' * (summary.seeds > 1)}"
        f"{counted(summary.empty, 'group')}, scored as empty."
        for row, summary in systems
        if summary.empty
    ]
    if any(summary.collapses for _, summary in systems):
        notes.append("A collapsed model gives much the same answer to every group.")
    if not _scored_alike([summary for _, summary in systems]):
        notes.append("These rows were not all scored alike. Compare their signatures.")
    if reasons := dict.fromkeys(row.not_run for row in rows if row.not_run):
        notes.append(f"Not run: {' '.join(reasons)}")
    return list(dict.fromkeys(filter(None, notes)))


def interval_notes(rows: Sequence[Row], metrics: Sequence[str]) -> list[str]:
    scores = [
        s for row in rows for name in metrics if (s := row.score(name)) and s.mean is not None
    ]
    notes = [INTERVALS_NOTE] if any(score.interval for score in scores) else []
    return notes if all(score.interval for score in scores) else [*notes, NO_INTERVAL_NOTE]


def ceilings_of(rows: Sequence[Row], metrics: Sequence[str] = ()) -> str:
    """A sentence on those of the metrics that short references cap, or on all that they do."""
    return ceilings_note({n: top for n, top in ceilings(rows).items() if n in (metrics or METRICS)})


def ceilings(rows: Sequence[Row]) -> dict[str, float]:
    summaries = (row.summary for row in rows if row.summary and not row.is_human)
    return {name: top for summary in summaries for name, top in summary.ceilings.items()}


def _scored_alike(summaries: Sequence[Summary]) -> bool:
    """Whether no part of the signatures has two values. How captions were written may differ."""
    signatures = (signature for summary in summaries for signature in summary.signatures)
    parts = {part for s in signatures for part in s.partition(CAPTIONER_MARK)[0].split("|")}
    return len({part.partition(":")[0] for part in parts}) == len(parts)


def _names(row: Row) -> dict[str, Any]:
    names = {"system": row.key, "model": row.name, "inputs": row.inputs, "not_run": row.not_run}
    return names | dict(row.labels)


def _columns(name: str, score: Score) -> dict[str, float | None]:
    low, high = score.interval or (None, None)
    return {name: score.mean, f"{name}_sd": score.sd, f"{name}_low": low, f"{name}_high": high}


def _joined(notes: Sequence[str]) -> str:
    return " ".join(filter(None, notes))
