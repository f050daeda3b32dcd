"""A report as one HTML file, which needs no other file and runs no script."""

import base64
import io
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path

from PIL import Image

from curation.core.formats.paper_tables import Table
from curation.core.report.items import Figure, Report, Strips

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { max-width: 68rem; margin: 2rem auto; padding: 0 1rem; background: #fff; color: #1b1f24;
  font: 16px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; }
h2 { margin-top: 2.2rem; padding-bottom: .2rem; border-bottom: 1px solid #d0d7de; }
.items { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(28rem, 100%), 1fr));
  gap: 1.5rem 3rem; align-items: start; }
figure { margin: 0; min-width: 0; }
.wide { grid-column: 1 / -1; }
img { width: 100%; height: auto; }
figcaption, details { margin-top: .4rem; font-size: .9rem; color: #4a535d; }
.scroll, pre { overflow-x: auto; }
pre { padding: .6rem; background: #f6f8fa; }
table { width: 100%; border-collapse: collapse; border-block: 2px solid #1b1f24;
  overflow-wrap: normal; }
th, td { padding: .15rem .5rem; text-align: start; vertical-align: top; }
th { border-bottom: 1px solid #1b1f24; }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
@media print { figure { break-inside: avoid; } details { display: none; } }
"""


def report_html(report: Report, figures: Path) -> str:
    """`figures` is the folder of the PNG files."""
    title = escape(f"{report.title}: statistics")
    parts = [
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title>\n<style>{_STYLE}</style>\n</head>\n<body>\n<main>",
        f"<h1>{title}</h1>",
    ]
    for heading, items in report.sections.items():
        parts += [f"<h2>{heading}</h2>", '<div class="items">']
        for item in items:
            parts += [_figure(item, figures)] if isinstance(item, Figure) else _table(item.table)
        parts.append("</div>")
    left_out = (f"<strong>{escape(x.what)}.</strong> {escape(x.why)}" for x in report.left_out)
    parts += [*_list("Left out", left_out), *_list("Notes", map(escape, report.notes))]
    return "\n".join([*parts, "</main>\n</body>\n</html>\n"])


def _list(heading: str, entries: Iterable[str]) -> list[str]:
    items = [f"<li>{entry}</li>" for entry in entries]
    return [f"<h2>{heading}</h2>", "<ul>", *items, "</ul>"] if items else []


def _caption(title: str, note: str) -> str:
    return f"<figcaption><strong>{escape(title)}.</strong> {escape(note)}</figcaption>"


def _table(table: Table) -> Iterator[str]:
    def row(cells: Iterable[str], tag: str) -> str:
        kinds = ['dir="auto"'] * table.text_columns + ['class="number"'] * len(table.header)
        inner = (
            f"<{tag} {k}>{escape(cell)}</{tag}>" for cell, k in zip(cells, kinds, strict=False)
        )
        return f"<tr>{''.join(inner)}</tr>"

    yield '<div class="wide">' if table.wide else "<div>"
    yield '<figure><div class="scroll" tabindex="0"><table>'
    yield f"<thead>{row(table.header, 'th')}</thead><tbody>"
    yield from (row(cells, "td") for cells in table.rows)
    yield f"</tbody></table></div>{_caption(table.title, table.note)}</figure>"
    yield f"<details><summary>LaTeX</summary><pre>{escape(table.to_latex())}</pre></details></div>"


def _figure(figure: Figure, folder: Path) -> str:
    path, kind, described = folder / f"{figure.name}.png", "png", figure.title
    content = path.read_bytes()
    if isinstance(figure.chart, Strips):
        smaller = io.BytesIO()
        with Image.open(path) as picture:
            picture.convert("RGB").save(smaller, "JPEG", quality=88)
        content, kind, described = smaller.getvalue(), "jpeg", figure.chart.caption
    address = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    image = f'<img alt="{escape(described)}" src="{address}">'
    return f"<figure>{image}{_caption(figure.title, figure.note)}</figure>"
