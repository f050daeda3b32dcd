"""How long work reports where it is."""

from typing import Protocol


class Progress(Protocol):
    """Called between chunks of work. It raises to stop the work, as when a job is cancelled."""

    def __call__(self, stage: str, done: int = 0, total: int = 0) -> None: ...


def silent(stage: str, done: int = 0, total: int = 0) -> None:
    """Report nothing."""


def held_at(
    progress: Progress, stage: str, done: int, total: int, *, but: tuple[str, ...] = ()
) -> Progress:
    """Report this place now, and whenever the step within it reports, so it can be stopped.

    A stage that starts with one of `but` is reported as it is.
    """
    place = (stage, done, total)

    def report(stage: str, done: int = 0, total: int = 0) -> None:
        progress(*((stage, done, total) if stage.startswith(but) else place))

    progress(*place)
    return report
