"""An experiment's files: its report, its tables, and the cascade's examples."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from curation.core.formats.groups import Group
from curation.core.formats.paper_tables import Table, markdown_text
from modeling.core.captioners.registry import Prediction
from modeling.core.experiments.plan import all_comparisons
from modeling.core.results.tables import FORMATS
from modeling.core.runs.folder import replacing

_EXAMPLES = 12


def write_report(out: Path, tables: Mapping[str, Table], notes: Sequence[str]) -> None:
    folder = out / "tables"
    folder.mkdir(exist_ok=True)
    for name in (*all_comparisons(), "results", "abstractness", "size", "cascade"):
        for suffix, kind in FORMATS.items():
            if name in tables:
                write_text(folder / f"{name}.{suffix}", kind.write(tables[name]))
            else:
                (folder / f"{name}.{suffix}").unlink(missing_ok=True)  # an earlier call's
    parts = ["# Experiments\n", *(table.to_markdown() for table in tables.values())]
    if notes:
        parts.append("## Notes\n\n" + "".join(f"- {markdown_text(note)}\n" for note in notes))
    write_text(out / "report.md", "\n".join(parts))


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def cascade_table(inputs: str, predictions: Sequence[Prediction], groups: Sequence[Group]) -> Table:
    records = [
        {
            "group": group.group_id or str(place + 1),
            "intermediate_captions": " / ".join(prediction.intermediate),
            "answer": prediction.caption,
            "references": " / ".join(group.captions),
        }
        for place, (group, prediction) in enumerate(zip(groups, predictions, strict=True))
    ]
    shown = records[:: max(len(records) // _EXAMPLES, 1)][:_EXAMPLES]
    note = (
        f"Inputs: {inputs}. Seed 0, and {len(shown)} evenly spaced groups; the CSV has "
        "all. The intermediate captions and the answers are model-written."
    )
    header = ["Group", "Intermediate captions", "Answer", "References"]
    lines = [list(record.values()) for record in shown]
    return Table("The cascade, step by step", header, lines, records, note, text_columns=4)
