"""One table as Markdown, CSV and LaTeX. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from curation.core.formats.spreadsheets import as_text

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # at the start of a row, these two would be read as part of the \\ before it
        "*": "{*}",
        "`": r"\textasciigrave{}",
        "≥": r"$\geq$",
        "↑": r"$\uparrow$",
        "↓": r"$\downarrow$",
        "±": r"$\pm$",
    }
)
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Table:
    """`rows` are for readers, and may be shorter than the header: their last cell then spans.

    `records` are the same facts for programs, with numbers as numbers.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    records: Sequence[Mapping[str, object]]
    note: str
    text_columns: int = 2
    # In LaTeX: whether it spans both columns of a paper, and the key to refer to it by.
    wide: bool = True
    label: str = ""

    def to_markdown(self) -> str:
        rule = ["---" if n < self.text_columns else "---:" for n in range(len(self.header))]
        header, *rows = (
            [*map(markdown_text, row), *[""] * (len(self.header) - len(row))]
            for row in (self.header, *self.rows)
        )
        lines = "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))
        return f"## {self.title}\n\n{lines}\n{markdown_text(self.note)}\n"

    def to_csv(self) -> str:
        return csv_text(self.records)

    def to_latex(self) -> str:
        numbers = len(self.header) - self.text_columns
        share = 0.3 if numbers else 1.2 / self.text_columns
        text = rf"p{{{share:.2f}\linewidth}}" if self.wide else "l"
        columns = text * self.text_columns + "r" * numbers
        environment = "table*" if self.wide else "table"
        lines = [
            r"% Needs \usepackage{booktabs,graphicx}",
            rf"\begin{{{environment}}}",
            r"\centering\small",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            self._latex_row(self.header),
            r"\midrule",
            *map(self._latex_row, self.rows),
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\caption{{{latex_text(f'{self.title}. {self.note}')}}}",
            *([rf"\label{{{self.label}}}"] if self.label else []),
            rf"\end{{{environment}}}",
        ]
        return "\n".join(lines) + "\n"

    def _latex_row(self, row: Sequence[str]) -> str:
        cells = [latex_text(cell) for cell in row]
        if (span := len(self.header) - len(row) + 1) > 1:
            cells[-1] = rf"\multicolumn{{{span}}}{{l}}{{{cells[-1]}}}"
        return " & ".join(cells) + r" \\"


def csv_text(records: Sequence[Mapping[str, object]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in records for name in row}))
    writer.writeheader()
    for record in records:
        writer.writerow({name: as_text(value) for name, value in record.items()})
    return text.getvalue()


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))


def latex_text(text: str) -> str:
    """Text that LaTeX sets as it is, on one line. Two hyphens stay two, and make no dash."""
    line = " ".join(_CONTROL.sub(" ", text).split()).translate(_LATEX)
    return re.sub("-(?=-)", "-{}", line).replace("\N{EN DASH}", "--")
