"""What the commands that work on the workspace share. Django loads only once one of them runs."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from groupcap.cli.terminal import terminal_progress
from groupcap.workspace import open_workspace, set_up_django
from groupcap_common.errors import UserError

if TYPE_CHECKING:
    from accounts.models import User
    from curation.models import Collection

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def open_collection(name: str) -> "Collection":
    open_workspace()
    from curation.services.collections.setup import find_collection

    return find_collection(name)


@contextmanager
def as_it_stands() -> Iterator[None]:
    """The workspace, neither created nor upgraded."""
    set_up_django()
    from django.db import DatabaseError

    from groupcap.operations.tables import first_line

    interrupt_on_signals()
    try:
        yield
    except DatabaseError as error:
        raise UserError(
            f"The database failed: {first_line(error)}. `groupcap doctor` checks it."
        ) from error


def run_job(
    collection: "Collection", kind: str, said: set[str] | None = None, /, **arguments: Any
) -> Any:
    """Run a job here, with its progress in the terminal and in the job table.

    `said` receives each stage and message that was shown.
    """
    from accounts.services import operator
    from jobs.runner import run_now

    interrupt_on_signals()
    with terminal_progress() as progress:

        def echo(stage: str, done: int = 0, total: int = 0) -> None:
            if said is not None:
                said.add(stage)
            progress(stage, done, total)

        return run_now(kind, arguments, owner=operator(), scope=collection.scope, echo=echo)


def given(**options: Any) -> dict[str, Any]:
    """The options that the user set."""
    return {name: value for name, value in options.items() if value is not None}


def interrupt_on_signals() -> None:
    """A request to terminate winds down as Ctrl-C does."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    sys.unraisablehook = _interrupt_again


def _interrupt_again(ignored: "sys.UnraisableHookArgs") -> None:
    """Python drops an interrupt that lands in a finaliser, so it is sent again after that."""
    if ignored.exc_type is not KeyboardInterrupt:
        return sys.__unraisablehook__(ignored)
    timer = threading.Timer(0.1, signal.pthread_kill, (threading.get_ident(), signal.SIGINT))
    timer.daemon = True
    timer.start()


def sign_in_address(user: "User") -> str:
    from django.urls import reverse

    from accounts.services import create_sign_in_link, site_address

    return site_address() + reverse("sign-in-link", args=[create_sign_in_link(user)])


def read_shares(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    parts = text.replace("/", ",").split(",")
    if len(parts) != 3 or not all(part.strip().replace(".", "", 1).isdecimal() for part in parts):
        raise click.BadParameter("give the shares of train, val and test, such as 80,10,10.")
    return [float(part) for part in parts]
