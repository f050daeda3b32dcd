"""Check a release with clips in other people's tools: datasets, mlcroissant and lmms-eval.

    python -m benchmarks.release_tools RELEASE --python ENV/bin/python

ENV is an environment with lmms-eval and torchcodec, and without groupcap. lmms-eval and groupcap
each ask one stand-in endpoint on loopback for val's captions, and their scores must be equal.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import mlcroissant

from curation.core.release import ReleaseFolder, open_release, verify_release
from tests.fakes.openai import FakeEndpoint, parts_of

_METRICS = {"CIDEr": "cider", "BLEU_4": "bleu4", "ROUGE_L": "rouge_l"}
# As chat models answer. Both tools have to find the caption in each.
_REPLIES = (
    "{}.",
    "Sure! Here is the caption: {}.",
    "<think>They differ.</think> **{}**",
    "I'm sorry, I can't help with that.",
    "All the videos show {}. The first is indoors.",
)
_DECODE = """
import sys, datasets
for split, rows in datasets.load_dataset(sys.argv[1], "groups").items():
    frames = [video[len(video) - 1] for row in rows for video in row["videos"] if video]
    assert frames and all(frame.ndim == 3 and frame.float().std() > 1 for frame in frames)
    print(f"datasets: {split} has {len(rows)} groups, and {len(frames)} clips gave a last frame")
"""


def run(*command: object, **environment: str) -> str:
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "WANDB_MODE": "disabled"}
    done = subprocess.run(
        [*map(str, command)], env=os.environ | offline | environment, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def compare(release: ReleaseFolder, python: Path, task: str, scratch: Path) -> None:
    groups, own = release.groups("val"), release.video_captions()
    if task.endswith("_captions"):
        groups = [group for group in groups if any(map(own.get, group.video_ids))]
    shown = [(*group.video_ids, "", *group.reference_ids) for group in groups]
    replies = {
        videos: _REPLIES[place % len(_REPLIES)].format(own.get(videos[0], ["Something moves"])[0])
        for place, videos in enumerate(dict.fromkeys(shown))
    }
    out, val = scratch / task, release.path / "val.jsonl"
    with FakeEndpoint() as endpoint:
        # Each tool asks in the groups' order, and groupcap sends equal requests only once.
        turns = iter([*map(replies.get, shown), *replies.values()])
        endpoint.answer = lambda body: next(turns)
        environment = endpoint.environment | {"HF_HOME": str(scratch / "hub")}
        environment["OPENAI_API_BASE"] = environment["OPENAI_BASE_URL"]
        run(
            *(python, "-I", "-m", "lmms_eval", "--include_path", release.path / "lmms-eval"),
            # At any other verbosity it exits with 0 after an error.
            *("--verbosity", "DEBUG"),
            *("--tasks", task, "--model", "openai", "--output_path", out, "--model_args"),
            "model_version=fake,max_frames_num=4,num_concurrent=1,prefix_aware_queue=False",
            **environment,
        )
        pictures = sum(len(parts_of(body, "image_url")) for body in endpoint.calls)
        print(f"{task}: lmms-eval sent {len(endpoint.calls)} requests, with {pictures} pictures")
        inputs = ("--videos", release.path)
        if task.endswith("_captions"):
            inputs = ("--captions", release.path / "video_captions.jsonl")
        groupcap = (sys.executable, "-m", "groupcap")
        ours = scratch / "ours.json"
        ours.write_text(
            run(
                *(*groupcap, "caption", val, "--model", "openai:fake", *inputs, "--json"),
                *("--parallel", 1, "--cache", scratch / f"{task}.jsonl"),
                **environment,
            )
        )
    theirs = json.loads(next(out.rglob("*results.json")).read_text())["results"][task]
    for predictions in (ours, next(out.glob("submissions/*.json"))):
        report = run(*groupcap, "evaluate", predictions, "--references", val, "--quick", "--json")
        scores = json.loads(report)
        for metric, name in _METRICS.items():
            assert abs(theirs[f"{metric},none"] - scores[name]) < 1e-6, (metric, theirs, scores)
    print("  Both give " + ", ".join(f"{m} {scores[name]:.4f}" for m, name in _METRICS.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path)
    parser.add_argument("--python", type=Path, required=True, help="The one that has lmms-eval")
    options = parser.parse_args()
    release = open_release(options.release.resolve())

    issues = mlcroissant.Dataset(release.path / "croissant.json").metadata.ctx.issues
    assert not issues.errors and not issues.warnings, issues.report()
    print("mlcroissant: no error and no warning")
    with tempfile.TemporaryDirectory() as scratch:
        print(run(options.python, "-I", "-c", _DECODE, release.path, HF_HOME=scratch), end="")
        for task in sorted(release.path.glob("lmms-eval/groupcap_val*.yaml")):
            compare(release, options.python, task.stem, Path(scratch))
    assert not verify_release(release.path), "A tool has changed the release."


if __name__ == "__main__":
    main()
