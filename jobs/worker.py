"""A worker's loop: take the next job of its lanes, and do the chores if it serves `control`."""

import logging
import time
from collections.abc import Sequence

from django.db import DatabaseError, close_old_connections, connection
from django.utils import timezone

from jobs import services
from jobs.models import Job, Lane, WorkerProcess
from jobs.progress import Progress, silent
from jobs.registry import CHORES
from jobs.runner import beating, process_name, run_job

__all__ = ["run_waiting_jobs", "work"]

_logger = logging.getLogger(__name__)


def work(lanes: Sequence[str], echo: Progress = silent) -> None:
    """Serve the lanes until interrupted. The job in hand then goes back to the queue."""
    name = process_name()
    idle_seconds = 0.1 if Lane.INTERACTIVE in lanes else 0.5
    chores_due = dict.fromkeys(CHORES if Lane.CONTROL in lanes else [], 0.0)

    def announce() -> None:
        WorkerProcess.objects.update_or_create(
            name=name, defaults={"lanes": list(lanes), "heartbeat_at": timezone.now()}
        )

    announce()
    try:
        with beating(announce):
            while True:
                for chore, due in chores_due.items():
                    if time.monotonic() >= due:
                        chores_due[chore] = time.monotonic() + chore.seconds
                        try:
                            chore.function()
                        except Exception:
                            _logger.exception("The chore %s failed", chore.function.__name__)
                try:
                    close_old_connections()
                    if _run_next(lanes, name, echo) is None:
                        time.sleep(idle_seconds)
                except DatabaseError as error:
                    _logger.warning("The database does not answer: %s", error)
                    connection.close()
                    time.sleep(2)
    finally:
        WorkerProcess.objects.filter(name=name).delete()


def run_waiting_jobs(lanes: Sequence[str] = tuple(Lane.values)) -> list[Job]:
    """Run jobs in this process until none is waiting, and return them as they ended."""
    ended = []
    while job := _run_next(lanes, process_name(), silent):
        ended.append(job)
    return ended


def _run_next(lanes: Sequence[str], name: str, echo: Progress) -> Job | None:
    job = services.claim_next(lanes, name)
    if job is None:
        return None
    try:
        ended = run_job(job, echo)
    except KeyboardInterrupt:
        connection.close()
        services.hand_back(job)
        raise
    echo(f"{ended.title}: {ended.error or ended.state}")
    return ended
