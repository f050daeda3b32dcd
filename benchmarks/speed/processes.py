"""Each measurement in a new process and a new workspace, so that none warms another's caches."""

import importlib
import multiprocessing
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.speed.memory import with_peak_memory
from benchmarks.speed.results import Bench, Comparison, timed


def _module(step: str) -> Any:
    return importlib.import_module(f"benchmarks.speed.{step}")


def apart(work: Callable[..., Any], data: Path, *arguments: Any) -> Any:
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
    ):
        bench = Bench(data, Path(scratch))
        return process.submit(_in_own_workspace, work, bench, *arguments).result()


def _in_own_workspace(work: Callable[..., Any], bench: Bench, *arguments: Any) -> Any:
    for name in [name for name in os.environ if name.startswith("GROUPCAP_")]:
        del os.environ[name]
    os.environ |= {"GROUPCAP_HOME": str(bench.scratch / "home"), "DATABASE_URL": ""}
    return work(bench, *arguments)


def compare(bench: Bench, step: str) -> list[Comparison]:
    return list(_module(step).compare(bench))


def sizes(bench: Bench, step: str) -> list[tuple[str, int, str]]:
    return [(growth.step, growth.size, growth.unit) for growth in _module(step).GROWTH]


def grow(bench: Bench, step: str, place: int, size: int) -> tuple[float, int]:
    work = _module(step).GROWTH[place].prepare(bench, size)
    (_, seconds), peak = with_peak_memory(lambda: timed(work))
    return seconds, peak
