"""How long the command takes to print its help, and a warm `serve` to show its first page.

Each is the median of five new processes, after one that lets Python compile what it imports. The
server starts its job workers, on a workspace of 4,125 videos with VATEX's validation captions. The
clock runs from the start of the process until the sign-in link has led to the front page.
"""

import os
import pkgutil
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from statistics import median

import httpx2

from benchmarks.speed.results import Bench, Comparison, Growth, timed
from benchmarks.speed.storage import caption_file
from groupcap.cli import commands

RUNS = 5
VIDEOS = 4125
COLLECTION = "benchmark-videos"
HELP_SECONDS = 0.3
PAGE_SECONDS = 3
GROUPCAP = (sys.executable, "-m", "groupcap")


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def _run(*arguments: str) -> str:
    return subprocess.run(
        [*GROUPCAP, *arguments], env=_environment(), check=True, capture_output=True, text=True
    ).stdout


def _serve_once() -> tuple[str, float]:
    """The first page, and the seconds until it came."""
    with httpx2.Client(follow_redirects=True, trust_env=False, timeout=60) as browser:
        started = time.perf_counter()
        with subprocess.Popen(
            [*GROUPCAP, "serve", "--port", "0"],
            env=_environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        ) as server:
            try:
                assert server.stdout is not None
                page = browser.get(server.stdout.readline().strip()).raise_for_status().text
                return page, time.perf_counter() - started
            finally:
                server.terminate()


def _warm_workspace(bench: Bench, videos: int) -> None:
    _run("import", COLLECTION, "--captions", str(caption_file(bench, videos, ".jsonl")))
    _serve_once()


def _row(step: str, seconds: list[float], most: float, agreement: str, agrees: bool) -> Comparison:
    return Comparison(
        step,
        peer="",
        ours=f"{min(seconds):.2f} to {max(seconds):.2f} s",
        result=f"{median(seconds):.2f} s",
        target=f"{most} s",
        met=median(seconds) <= most,
        agreement=agreement,
        agrees=agrees,
    )


def compare(bench: Bench) -> Iterator[Comparison]:
    listed = set(re.findall(r"^  ([\w-]+) ", _run("--help"), re.MULTILINE))
    modules = pkgutil.iter_modules(commands.__path__)
    names = {module.name.rstrip("_").replace("_", "-") for module in modules}
    seconds = [timed(lambda: _run("--help"))[1] for _ in range(RUNS)]
    found = f"lists {len(names & listed)} of {len(names)} commands"
    yield _row("`groupcap --help`", seconds, HELP_SECONDS, found, names <= listed)

    _warm_workspace(bench, VIDEOS)
    visits = [_serve_once() for _ in range(RUNS)]
    shown = sum(COLLECTION in page for page, _ in visits)
    found = f"{shown} of {RUNS} pages name the collection"
    seconds = [taken for _, taken in visits]
    yield _row("First page of a warm `serve`", seconds, PAGE_SECONDS, found, shown == RUNS)


def _prepare(bench: Bench, videos: int) -> Callable[[], object]:
    _warm_workspace(bench, videos)
    return _serve_once


GROWTH = [Growth("`serve`: start, first page and stop", VIDEOS, "videos", _prepare)]
