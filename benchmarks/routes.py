"""Measure the requests of the pages and the API on a very large collection.

    python -m benchmarks.routes --home FOLDER [--videos 400000] [--only REGEX] [--run-jobs]

The collection is that of `benchmarks.pages`: synthetic videos with ten captions each, and a scored
group for each video, 4,000 of them copied many times. This adds an import's journal, missing clips,
a crowd's answers, clusters, two releases, two runs and a study. Keep FOLDER, since all that takes
many minutes to make.

Each request is the first of a forked server, so it finds no cache filled but the system's. The
figures are that process's CPU time and the growth of its peak memory. A download is measured up to
its first bytes, and a change is rolled back. A request that leaves its answer to a worker is
counted apart. With --run-jobs that job is measured too, and then the request that shows its result.
It needs Linux, and exits with 1 if any request is over a limit.
"""

import argparse
import json
import logging
import os
import re
import resource
import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from benchmarks.speed.memory import status_bytes

MAX_SECONDS, MAX_MEGABYTES = 0.5, 50
# A request is stopped after so much CPU time.
GIVE_UP_SECONDS = 5


def _megabytes(field: str) -> float:
    return status_bytes("self", field) / 1e6


def _in_child(work: Callable[[], dict[str, Any]]) -> dict[str, Any] | None:
    """So that no cache fills here. None if the child was stopped."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            os.write(writing, json.dumps(work()).encode())
        finally:
            sys.stdout.flush()
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        found = pipe.read()
    os.waitpid(child, 0)
    return json.loads(found) if found else None


def _measured(work: Callable[[], Any]) -> dict[str, Any]:
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, started = _megabytes("VmRSS"), time.process_time()
    status = work()
    seconds = time.process_time() - started
    return {"status": status, "s": seconds, "mb": _megabytes("VmHWM") - before}


def _print_if_slow(execute: Any, sql: str, *rest: Any) -> Any:
    started = time.process_time()
    try:
        return execute(sql, *rest)
    finally:
        if (seconds := time.process_time() - started) > 0.02:
            short = re.sub(r'"\w+"\.|"', "", sql)
            print(f"    {seconds:.2f} s: {short[:500]}", flush=True)


def _request(client: Any, request: Any, show_queries: bool) -> dict[str, Any]:
    from django.db import connection, transaction

    def send() -> int:
        if request.method == "GET":
            response = client.get(request.address, follow=True)
        else:
            with transaction.atomic():
                body = json.dumps(request.body)
                response = client.generic(request.method, request.address, body, "application/json")
                # All that a 503 has written is its job.
                transaction.set_rollback(response.status_code != 503)
        if response.streaming:
            next(iter(response.streaming_content), None)
        return response.status_code

    client.get("/account/")
    if show_queries:
        connection.execute_wrappers.append(_print_if_slow)
    resource.setrlimit(resource.RLIMIT_CPU, (GIVE_UP_SECONDS + 1,) * 2)
    return _measured(send) | {"is_handed_over": _results().filter(state="queued").exists()}


def _results() -> Any:
    from jobs.models import Job

    return Job.objects.filter(scope__startswith="deferred:")


def _run_jobs() -> dict[str, Any]:
    from jobs.worker import run_waiting_jobs

    return _measured(lambda: "failed" if any(job.error for job in run_waiting_jobs()) else "job")


def _print_row(label: str, found: dict[str, Any] | None) -> None:
    row = "{s:6.2f}  {mb:5.0f}  {status:>6}".format(**found) if found else f"{'stopped':21}"
    print(f"{row}  {label}", flush=True)


def _outcome(client: Any, request: Any, options: argparse.Namespace) -> str:
    """Measure a request and any jobs that it needs, and print a row for each."""
    _in_child(lambda: {"deleted": _results().delete()})
    outcome = "within the limits"
    while True:
        found = _in_child(partial(_request, client, request, options.queries))
        is_over = not found or found["s"] > MAX_SECONDS or found["mb"] > MAX_MEGABYTES
        _print_row(request.label + "  OVER" * is_over, found)
        if not found or is_over:
            return "over a limit"
        if not found["is_handed_over"]:
            return outcome if found["status"] < 400 else "refused"
        outcome = "within the limits, but computed by a worker"
        if not options.run_jobs:
            return outcome
        _print_row(request.label, job := _in_child(_run_jobs))
        if job is None:
            return "over a limit"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--videos", type=int, default=400_000)
    parser.add_argument("--only", default="", help="measure the requests whose label matches this")
    parser.add_argument("--queries", action="store_true", help="print the slow queries")
    parser.add_argument("--only-rows", action="store_true", help="make no release, run or study")
    parser.add_argument("--run-jobs", action="store_true", help="run the jobs that requests queue")
    options = parser.parse_args()
    os.environ["GROUPCAP_HOME"] = str(options.home)
    from groupcap.workspace import open_workspace

    open_workspace()
    from django.db import connections
    from django.test import Client

    from accounts.models import User
    from benchmarks.large_collection import complete
    from benchmarks.large_requests import every_request, unmeasured_routes
    from groupcap.server import limit_page_cache, warm_up

    # Memory that this process had freed would hide what a request takes.
    connections.close_all()
    builder = get_context("fork").Process(target=complete, args=[options.videos, options.only_rows])
    builder.start()
    builder.join()
    if builder.exitcode:
        return 1
    client = Client(HTTP_HOST="localhost", raise_request_exception=False)
    client.force_login(User.objects.get(username="benchmark"))
    client.get("/account/")
    requests = list(every_request())
    logging.disable(logging.ERROR)
    connections.close_all()
    limit_page_cache()
    warm_up()
    print(" CPU s     MB  status  request", flush=True)
    chosen = [request for request in requests if re.search(options.only, request.label)]
    outcomes = Counter(_outcome(client, request, options) for request in chosen)
    print(f"Of {len(chosen)} requests, with limits of {MAX_SECONDS} s and {MAX_MEGABYTES} MB:")
    for outcome, count in outcomes.most_common():
        print(f"{count:6}  {outcome}")
    if not options.only:
        print(f"Not measured: {', '.join(unmeasured_routes(requests))}.")
    return 1 if outcomes["over a limit"] else 0


if __name__ == "__main__":
    sys.exit(main())
