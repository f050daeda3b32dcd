"""Write a report's folder, whole or not at all."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from curation.core.formats.paper_tables import csv_text
from curation.core.release.manifest import MANIFEST, json_bytes
from curation.core.release.staging import is_free, publish, staged, taken
from curation.core.report.html import report_html
from curation.core.report.items import Figure, LeftOut, NamedTable, Report, Strips
from curation.core.report.latex import figure_latex, needs_unicode_engine, report_latex
from groupcap_common.errors import InputError
from groupcap_common.progress import Progress, silent
from groupcap_common.staging_folders import sweep_stages

HTML, INDEX = "report.html", "report.json"
_FORMAT = {"format": "groupcap-report", "format_version": 1}
_NO_FONT = (
    "No installed font has all of its characters. Install one that has, such as Noto Sans CJK, "
    "and make the report again."
)


def check_destination(folder: Path, release: Path | None = None) -> None:
    """Refuse a folder before any work is done."""
    sweep_stages(folder)
    if not is_free(folder):
        raise taken(folder)
    if (
        release
        and (release / MANIFEST).exists()
        and folder.resolve().is_relative_to(release.resolve())
    ):
        raise InputError(f"{folder} is inside the release, which never changes. Choose another.")


def write_report(report: Report, folder: Path | str, progress: Progress = silent) -> dict[str, Any]:
    """Write into a new or empty folder, and return what `report.json` holds."""
    # Web processes import this package, and never draw.
    from curation.core.report.drawing import save_chart

    folder = Path(folder)
    check_destination(folder)
    report = _drawable(report)
    if any(needs_unicode_engine(one.table.to_latex()) for one in report.tables):
        report.notes.append(
            "Some LaTeX tables hold characters that pdfLaTeX cannot set, and report.tex shows them "
            "as [?]. To print them, use XeLaTeX or LuaLaTeX with a font that has them."
        )
    with staged(folder) as stage:
        tables, figures = stage / "tables", stage / "figures"
        tables.mkdir()
        figures.mkdir()
        for one in report.tables:
            _write(tables / f"{one.name}.tex", one.table.to_latex())
            _write(tables / f"{one.name}.md", one.table.to_markdown())
            _write(tables / f"{one.name}.csv", one.table.to_csv())
        for done, figure in enumerate(report.figures):
            progress("Drawing figures", done, len(report.figures))
            save_chart(figure.chart, figures / f"{figure.name}.pdf", figures / f"{figure.name}.png")
            _write(figures / f"{figure.name}.tex", figure_latex(figure))
            if figure.records:
                _write(figures / f"{figure.name}.csv", csv_text(figure.records))
        _write(stage / "report.tex", report_latex(report))
        _write(stage / HTML, report_html(report, figures))
        index = _index(report, stage)
        (stage / INDEX).write_bytes(json_bytes(index))
        if not publish(stage, folder):
            raise taken(folder)
    return index


def _write(path: Path, text: str) -> None:
    path.write_bytes(text.encode())


def _drawable(report: Report) -> Report:
    """A copy without the text that would be drawn as empty boxes."""
    from curation.core.report.drawing import can_draw

    copy = replace(report, sections={}, notes=[*report.notes], left_out=[*report.left_out])
    for heading, items in report.sections.items():
        for item in items:
            if isinstance(item, Figure) and not can_draw(item.chart):
                if not isinstance(item.chart, Strips):
                    copy.left_out.append(LeftOut(f"The figure {item.name}", _NO_FONT))
                    continue
                copy.left_out.append(LeftOut(f"The caption in the figure {item.name}", _NO_FONT))
                stand_in = f"Sample {item.name.rpartition('-')[2]}: see the table of sample groups"
                item = replace(item, chart=replace(item.chart, caption=stand_in))
            copy.sections.setdefault(heading, []).append(item)
    return copy


def _index(report: Report, folder: Path) -> dict[str, Any]:
    return _FORMAT | {
        "title": report.title,
        "language": report.language,
        "stats": report.stats,
        "sections": [
            {"title": heading, "items": [_entry(item, folder) for item in items]}
            for heading, items in report.sections.items()
        ],
        "samples": list(map(asdict, report.samples)),
        "left_out": list(map(asdict, report.left_out)),
        "notes": report.notes,
    }


def _entry(item: NamedTable | Figure, folder: Path) -> dict[str, Any]:
    kind = "figure" if isinstance(item, Figure) else "table"
    paths = sorted((folder / f"{kind}s").glob(f"{item.name}.*"))
    entry = {"kind": kind, "name": item.name}
    files = {"files": {path.suffix[1:]: path.relative_to(folder).as_posix() for path in paths}}
    if isinstance(item, Figure):
        return entry | {"title": item.title, "note": item.note} | files
    described = ("title", "note", "header", "rows", "text_columns", "wide")
    return entry | {key: getattr(item.table, key) for key in described} | files
