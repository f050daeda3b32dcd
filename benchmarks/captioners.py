"""Every captioner on real data: folds of AbstrActs val that share no video.

There are no frames here. Each video's ten VATEX captions, embedded, stand in for ten frames, so
no figure repeats the paper's visual experiments.

    python -m benchmarks.captioners DATA_DIR [--out DIR] [--chat-model NAME] [--seeds N]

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

FOLDS = 3
MODELS = "concat soft-align set cascade cascade-gold t5 consensus retrieval-t5"
T5_EPOCHS = 4
SHOTS = [0, 2]
# A chat model is shown what T5 and consensus read.
CHAT = {"max_videos": 2, "max_captions": 1, "max_tokens": 64, "max_requests": 2500}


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
    parser.add_argument("--chat-model", default="hf:HuggingFaceTB/SmolLM2-135M-Instruct")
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
            comparisons=["combination", "architecture"],
            models=[*MODELS.split(), arguments.chat_model],
            model_settings={name: {"epochs": T5_EPOCHS} for name in ("t5", "retrieval-t5")},
            shots=SHOTS,
            chat_settings=CHAT,
            progress=progress,
        )
        print((out / "experiment" / "report.md").read_text(encoding="utf-8"))


if __name__ == "__main__":
    main()
