"""Results go to standard output, and progress to standard error."""

import json
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import click

from groupcap.logs import json_line, wants_json
from groupcap_common.progress import Progress

_SECONDS_BETWEEN_LINES = 5.0
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, ensure_ascii=False, indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns on a terminal. In a pipe, a line per row with tabs between cells."""
    cells = (["" if cell is None else str(cell) for cell in row] for row in rows)
    if not sys.stdout.isatty():
        for row in chain([header], cells):
            click.echo("\t".join(_CONTROL_CHARACTERS.sub(" ", cell) for cell in row))
        return

    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for title in header:
        table.add_column(Text(title), overflow="fold")
    for row in cells:
        table.add_row(*map(Text, row))
    Console().print(table)


def note(message: str) -> None:
    click.echo(json_line("INFO", "groupcap", message) if wants_json() else message, err=True)


@contextmanager
def terminal_progress() -> Iterator[Progress]:
    """A bar on a terminal, and a line every few seconds in a log."""
    if not sys.stderr.isatty():
        yield ProgressLines()
        return

    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as display:
        shown: dict[str, bars.TaskID] = {}

        def draw(stage: str, done: int = 0, total: int = 0) -> None:
            if stage.endswith("."):  # a message, which stays on the screen
                display.console.print(stage, markup=False, highlight=False)
                return
            if stage not in shown:
                while shown:
                    display.remove_task(shown.popitem()[1])
                shown[stage] = display.add_task(stage, total=total or None)
            display.update(shown[stage], completed=done, total=total or None)

        yield draw


class ProgressLines:
    """A line when a stage is first reached, and then one every few seconds if it has moved on.

    Stages may take turns, as when a model reports from within each chunk of a longer step.
    """

    def __init__(self) -> None:
        self._last_lines: dict[str, str] = {}
        self._printed_at = 0.0

    def __call__(self, stage: str, done: int = 0, total: int = 0) -> None:
        now, last = time.monotonic(), self._last_lines.get(stage)
        line = f"{stage}: {done:,} of {total:,}" if total else stage
        if last is None or (line != last and now - self._printed_at >= _SECONDS_BETWEEN_LINES):
            note(line)
            self._last_lines[stage], self._printed_at = line, now
