"""Measure the memory and CPU time of an export of a very large collection.

    python -m benchmarks.export --home FOLDER [--videos 400000] [--features]

The collection is that of `benchmarks.routes`, and may be its very workspace: ten captions and a
scored group of six for each video. A new process makes a release and copies it out, and prints its
CPU time and peak memory as each stage begins. It exits with 1 if the peak is over 700 MB.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.speed.memory import status_bytes

MAX_MEGABYTES = 700


def _build(videos: int) -> None:
    from groupcap.workspace import open_workspace

    open_workspace()
    from benchmarks.large_collection import complete

    complete(videos, only_rows=True)


def _peak() -> float:
    return status_bytes("self", "VmHWM") / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--videos", type=int, default=400_000)
    parser.add_argument("--features", action="store_true", help="release the features too")
    options = parser.parse_args()
    os.environ["GROUPCAP_HOME"] = str(options.home)
    builder = multiprocessing.get_context("fork").Process(target=_build, args=[options.videos])
    builder.start()
    builder.join()
    from groupcap.workspace import open_workspace

    open_workspace()
    from curation.models import Collection
    from curation.services.releases.exporting import copy_release
    from jobs.runner import run_now

    collection, started, stages = Collection.objects.get(), time.process_time(), set()

    def report(stage: str, done: int = 0, total: int = 0) -> None:
        if stage not in stages:
            stages.add(stage)
            print(f"{time.process_time() - started:6.1f} s {_peak():5.0f} MB  {stage}", flush=True)

    report(f"Exporting {collection.videos.count():,} videos")
    run_now("release", {"features": options.features}, scope=collection.scope, echo=report)
    report("Copying")
    with tempfile.TemporaryDirectory(dir=options.home) as folder:
        copy_release(collection.releases.latest("version"), Path(folder, "release"))
    report("Done")
    return 1 if _peak() > MAX_MEGABYTES else 0


if __name__ == "__main__":
    sys.exit(main())
