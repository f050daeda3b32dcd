"""Run an installed groupcap from files to a release, and open its pages. It needs no model."""

import json
import os
import re
import subprocess
import sys
import urllib.request
from pathlib import Path

import numpy as np

import groupcap
from curation.core.sample import draw_sample

COMMAND = str(Path(sys.executable).with_name("groupcap"))
os.environ["GROUPCAP_HOME"] = str(Path("home").absolute())
os.environ.pop("DATABASE_URL", None)


def run(*arguments: str) -> str:
    return subprocess.run([COMMAND, *arguments], check=True, stdout=subprocess.PIPE).stdout.decode()


def write_lines(name: str, lines: list[dict[str, object]]) -> None:
    Path(name).write_text("".join(json.dumps(line) + "\n" for line in lines))


def make_release() -> None:
    Path("videos").mkdir()
    clips = draw_sample(Path("videos"))
    write_lines("own.jsonl", [{"video_id": c.video_id, "captions": c.captions} for c in clips])
    random = np.random.default_rng(0)
    np.savez("features.npz", **{clip.video_id: random.normal(size=(4, 8)) for clip in clips})
    inputs = ["--videos", "videos", "--captions", "own.jsonl", "--features", "features.npz"]
    run("import", "demo", *inputs)
    run("build", "demo", "--size", "3")
    groups = json.loads(run("list", "groups", "demo", "--json"))
    write_lines("groups.jsonl", [{"caption": "a thing moves", "videos": groups[0]["videos"]}])
    scored = run("score", "groups.jsonl", "--captions", "own.jsonl", "--only", "abstractness")
    assert 0 < json.loads(scored)["abstractness"] < 1
    run("import", "demo", "--groups", "groups.jsonl")
    run("export", "demo", "--out", "release")
    assert json.loads(run("stats", "release", "--json"))["train"]["groups"] == 1


def open_pages() -> None:
    invitation = run("campaign", "create", "demo").strip()
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen([COMMAND, "serve", "--port", "0"], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            site = server.stdout.readline().decode().partition("/sign-in/")[0]
            for path in ("/sign-in/", invitation[invitation.index("/join/") :]):
                page = browser.open(site + path).read().decode()
                files = re.findall(r'"(/static/[^"]+)"', page)
                assert files, page
                for file in files:
                    assert browser.open(site + file).read()
        finally:
            server.terminate()


assert Path(groupcap.__file__).is_relative_to(sys.prefix), groupcap.__file__
make_release()
open_pages()
print("The installed groupcap works.")
