import _thread
import os
import sys
import threading
from contextlib import suppress

import click

from groupcap.cli._workspace import interrupt_on_signals
from groupcap.cli.terminal import ProgressLines
from groupcap.workspace import open_workspace
from jobs.progress import silent

_LANES = ("control", "interactive", "cpu", "gpu")


@click.command("worker")
@click.option(
    "--lane",
    "lanes",
    type=click.Choice(_LANES),
    multiple=True,
    help="A lane to serve; may be repeated. All of them by default.",
)
@click.option("--attached", is_flag=True, hidden=True, help="Stop when standard input closes.")
def command(lanes: tuple[str, ...], attached: bool) -> None:
    """Run jobs, one at a time, until stopped. `serve` starts its own workers."""
    lanes = lanes or _LANES
    interrupt_on_signals()
    with suppress(KeyboardInterrupt):
        if attached:
            threading.Thread(target=_stop_with_parent, daemon=True).start()
        open_workspace()
        from jobs.worker import work

        work(lanes, ProgressLines() if {"cpu", "gpu"} & set(lanes) else silent)


def _stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    _thread.interrupt_main()
