"""The small AVI clips from folder to groups on two Celery workers, beside one such worker.

Each worker is held to a core of its own, and so stands for a machine. They share one disk, SQLite
and a Redis on loopback. The import has the option `encode`. The workers have loaded their model
before the clock starts. It needs `redis-server`.
"""

import os
import re
import time
from collections.abc import Iterator

from huggingface_hub.constants import HF_HUB_CACHE

from benchmarks.speed.ingest import generated_folder, jobs_for, new_collection, outcome
from benchmarks.speed.ingest_inputs import Folder, folders
from benchmarks.speed.results import Bench, Comparison, Growth
from devkit.processes import Lab


def _seconds_for(folder: Folder) -> float:
    from jobs.services import enqueue

    scope = new_collection()
    started = time.perf_counter()
    for kind, arguments in jobs_for(folder, encode=True):
        job = enqueue(kind, arguments, scope=scope)
        while job.is_active:
            time.sleep(0.1)
            job.refresh_from_db()
        if job.error:
            raise RuntimeError(job.error)
    return time.perf_counter() - started


def compare(bench: Bench) -> Iterator[Comparison]:
    folder = folders(bench.data)[0]
    with Lab(bench.scratch / "lab") as lab:
        settings = lab.start_redis() | {"GROUPCAP_HOME": os.environ["GROUPCAP_HOME"]}
        os.environ |= settings
        from groupcap.workspace import open_workspace

        open_workspace()
        from jobs.models import Job
        from jobs.services import workers_of

        first, second = sorted(os.sched_getaffinity(0))[:2]
        for name, core in (("first", first), ("second", second)):
            worker = ["taskset", "-c", core, "python", "-m", "groupcap", "worker"]
            lanes = ["--lane=cpu", "--lane=gpu"]
            lab.start(name, worker + lanes, settings | {"HF_HUB_CACHE": HF_HUB_CACHE})
        lab.until(lambda: len(workers_of("cpu")) == 2)
        _seconds_for(generated_folder(bench, 8))
        shared, by_two = _seconds_for(folder), outcome()
        helped = re.search(r"did (\d+ of \d+ chunks)", Job.objects.get(kind="import").log)
        lab.stop("second")
        alone, same = _seconds_for(folder), outcome().equals(by_two)
    yield Comparison(
        "Folder to groups on two Celery workers",
        f"one worker: {alone:.1f} s",
        f"{shared:.1f} s",
        f"{alone / shared:.1f}x",
        "quicker",
        shared < alone,
        f"copies, features and groups {'equal' if same else 'differ'}; "
        f"the other worker did {helped[1] if helped else 'nothing'}",
        same,
    )


GROWTH: list[Growth] = []
