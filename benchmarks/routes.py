"""Measure every GET route of the pages and the API on a very large collection.

    python -m benchmarks.routes --home FOLDER [--videos 400000] [--only REGEX] [--queries]

The collection is that of `benchmarks.pages`: synthetic videos with ten captions each, and a scored
group for each video, 4,000 of them copied many times. This adds an import's journal, missing clips,
a crowd's answers, clusters, two releases, two runs, a study and an audit. Keep FOLDER, since all
that takes minutes to make.

Each request is the first of a forked process, so it finds the code loaded and no cache filled but
the system's. The figures are that process's CPU time and the growth of its peak memory. A download
is measured up to its first bytes. With --run-jobs, a request that hands its work to a job is
measured again once that has run. It needs Linux, and exits with 1 if any request is over a limit.
"""

import argparse
import json
import os
import re
import resource
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

MAX_SECONDS, MAX_MEGABYTES = 0.5, 50
# A request is stopped after so much CPU time.
GIVE_UP_SECONDS = 3
# Further query strings for a route, where they ask for other work.
VARIANTS = {
    "videos": ["q=person", "q=absent", "status=ungrouped", "sort=-clip__duration&page=5000"],
    "v1:videos": ["q=rowing+dog", "similar_to={video_id}", "similar_to={video_id}&split=val"],
    "groups": ["q=person", "sort=ter&page=16000", "source=crowd", "video={video_id}"],
    "v1:groups": ["state=passed&sort=-abstractness", "worker=W-0000000007", "page=last"],
    "review": ["split=val&min_ter=2"],
    "review-bulk": ["state=passed"],
    "v1:review-bulk": ["state=passed"],
    "missing-clips": ["format=csv", "format=json"],
    "filter": ["min_fit=0.7"],
}


def addresses() -> Iterator[tuple[str, str | None]]:
    """Each route that answers GET, with its address, or None where nothing here fills it in."""
    from django.urls import reverse

    from benchmarks.large_collection import things_of
    from tests.frontend.routes import RULES, every_route

    things = things_of()
    plain = {
        "collection_id": things["collection"].pk,
        "pseudonym": things["worker"].pseudonym,
        "group_id": things["group"].pk,
        "campaign_id": things["campaign"].pk,
        "code": things["campaign"].code,
        "name": "train.jsonl",
    }
    plain |= {key: things[key].pk for key in ("old", "first", "second") if things.get(key)}
    for name, pattern in every_route():
        if not (rule := RULES[name]).read:
            continue
        values = plain | ({"pk": thing.pk} if (thing := things.get(rule.thing)) else {})
        if not values.keys() >= (keys := pattern.pattern.converters.keys()):
            yield name, None
            continue
        address = reverse(name, kwargs={key: values[key] for key in keys})
        yield name, address
        for query in VARIANTS.get(name, ()):
            yield name, f"{address}?{query.format(video_id=things['video'].video_id)}"
    yield "group", reverse("group", args=[plain["collection_id"], things["editable_group"].pk])


def _megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def _request(client: Any, address: str, show_queries: bool) -> dict[str, Any]:
    from django.db import connection

    def timed(execute: Any, sql: str, *rest: Any) -> Any:
        started = time.process_time()
        try:
            return execute(sql, *rest)
        finally:
            if show_queries and (seconds := time.process_time() - started) > 0.02:
                short = re.sub(r'"\w+"\.|"', "", sql)
                print(f"    {seconds:.2f} s: {short[:500]}", flush=True)

    client.get("/account/")
    resource.setrlimit(resource.RLIMIT_CPU, (GIVE_UP_SECONDS + 1,) * 2)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, started = _megabytes("VmRSS"), time.process_time()
    with connection.execute_wrapper(timed):
        response = client.get(address, follow=True)
        if response.streaming:
            next(iter(response.streaming_content), None)
    seconds = time.process_time() - started
    return {"status": response.status_code, "s": seconds, "mb": _megabytes("VmHWM") - before}


def measure(client: Any, address: str, show_queries: bool) -> dict[str, Any] | None:
    """None for a request that was stopped."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            os.write(writing, json.dumps(_request(client, address, show_queries)).encode())
        finally:
            sys.stdout.flush()
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        found = pipe.read()
    os.waitpid(child, 0)
    return json.loads(found) if found else None


def _report(label: str, found: dict[str, Any] | None) -> bool:
    """Print a row, and say whether it is over a limit."""
    is_over = not found or found["s"] > MAX_SECONDS or found["mb"] > MAX_MEGABYTES
    row = "{s:5.2f}  {mb:5.0f}  {status:6}".format(**found) if found else f"{'stopped':20}"
    print(f"{row}  {label}{'  OVER' if is_over else ''}", flush=True)
    return is_over


def _run_jobs() -> float | None:
    """The CPU time of the waiting jobs, if any. A child runs them, so that no cache fills here."""
    if not (child := os.fork()):
        from jobs.worker import run_waiting_jobs

        os._exit(0 if run_waiting_jobs() else 1)
    _, status, usage = os.wait4(child, 0)
    return None if status else usage.ru_utime + usage.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--videos", type=int, default=400_000)
    parser.add_argument("--only", default="", help="measure the routes whose name matches this")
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
    from groupcap.server import limit_page_cache, warm_up

    complete(options.videos, options.only_rows)
    client = Client(HTTP_HOST="localhost", raise_request_exception=False)
    client.force_login(User.objects.get(username="benchmark"))
    client.get("/account/")
    chosen = [pair for pair in addresses() if re.search(options.only, pair[0])]
    connections.close_all()
    limit_page_cache()
    warm_up()
    print("CPU s     MB  status  route", flush=True)
    over = 0
    for name, address in chosen:
        if address is None:
            continue
        label = " ".join([name, *address.split("?")[1:]])
        over += _report(label, measure(client, address, options.queries))
        if options.run_jobs and (seconds := _run_jobs()) is not None:
            label = f"{label}, after a job of {seconds:.1f} CPU s"
            over += _report(label, measure(client, address, options.queries))
    left_out = [name for name, address in chosen if address is None]
    print(f"{over} of {len(chosen) - len(left_out)} over {MAX_SECONDS} s or {MAX_MEGABYTES} MB.")
    print(f"Not measured: {', '.join(left_out) or 'none'}.")
    return 1 if over else 0


if __name__ == "__main__":
    sys.exit(main())
