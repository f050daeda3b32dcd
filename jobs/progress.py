"""How long work reports where it is. Free of Django."""

from typing import Protocol


class Progress(Protocol):
    """Called between chunks of work. It raises to stop the work, as when a job is cancelled."""

    def __call__(self, stage: str, done: int = 0, total: int = 0) -> None: ...


def silent(stage: str, done: int = 0, total: int = 0) -> None:
    """Report nothing."""
