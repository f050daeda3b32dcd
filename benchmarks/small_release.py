"""Retrieval T5 beside the single-video captioner, on real frame features of MSR-VTT.

Each of the 1,000 videos has one caption, and is a group of one. A seeded draw gives 500 to train
on, 50 to stop by and 450 to score.

    python -m benchmarks.small_release DATA_DIR OUT_DIR

The work is kept in OUT_DIR, and the same command resumes it.
"""

import argparse
import random
from pathlib import Path

from curation.core.formats.captions import read_captions
from curation.core.formats.features import open_features
from curation.core.formats.groups import Group
from modeling.core.config import make_config
from modeling.core.data.corpus import Corpus
from modeling.core.metrics import evaluate, paired_test
from modeling.core.runs import load_run
from modeling.core.training import train_on

MODELS = [make_config("single-video", max_frames=8), make_config("retrieval-t5", epochs=4)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    folder = arguments.data / "msrvtt"
    captions = {video.video_id: video.captions for video in read_captions(folder / "captions.txt")}
    features = dict(open_features(folder / "features"))
    videos = random.Random(0).sample(sorted(captions), len(captions))
    parts = {"train": videos[:500], "val": videos[500:550], "test": videos[550:]}
    groups = {
        split: [Group(video, [video], [], captions[video], []) for video in part]
        for split, part in parts.items()
    }
    splits = {video: split for split, part in parts.items() for video in part}

    results = []
    for config in MODELS:
        run = arguments.out / config.model
        train_on(Corpus(groups, splits, captions, features), config, run)
        written = [one.caption for one in load_run(run).caption(groups["test"], features=features)]
        results.append(found := evaluate(written, groups["test"], quick=True))
        scores = [f"{name} {found.scores[name]:.1f}" for name in ("bleu4", "rouge_l", "cider")]
        print(config.model, *scores, found.intervals["cider"], len(set(written)), "distinct")
    print("Retrieval T5 minus single-video:", paired_test(results[1], results[0])["cider"])


if __name__ == "__main__":
    main()
