"""`groupcap serve` as a user starts it: real processes, on a workspace of their own."""

import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import httpx2
import pytest

from tests.conftest import ROOT, command_environment
from tests.world import write_inputs


@contextmanager
def serving(home, *options, env=None):
    """The server's process, and the link that it printed."""
    with subprocess.Popen(
        [sys.executable, "-m", "groupcap", "serve", "--port", "0", *map(str, options)],
        stdout=subprocess.PIPE,
        text=True,
        cwd=ROOT,
        env=command_environment(home, env),
    ) as server:
        try:
            yield server, server.stdout.readline().strip()
        finally:
            server.terminate()


def browser_for(link):
    site = link.partition("/sign-in/")[0]
    return httpx2.Client(base_url=site, follow_redirects=True, trust_env=False, timeout=60)


def rows(home, query):
    with closing(sqlite3.connect(home / "groupcap.sqlite3", timeout=30)) as database:
        return database.execute(query).fetchall()


def until(look):
    deadline = time.monotonic() + 240
    while not (seen := look()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return seen


def worker_ids(home):
    names = rows(home, "select name from jobs_workerprocess")
    return {int(name.rpartition(":")[2]) for (name,) in names}


def test_a_folder_is_taken_as_far_as_a_campaign(tmp_path, tiny_models):
    home, inputs = tmp_path / "home", write_inputs(tmp_path / "in", 7)
    options = ["--videos", inputs.videos, "--captions", inputs.captions]
    with serving(home, *options, env=tiny_models) as (server, link):
        assert link.startswith("http://127.0.0.1:")
        with browser_for(link) as first, browser_for(link) as second:
            front = first.get(link)
            assert (front.status_code, front.url.path) == (200, "/")
            assert "videos" in front.text
            assert second.get(link).status_code == 410
            assert second.get("/").url.path == "/sign-in/"

        until(lambda: rows(home, "select 1 from jobs_job where finished_at is not null"))
        assert rows(home, "select state, error from jobs_job") == [("succeeded", "")]
        assert rows(home, "select count(*) > 0 from annotation_task") == [(1,)]

        until(lambda: len(worker_ids(home)) == 3)
        victim = min(worker_ids(home))
        os.kill(victim, signal.SIGKILL)
        until(lambda: len(worker_ids(home) - {victim}) == 3)

        server.kill()
        until(lambda: not worker_ids(home))


def test_a_failed_download_says_what_to_do_on_the_first_page(tmp_path, serve_folder):
    home, inputs = tmp_path / "home", write_inputs(tmp_path / "in", 2)
    no_hub = {"HF_ENDPOINT": serve_folder(tmp_path / "nothing"), "HF_HOME": str(tmp_path / "hub")}
    no_hub |= {"HF_HUB_CACHE": no_hub["HF_HOME"], "HF_TOKEN": "", "NO_PROXY": "127.0.0.1"}
    with serving(home, "--videos", inputs.videos, env=no_hub) as (server, link):
        with browser_for(link) as browser:
            browser.get(link)
            until(lambda: "Could not download" in browser.get("/").text)
            assert "HF_ENDPOINT" in browser.get("/").text
        server.send_signal(signal.SIGINT)
        assert server.wait() == 0
    assert not worker_ids(home)


def test_a_port_in_use_is_one_plain_message(groupcap):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = groupcap("serve", "--port", taken.getsockname()[1], check=False)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: Cannot listen on port")


@pytest.mark.parametrize(
    ("start", "absent"),
    [
        ("import groupcap.cli", {"django", "numpy", "torch"}),
        (
            "from groupcap.workspace import open_workspace; open_workspace(); "
            "import groupcap.server, groupcap.urls",
            {"torch", "transformers", "faiss"},
        ),
    ],
)
def test_what_is_never_imported(tmp_path, start, absent):
    printed = subprocess.check_output(
        [sys.executable, "-c", f"{start}; import sys; print(*sys.modules)"],
        cwd=ROOT,
        env=command_environment(tmp_path),
        text=True,
    )
    assert not absent & set(printed.split())
