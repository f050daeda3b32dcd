"""Every captioner on real data: folds of AbstrActs val that share no video.

There are no frames here. Each video's ten VATEX captions, embedded, stand in for ten frames, so
no figure repeats the paper's visual experiments.

    python -m benchmarks.captioners DATA_DIR [--out DIR] [--models NAME ...] [--seeds N]

With --out the work is kept, and the same command resumes it.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

from curation.core.encoders import DEFAULT_TEXT_ENCODER, load_text_encoder
from curation.core.formats.captions import read_captions
from curation.core.release import ReleaseFacts, write_release
from groupcap.cli.terminal import terminal_progress
from modeling.core import experiments

FOLDS = 4
T5_EPOCHS = 2


def build_release(data: Path, folder: Path) -> None:
    text = (data / "abstracts" / "val.jsonl").read_text(encoding="utf-8")
    lines = [json.loads(line) for line in text.splitlines()]
    members = {video["video_id"] for line in lines for video in line["videos"]}
    videos = read_captions(data / "vatex" / "validation.jsonl")
    videos = [video for video in videos if video.video_id in members]
    vectors = iter(load_text_encoder().encode([text for v in videos for text in v.captions]))
    write_release(
        folder,
        splits={"val": lines},
        videos=videos,
        features=((v.video_id, np.stack([next(vectors) for _ in v.captions])) for v in videos),
        facts=ReleaseFacts(
            "abstracts-val", features={"name": DEFAULT_TEXT_ENCODER, "kind": "text"}
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--models", nargs="+")
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, terminal_progress() as progress:
        out = arguments.out or Path(scratch)
        if not (out / "release").exists():
            build_release(arguments.data, out / "release")
        experiments.run_experiments(
            out / "release",
            out / "experiment",
            folds=FOLDS,
            seeds=arguments.seeds,
            models=arguments.models,
            model_settings={"t5": {"epochs": T5_EPOCHS}},
            progress=progress,
        )
        print((out / "experiment" / "report.md").read_text(encoding="utf-8"))


if __name__ == "__main__":
    main()
