"""From scored rows to the tables, and the tables to files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from curation.core.formats.groups import Group
from curation.core.formats.paper_tables import Table, markdown_text
from modeling.core.experiments.plan import ANCHOR, COMPARISONS, all_comparisons
from modeling.core.experiments.rows import Row
from modeling.core.metrics.formatting import (
    INTERVALS_NOTE,
    NO_INTERVAL_NOTE,
    ceilings_note,
    format_p_value,
    format_score,
)
from modeling.core.metrics.registry import METRICS
from modeling.core.runs.folder import replacing

_THIRDS = ("low", "middle", "high")
_EXAMPLES = 12


def build_tables(
    rows: Mapping[str, Row], comparisons: Sequence[str], groups: Sequence[Group], setting: str
) -> dict[str, Table]:
    """The tables of the comparisons, by name. `setting` says what was scored, under each."""
    tables = {}
    for name in (name for name in comparisons if name in COMPARISONS):
        chosen = [row for row in rows.values() if name in row.system.comparisons]
        against = "soft alignment of two videos"
        tables[name] = comparison(COMPARISONS[name], chosen, rows.get(ANCHOR), setting, against)
    if tables and (by_abstractness := _by_abstractness(list(rows.values()), groups, setting)):
        tables["abstractness"] = by_abstractness
    for row in rows.values():
        if "cascade" not in tables and any(each.intermediate for each in row.predictions):
            tables["cascade"] = _cascade(row, groups)
    return tables


def write_report(out: Path, tables: Mapping[str, Table], notes: Sequence[str]) -> None:
    folder = out / "tables"
    folder.mkdir(exist_ok=True)
    for name in (*all_comparisons(), "abstractness", "cascade"):
        for suffix, render in (
            ("md", Table.to_markdown),
            ("csv", Table.to_csv),
            ("tex", Table.to_latex),
        ):
            if name in tables:
                write_text(folder / f"{name}.{suffix}", render(tables[name]))
            else:
                (folder / f"{name}.{suffix}").unlink(missing_ok=True)  # an earlier call's
    parts = ["# Experiments\n", *(table.to_markdown() for table in tables.values())]
    if notes:
        parts.append("## Notes\n\n" + "".join(f"- {markdown_text(note)}\n" for note in notes))
    write_text(out / "report.md", "\n".join(parts))


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def row_record(row: Row, anchor: Row | None) -> dict[str, Any]:
    record = _names(row)
    if row.evaluations:
        record |= {"groups": len(row.places), "seeds": len(row.evaluations)}
        record["collapsed_seeds"] = len(row.collapses)
        for metric in row.evaluations[0].scores:
            record[metric], record[f"{metric}_sd"] = row.score(metric)
        record |= {f"{name}_ceiling": top for name, top in row.evaluations[0].ceilings.items()}
        record["cider_low"], record["cider_high"] = row.cider_interval() or (None, None)
        record["cider_p"] = row.cider_p_value(anchor) if anchor else None
    return record


def comparison(
    title: str, rows: Sequence[Row], anchor: Row | None, setting: str, against: str
) -> Table:
    """A table of scores. `against` names the anchor, which each row is tested against."""
    records = [row_record(row, anchor) for row in rows]
    scored = [each for name, each in METRICS.items() if any(name in record for record in records)]
    replaced = {each.replaces for each in scored}
    metrics = [m.name for m in scored if "experiments" in m.shown_in and m.name not in replaced]
    lines = []
    for row, record in zip(rows, records, strict=True):
        cells = ["not run"]
        if row.evaluations:
            low, high, p = record["cider_low"], record["cider_high"], record["cider_p"]
            cells = [_cell(metric, *row.score(metric)) for metric in metrics]
            cells += ["" if low is None else f"{low:.1f} to {high:.1f}", format_p_value(p)]
        lines.append([row.title, row.system.inputs, *cells])
    header = [
        "Model",
        "Inputs",
        *(METRICS[name].title + METRICS[name].arrow for name in metrics),
        "CIDEr, 95%",
        "p",
    ]
    notes = [setting, INTERVALS_NOTE, f"So does p, a paired test of CIDEr against {against}."]
    if any(each.get("cider") is not None and each["cider_low"] is None for each in records):
        notes.append(NO_INTERVAL_NOTE)
    if any(row.collapses for row in rows):
        notes.append("A collapsed model gives much the same answer to every group.")
    ceilings = next((row.evaluations[0].ceilings for row in rows if row.evaluations), {})
    notes.append(ceilings_note({name: ceilings[name] for name in metrics if name in ceilings}))
    return Table(title, header, lines, records, " ".join(filter(None, notes)) + _reasons(rows))


def _by_abstractness(rows: Sequence[Row], groups: Sequence[Group], setting: str) -> Table | None:
    stated = [[x.abstractness for x in g.lines if x.abstractness is not None] for g in groups]
    values: Sequence[float | None] = [fmean(each) if each else None for each in stated]
    source = "as the release states it"
    if not any(stated):
        first = next(row.evaluations[0] for row in rows if row.evaluations)
        values, source = first.per_group.get("reference_abstractness", []), "as scored here"
    known = {place: value for place, value in enumerate(values) if value is not None}
    if not known:
        return None
    cuts = np.quantile(list(known.values()), [1 / 3, 2 / 3])
    thirds: dict[str, dict[int, float]] = {}
    for place, value in sorted(known.items(), key=lambda pair: pair[1]):
        thirds.setdefault(_THIRDS[np.searchsorted(cuts, value)], {})[place] = value

    lines, records = [], []
    for row in rows:
        scores = {name: row.score("cider", among) for name, among in thirds.items()}
        cells = [_cell("cider", *score) for score in scores.values()]
        lines.append([row.title, row.system.inputs, *(cells if row.evaluations else ["not run"])])
        records.append(_names(row))
        for name, (mean, spread) in scores.items():
            records[-1] |= {f"cider_{name}": mean, f"cider_{name}_sd": spread}
    ranges = [
        f"{min(third.values()):.2f} to {max(third.values()):.2f} (n = {len(third):,})"
        for third in thirds.values()
    ]
    note = f"{setting} Groups are cut into thirds by the references' abstractness, {source}."
    title = "CIDEr by the reference's abstractness"
    return Table(title, ["Model", "Inputs", *ranges], lines, records, note + _reasons(rows))


def _cascade(row: Row, groups: Sequence[Group]) -> Table:
    records = [
        {
            "group": group.group_id or str(place + 1),
            "intermediate_captions": " / ".join(prediction.intermediate),
            "answer": prediction.caption,
            "references": " / ".join(group.captions),
        }
        for place, (group, prediction) in enumerate(zip(groups, row.predictions, strict=True))
    ]
    shown = records[:: max(len(records) // _EXAMPLES, 1)][:_EXAMPLES]
    note = (
        f"Inputs: {row.system.inputs}. Seed 0, and {len(shown)} evenly spaced groups; the CSV has "
        "all. The intermediate captions and the answers are model-written."
    )
    header = ["Group", "Intermediate captions", "Answer", "References"]
    lines = [list(record.values()) for record in shown]
    return Table("The cascade, step by step", header, lines, records, note, text_columns=4)


def _names(row: Row) -> dict[str, Any]:
    system = row.system
    return {
        "system": system.key,
        "model": system.title,
        "inputs": system.inputs,
        "not_run": system.missing,
    }


def _reasons(rows: Sequence[Row]) -> str:
    reasons = dict.fromkeys(row.system.missing for row in rows if row.system.missing)
    return f" Not run: {' '.join(reasons)}" if reasons else ""


def _cell(metric: str, mean: float | None, spread: float | None) -> str:
    text = format_score(metric, mean)
    return text if spread is None else f"{text} ± {format_score(metric, spread)}"
