"""Abstractness on all of AbstrActs val: agreement with the released values, and speed.

python -m benchmarks.abstractness DATA_DIR
"""

import argparse
import multiprocessing
import statistics
import time
from pathlib import Path

from benchmarks.ter import members, read_lines
from curation.core.scoring.abstractness import CONVENTIONS, AbstractnessScorer


def measure(data: Path, convention: str) -> str:
    groups = read_lines(data / "abstracts" / "val.jsonl")
    videos = read_lines(data / "vatex" / "validation.jsonl")
    captions = {video["video_id"]: video["captions"] for video in videos}

    started = time.perf_counter()
    scorer = AbstractnessScorer(convention)
    scorer.score("a dog runs", [["a cat walks"]])
    loaded = time.perf_counter()
    values = [
        scorer.score(group["caption"], [captions[video] for video in members(group)])
        for group in groups
    ]
    finished = time.perf_counter()

    pairs = zip(values, (group["abstractness"] for group in groups), strict=True)
    ours, released = zip(*(pair for pair in pairs if pair[0] is not None), strict=True)
    error = statistics.fmean(abs(a - b) for a, b in zip(ours, released, strict=True))
    return (
        f"{scorer.signature}\n"
        f"  Groups scored: {len(ours)} of {len(groups)}\n"
        f"  Pearson r with the released values: {statistics.correlation(ours, released):.3f}\n"
        f"  Mean absolute error: {error:.3f}\n"
        f"  Mean: {statistics.fmean(ours):.3f}; released {statistics.fmean(released):.3f}\n"
        f"  Seconds: {finished - loaded:.2f}, after {loaded - started:.2f} to load WordNet"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    for convention in CONVENTIONS:
        # A process of its own, so that one convention does not warm the other's caches.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(pool.apply(measure, (data, convention)))


if __name__ == "__main__":
    main()
