"""What a step reports, and how it is timed."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Bench:
    data: Path
    # Empty, and removed after the step. Caches and workspaces go here, so each step starts cold.
    scratch: Path


@dataclass(frozen=True)
class Comparison:
    """A row of the table. Figures are text with their unit, such as "33 pairs/s"."""

    step: str
    peer: str
    ours: str
    result: str
    target: str
    met: bool
    # How far the answers agree. A run in which they do not is a failure, however fast.
    agreement: str
    agrees: bool


@dataclass(frozen=True)
class Growth:
    """A step's work at one size. `prepare` is untimed, and returns the work to time."""

    step: str
    size: int
    unit: str
    prepare: Callable[[Bench, int], Callable[[], object]]


def timed(work: Callable[[], _Result]) -> tuple[_Result, float]:
    started = time.perf_counter()
    result = work()
    return result, time.perf_counter() - started
