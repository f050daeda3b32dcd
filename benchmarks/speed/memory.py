"""Peak resident memory of a piece of work, with the processes that it starts. Linux only."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

_Result = TypeVar("_Result")
_SECONDS_BETWEEN_LOOKS = 0.05


def status_bytes(pid: int | str, field: str) -> int:
    """A size that the kernel reports of a process, such as `VmRSS` or its peak, `VmHWM`."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def _with_children(pid: int | str) -> int:
    with suppress(FileNotFoundError, ProcessLookupError):
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        children = [child for listed in lists for child in listed.read_text().split()]
        return status_bytes(pid, "VmRSS") + sum(map(_with_children, children))
    return 0


def with_peak_memory(work: Callable[[], _Result]) -> tuple[_Result, int]:
    """The result, and the peak in bytes. What the process held before counts too."""
    done, seen = threading.Event(), [0]

    def watch() -> None:
        while not done.wait(_SECONDS_BETWEEN_LOOKS):
            seen.append(_with_children(os.getpid()))

    # Resets the kernel's own high-water mark, which catches what falls between two looks.
    Path("/proc/self/clear_refs").write_text("5")
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        result = work()
    finally:
        done.set()
        watcher.join()
    return result, max(*seen, status_bytes("self", "VmHWM"))
