"""Time each heavy step beside its peer, check that the answers agree, and write the tables.

    python -m benchmarks.speed DATA_DIR [--only STEP ...] [--part peers|growth] [--write]

Each measurement runs in a new process. The command exits with 1 if any answers disagree. A missed
target is named on standard error. Linux only.
"""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.speed.processes import apart, compare, grow, sizes
from benchmarks.speed.results import Comparison

STEPS = (
    "ter",
    "abstractness",
    "metrics",
    "features",
    "ingest",
    "ingest_workers",
    "grouping",
    "beam",
    "storage",
    "consensus",
    "submits",
    "startup",
)
PAGE = Path(__file__).resolve().parents[2] / "docs" / "results.md"
PEERS = ("Step", "Peer", "groupcap", "Result", "Answers")
GROWTH = ("Step", "Size", "Seconds", "At 10x", "Ratio", "Peak MB", "At 10x")
_PROCESSOR_FEATURES = {"avx2", "avx512f", "avx_vnni", "avx512_vnni", "avx512_bf16", "amx_int8"}


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _peer_row(row: Comparison) -> str:
    answers = row.agreement if row.agrees else f"**DISAGREE**: {row.agreement}"
    return _line([row.step, row.peer, row.ours, row.result, answers])


def _growth_rows(data: Path, step: str) -> list[str]:
    rows = []
    for place, (name, size, unit) in enumerate(apart(sizes, data, step)):
        (short, low), (long, high) = (apart(grow, data, step, place, n * size) for n in (1, 10))
        times = [f"{short:.3g}", f"{long:.3g}", f"{long / short:.1f}"]
        rows.append(
            _line([name, f"{size:,} {unit}", *times, f"{low / 1e6:,.0f}", f"{high / 1e6:,.0f}"])
        )
    return rows


def with_rows(page: str, header: Sequence[str], rows: Sequence[str]) -> str:
    """The page, with each row in the place of the one that has its name, or after the others."""
    table = re.search(rf"^{re.escape(_line(header))}\n.*\n((?:\|.*\n)*)", page, re.MULTILINE)
    if table is None:
        raise ValueError(f"{PAGE.name} has no table headed {_line(header)}")
    by_name = {row.split("|")[1]: row for row in [*table[1].splitlines(), *rows]}
    body = "".join(f"{row}\n" for row in by_name.values())
    return page[: table.start(1)] + body + page[table.end(1) :]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=STEPS, default=STEPS)
    parser.add_argument("--part", choices=("peers", "growth"), help="by default, both")
    parser.add_argument("--write", action="store_true", help=f"put the rows into {PAGE.name}")
    options = parser.parse_args()
    data, agreed = options.data.resolve(), True

    def show(header: Sequence[str], rows: Sequence[str]) -> None:
        for row in rows:
            print(row, flush=True)
        if options.write:
            PAGE.write_text(with_rows(PAGE.read_text("utf-8"), header, rows), "utf-8")

    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1]
    flags = sorted(set(Path("/proc/cpuinfo").read_text().split()) & _PROCESSOR_FEATURES)
    print(len(os.sched_getaffinity(0)), "cores", *processor, "with", *flags)
    if options.part != "growth":
        print(_line(PEERS))
        for step in options.only:
            rows = apart(compare, data, step)
            agreed &= all(row.agrees for row in rows)
            show(PEERS, [_peer_row(row) for row in rows])
            for row in rows:
                if not row.met:
                    print(f"{row.step} misses its target: {row.target}.", file=sys.stderr)
    if options.part != "peers":
        print(_line(GROWTH))
        for step in options.only:
            show(GROWTH, _growth_rows(data, step))
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
