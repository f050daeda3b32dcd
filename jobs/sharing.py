"""Spread a job's chunks over the other workers of a lane.

The job works through its chunks itself, and keeps a few on offer as jobs of their own. It takes
back any that nobody finishes, so it depends on no other worker.
"""

import time
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any, TypeVar

from django.db import DatabaseError
from django.db.models import Q
from django.utils import timezone

from groupcap_common.progress import Progress
from jobs import broker, services
from jobs.fence import claimed, current_job, writing
from jobs.models import Job
from jobs.registry import KINDS

_Id = TypeVar("_Id")
_OFFERS_PER_WORKER = 2
_SECONDS_BETWEEN_LOOKS = 0.25
_SILENT_TOO_LONG = timedelta(seconds=6 * services.HEARTBEAT_SECONDS)


def fan_out(
    ids: Sequence[_Id],
    work: Callable[[list[_Id], Progress], Any],
    *,
    size: int,
    kind: str,
    arguments: Mapping[str, Any],
    stage: str,
    progress: Progress,
    collect: Callable[[Any], Any] = lambda result: result,
) -> list[Any]:
    """The result of `work(chunk, progress)` for each chunk of `size` ids, in order.

    Other workers run the job `kind` in its place, with `ids=chunk` and the `arguments`. Both must
    do the same, return JSON, and skip what is done: a chunk may run twice. An id is any JSON
    value. Another worker's result passes through `collect` as soon as it arrives.
    """
    chunks = [list(ids[start : start + size]) for start in range(0, len(ids), size)]
    board, title = _Board(chunks, kind, arguments, collect), stage
    number: int | None = None

    def report(stage: str = "", done: int = 0, total: int = 0) -> None:
        # Work on a chunk may count other things than its ids.
        within = done if number is not None and total == len(chunks[number]) else 0
        progress(title, board.done + within, len(ids))
        board.tend()

    try:
        while len(board.results) < len(chunks):
            number = board.take()
            report()
            if number is None:
                time.sleep(_SECONDS_BETWEEN_LOOKS)
            else:
                board.record(number, work(chunks[number], report))
    finally:
        with suppress(DatabaseError):  # recovery drops the offers then
            board.close()
    return [board.results[number] for number in range(len(chunks))]


def other_workers(lane: str) -> int:
    """How many workers the current job could share its chunks with just now."""
    job = current_job()
    return len(set(services.workers_of(lane)) - {job.worker}) if job and _may_offer(job) else 0


def _may_offer(job: Job) -> bool:
    # On one machine, a command and the server's worker would only share the same cores.
    return broker.is_used() or not job.foreground


class _Board:
    """Which chunks are to do, on offer and done. Outside a job, none is ever offered."""

    def __init__(
        self,
        chunks: list[list[Any]],
        kind: str,
        arguments: Mapping[str, Any],
        collect: Callable[[Any], Any],
    ) -> None:
        self._on_result = collect
        self.results: dict[int, Any] = {}
        self.done = 0
        self._chunks, self._kind, self._arguments = chunks, KINDS[kind], arguments
        self._job = job = current_job()
        self._may_offer = job is not None and _may_offer(job)
        self._to_do = deque(range(len(chunks)))
        self._offers: dict[int, int] = {}  # a job's id to its chunk's number
        self._helpers: Counter[str] = Counter()
        self._looked_at = -_SECONDS_BETWEEN_LOOKS

    def record(self, number: int, result: Any) -> None:
        self.results[number] = result
        self.done += len(self._chunks[number])

    def take(self) -> int | None:
        """A chunk for the job itself, or None while the last ones run elsewhere."""
        if self._to_do:
            return self._to_do.popleft()
        silent = Q(heartbeat_at__lt=timezone.now() - _SILENT_TOO_LONG, state=Job.State.RUNNING)
        idle = Job.objects.filter(silent | Q(state=Job.State.QUEUED), pk__in=list(self._offers))
        for pk in idle.order_by("-pk").values_list("pk", flat=True)[:1]:
            # Whoever holds the chunk can write no more once it is cancelled.
            if idle.filter(pk=pk).update(state=Job.State.CANCELLED, finished_at=timezone.now()):
                return self._offers.pop(pk)
        return None

    def tend(self) -> None:
        if self._job is None or time.monotonic() - self._looked_at < _SECONDS_BETWEEN_LOOKS:
            return
        self._looked_at = time.monotonic()
        if self._offers:
            self._collect()
        if self._may_offer and self._to_do:
            self._offer(self._job)

    def _collect(self) -> None:
        rows = Job.objects.defer("log", "arguments").in_bulk(list(self._offers))
        ended = [pk for pk in self._offers if pk not in rows or not rows[pk].is_active]
        for pk in ended:
            number, row = self._offers.pop(pk), rows.get(pk)
            if row and row.state == Job.State.SUCCEEDED:
                self.record(number, self._on_result(row.result))
                self._helpers[row.worker] += 1
                continue
            # If the fault is the chunk's and not that worker's, the job meets it too.
            self._to_do.appendleft(number)
            if row and row.error and self._may_offer:
                self._may_offer = False
                self._log(f"Going on alone, since {row.worker} failed: {row.error}")
        if ended:
            Job.objects.filter(pk__in=ended).delete()

    def _offer(self, job: Job) -> None:
        others = other_workers(self._kind.lane)
        count = min(_OFFERS_PER_WORKER * others - len(self._offers), len(self._to_do))
        for _ in range(count):
            number = self._to_do.popleft()
            with writing():
                offer = Job.objects.create(
                    kind=self._kind.name,
                    title=self._kind.title,
                    lane=self._kind.lane,
                    scope=job.chunk_scope,
                    arguments={**self._arguments, "ids": self._chunks[number]},
                )
                broker.announce(offer)
            self._offers[offer.pk] = number

    def close(self) -> None:
        if self._job is not None and len(self._chunks) > 1:
            Job.objects.filter(scope=self._job.chunk_scope).delete()
        for worker, count in sorted(self._helpers.items()):
            self._log(f"{worker} did {count:,} of {len(self._chunks):,} chunks.")

    def _log(self, message: str) -> None:
        assert self._job is not None
        claimed(self._job).update(log=services.with_log_line(message))
