"""What the commands that run until they are stopped share."""

import _thread
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from groupcap.cli._workspace import interrupt_on_signals
from groupcap.workspace import open_workspace


def background_options(command: Callable[..., None]) -> Callable[..., None]:
    alive_file = click.option(
        "--alive-file",
        type=click.Path(dir_okay=False, path_type=Path),
        help="For health checks: touched every 5 s while the database and the broker answer.",
    )
    attached = click.option(
        "--attached", is_flag=True, hidden=True, help="Stop when standard input closes."
    )
    return alive_file(attached(command))


@contextmanager
def until_stopped(attached: bool) -> Iterator[None]:
    """Open the workspace, and end the block quietly on Ctrl-C or a request to terminate."""
    interrupt_on_signals()
    try:
        if attached:
            threading.Thread(target=_stop_with_parent, daemon=True).start()
        open_workspace()
    except KeyboardInterrupt:
        sys.exit()
    with suppress(KeyboardInterrupt):
        yield


def _stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    _thread.interrupt_main()
