"""The consensus captioner's second run beside its first, as whole commands.

It captions AbstrActs val from all of VATEX's captions, with train as the bank. The first run starts
with an empty cache of sentence vectors.
"""

import os
import subprocess
import sys
from collections.abc import Iterator

from benchmarks.speed.results import Bench, Comparison, Growth, timed

MIN_SPEEDUP = 10


def _caption(bench: Bench) -> list[str]:
    command = [sys.executable, "-m", "groupcap", "caption", bench.data / "abstracts/val.jsonl"]
    command += ["--captions", bench.data / "vatex/validation.jsonl"]
    command += ["--train", bench.data / "abstracts/train.jsonl"]
    environment = os.environ | {"HF_ASSETS_CACHE": str(bench.scratch)}
    done = subprocess.run(command, env=environment, check=True, capture_output=True, text=True)
    return done.stdout.splitlines()


def compare(bench: Bench) -> Iterator[Comparison]:
    first, first_seconds = timed(lambda: _caption(bench))
    second, seconds = timed(lambda: _caption(bench))
    same = sum(a == b for a, b in zip(first, second, strict=True))
    yield Comparison(
        "Consensus, second run",
        peer=f"Its first run: {first_seconds:.0f} s",
        ours=f"{seconds:.1f} s",
        result=f"{first_seconds / seconds:.1f}x",
        target=f"{MIN_SPEEDUP}x",
        met=first_seconds >= MIN_SPEEDUP * seconds,
        agreement=f"{same} of {len(first)} equal",
        agrees=same == len(first),
    )


GROWTH: list[Growth] = []
