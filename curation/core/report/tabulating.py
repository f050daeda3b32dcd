"""Tables of numbers: formatted for readers, and exact for programs."""

import textwrap
from collections.abc import Mapping, Sequence
from enum import Enum

from curation.core.formats.paper_tables import Table
from curation.core.report.items import NamedTable

ALL = "all"
DASH = "\N{EN DASH}"


class Cell(Enum):
    WITHHELD = "withheld"


Value = int | float | str | Cell | None


def number_table(
    name: str,
    title: str,
    note: str,
    header: Sequence[str],
    rows: Sequence[Sequence[Value]],
    *,
    text_columns: int = 1,
    wide: bool = False,
) -> NamedTable:
    """A value that is withheld or unknown is empty in the CSV file."""
    records = [
        {
            column: None if value is Cell.WITHHELD else value
            for column, value in zip(header, row, strict=True)
        }
        for row in rows
    ]
    shown = [[_shown(value) for value in row] for row in rows]
    table = Table(title, header, shown, records, note.strip(), text_columns, wide, f"tab:{name}")
    return NamedTable(name, table)


def by_split(
    name: str, title: str, note: str, first: str, rows: Mapping[str, Mapping[str, Value]]
) -> NamedTable:
    """A table whose rows each have a value for the same splits."""
    splits = list(next(iter(rows.values())))
    header = [first, *map(str.capitalize, splits)]
    return number_table(name, title, note, header, [[k, *row.values()] for k, row in rows.items()])


def shortened(text: str, length: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else f"{textwrap.wrap(text, length - 3)[0]}..."


def _shown(value: Value) -> str:
    if value is None:
        return DASH
    if isinstance(value, Cell):
        return value.value
    if isinstance(value, str):
        return shortened(value, 300)
    return f"{value:,.2f}" if isinstance(value, float) else f"{value:,}"
