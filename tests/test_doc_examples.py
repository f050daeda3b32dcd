"""Run the docs' Python examples as they are, among the files and variables that they name."""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import groupcap
from curation.core.formats.records import VideoRecord
from curation.core.release import ReleaseFacts, write_release
from devkit.clips import write_clip
from devkit.inputs import THEMES
from tests.contrastive.kitchen import STEPS
from tests.doc_examples import EXAMPLES
from tests.modeling.training import toy
from tests.modeling.training.conftest import one_thread  # noqa: F401


def write_captions():
    rows = [(f"v{n}", "{} the {}".format(*STEPS[n % len(STEPS)])) for n in range(180)]
    with Path("captions.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("video_id", "caption"), *rows])


def write_videos():
    Path("videos").mkdir()
    for number in range(8):
        write_clip(Path("videos", f"{number}.mp4"), seed=number)


def write_predictions():
    lines = [
        {"caption": f"a man holds a {toy.THINGS[n % 4]}", "videos": [{"video_id": f"v{n}"}]}
        for n in range(100)
    ]
    toy.write_lines(Path("val.jsonl"), lines)
    Path("ours.txt").write_text("".join(f"{line['caption']}\n" for line in lines))
    Path("theirs.txt").write_text("a man holds a kite\n" * len(lines))


def write_training_release():
    toy.write_release(Path("release"), (("train", 4), ("val", 2), ("test", 2)))


def write_contrastive_run():
    write_training_release()
    for split in ("train", "val", "test"):
        lines = toy.read_lines(path := Path("release", f"{split}.jsonl"))
        others = [line["videos"][:1] for line in reversed(lines)]
        toy.write_lines(path, [a | {"references": b} for a, b in zip(lines, others, strict=True)])
    groupcap.train(Path("release"), toy.tiny_config("contrastive"), Path("run"))


def write_published_release():
    line = {"caption": "a dog runs", "videos": [{"video_id": "a"}, {"video_id": "b"}]}
    Path("path/to").mkdir(parents=True)
    write_release(
        Path("path/to/release"),
        splits={split: [line | {"group_id": split}] for split in ("train", "val", "test")},
        videos=[VideoRecord("a", ["a dog"], ["imported"]), VideoRecord("b", ["a pup"])],
        features=[(name, np.ones((2, 4), np.float32)) for name in "ab"],
        facts=ReleaseFacts("Pets", features={"name": "ones", "kind": "imported"}),
    )


def write_release_and_predictions():
    write_published_release()
    write_predictions()


def naming_variables():
    captions = [[THEMES[row % 2]] for row in range(12)]
    noise = np.random.default_rng(0).normal(0, 0.01, (12, 2))
    picked, rest = captions[::2], captions[1::2]
    return {
        "vectors": np.eye(2)[np.arange(12) % 2] + noise,
        "captions": captions,
        **dict.fromkeys(["picked", "targets", "videos"], picked),
        **dict.fromkeys(["rest", "references"], rest),
    }


# By the name of a page of today's docs, or of a released version's.
INPUTS = {
    "contrastive.md": write_contrastive_run,
    "features-and-groups.md": write_videos,
    "file-formats.md": write_captions,
    "metrics.md": write_predictions,
    "mining.md": write_captions,
    "naming.md": naming_variables,
    "python.md": write_release_and_predictions,
    "release-format.md": write_published_release,
    "training.md": write_training_release,
}


def cases():
    for page, code in EXAMPLES:
        # That one needs a server, and runs in frontend/test_api_docs_and_errors.py.
        if page != "api.md":
            downloads = "NliModel()" in code or "microsoft/" in code
            yield pytest.param(page, code, id=page, marks=[pytest.mark.real_models] * downloads)


@pytest.mark.parametrize(("page", "code"), list(cases()))
def test_the_example_runs(page, code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if "datasets" in code:
        monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", True)
        monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    # An extension's example registers itself, which must not reach the other tests.
    if ".register" in code:
        subprocess.run([sys.executable, "-c", code], check=True)
    else:
        exec(compile(code, page, "exec"), INPUTS.get(page, dict)() or {})


def test_the_released_examples_are_among_them():
    kept = Path(__file__).with_name("compatibility") / "examples-0.1.0.md"
    assert sum(code in kept.read_text() for _, code in EXAMPLES) == 12


def test_import_groupcap_offers_its_names_and_loads_none_until_asked():
    assert all(getattr(groupcap, name).__name__ == name for name in groupcap.__all__)
    probe = "import groupcap, sys; print({'numpy', 'django', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"
