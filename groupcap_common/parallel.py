"""Run steps that release the interpreter, such as encoding video, on all cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

from groupcap_common.progress import Progress

_T = TypeVar("_T")
# Each step may hold large frames in memory, and a source video on disk.
_MAX_THREADS = 8
_SECONDS_BETWEEN_REPORTS = 0.5


def step_count() -> int:
    """How many steps run at once: one for each core that this process may use."""
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    return min(len(allowed) or os.cpu_count() or 1, _MAX_THREADS)


class Steps:
    def __init__(self, pool: ThreadPoolExecutor, stopping: threading.Event) -> None:
        self._pool, self._stopping = pool, stopping

    def start(self, step: Callable[[Progress], _T]) -> Future[_T]:
        """Queue `step(progress)`. It must not use the database, as it runs on another thread."""
        return self._pool.submit(step, self._stop_if_asked)

    def start_ahead(self, steps: Iterable[Callable[[Progress], _T]]) -> Iterator[Future[_T]]:
        """Start each of the steps a little before its turn, and yield them in order."""
        started: deque[Future[_T]] = deque()
        for step in steps:
            started.append(self.start(step))
            if len(started) > 2 * step_count():
                yield started.popleft()
        yield from started

    def first_finished(self, steps: Sequence[Future[_T]], progress: Progress) -> Future[_T]:
        """Wait for any of them, and report meanwhile, so that the wait can be cancelled."""
        while not wait(steps, _SECONDS_BETWEEN_REPORTS, FIRST_COMPLETED).done:
            progress("")
        return next(step for step in steps if step.done())

    def result(self, step: Future[_T], progress: Progress) -> _T:
        return self.first_finished([step], progress).result()

    def _stop_if_asked(self, stage: str, done: int = 0, total: int = 0) -> None:
        if self._stopping.is_set():
            raise CancelledError


@contextmanager
def parallel_steps() -> Iterator[Steps]:
    """Leaving drops the steps that have not begun, and stops the others at their next report."""
    pool, stopping = ThreadPoolExecutor(step_count()), threading.Event()
    try:
        yield Steps(pool, stopping)
    finally:
        stopping.set()
        pool.shutdown(cancel_futures=True)
