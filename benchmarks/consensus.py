"""The consensus captioner on AbstrActs val, with train as its bank.

    python -m benchmarks.consensus DATA_DIR fit|scores|entailment [--cache FOLDER]

`fit` prints the weighted method's weights, and reads only the tuning half of val. `scores` and
`entailment` report on the other half. With a cache folder, vectors, captions and NLI verdicts are
kept between runs; empty it when the method changes.
"""

import argparse
import json
import random
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from curation.core.encoders import load_text_encoder
from curation.core.formats.captions import read_captions
from curation.core.formats.groups import Group, merge_references, read_groups
from curation.core.scoring.entailment import FileCache, NliModel
from jobs.progress import Progress, silent
from modeling.core.consensus import VARIANTS, ConsensusCaptioner
from modeling.core.consensus.agreement import Agreement
from modeling.core.consensus.captioner import read_videos
from modeling.core.consensus.weighted import WeightedMethod
from modeling.core.consensus.weights import WEIGHTS
from modeling.core.folds import make_folds
from modeling.core.metrics import Evaluation, evaluate, format_score, paired_test

Captions = Mapping[str, Sequence[str]]

PENALTY = 1e-4

OPENINGS = [
    "A video of {}",
    "A video of {}",
    "A video of {}",
    "The video shows {}",
    "In this clip, {}",
    "{}",
    "What we have here is {}",
]
CLOTHES = [
    "in a blue shirt",
    "wearing a black jacket",
    "with short dark hair",
    "in a red top and jeans",
    "wearing headphones",
]
PLACES = [
    "in a room",
    "in a room with a white wall",
    "on a sunny day",
    "in front of a building",
    "next to a wooden table",
]
REMARKS = [
    ", with a window and a shelf in the background.",
    ", showcasing the skill and determination of the person.",
    ", and the camera captures the movement from a low angle.",
    ". The setting is casual, with warm lighting and a few objects around.",
    ", followed by a hand holding an object.",
    ".",
]
VAGUE = [
    "a person standing in a room",
    "a man sitting in front of a camera",
    "a group of people standing outside",
    "a hand holding an object",
]


def simulate_machine_captions(captions: Captions, seed: int) -> Captions:
    """One wordy caption a video, in the manner of SmolVLM2: 10% vague, 15% of another video."""
    chance = random.Random(seed)
    videos = sorted(captions)
    simulated = {}
    for video in videos:
        luck = chance.random()
        source = VAGUE if luck < 0.1 else captions[chance.choice(videos) if luck < 0.25 else video]
        words = chance.choice(source).split()
        if len(words) > 2 and words[1] in ("man", "woman", "person", "boy", "girl"):
            if chance.random() < 0.4:
                words[1] = "person"
            if chance.random() < 0.5:
                words.insert(2, chance.choice(CLOTHES))
        if chance.random() < 0.5:
            words.append(chance.choice(PLACES))
        text = chance.choice(OPENINGS).format(" ".join(words)) + chance.choice(REMARKS)
        simulated[video] = [text[0].upper() + text[1:]]
    return simulated


class KeptVectors:
    """The default encoder, which encodes no sentence twice."""

    def __init__(self, path: Path) -> None:
        self._path, self._encoder = path, load_text_encoder()
        self.signature, self.width = self._encoder.signature, self._encoder.width
        self._known: dict[str, np.ndarray] = {}
        if path.exists():
            with np.load(path) as kept:
                self._known = dict(zip(kept["texts"].tolist(), kept["vectors"], strict=True))

    def encode(self, texts: Sequence[str], progress: Progress = silent) -> np.ndarray:
        if new := sorted(set(texts) - self._known.keys()):
            self._known |= zip(new, self._encoder.encode(new), strict=True)
        return np.array([self._known[text] for text in texts], np.float32).reshape(-1, self.width)

    def save(self) -> None:
        np.savez(self._path, texts=list(self._known), vectors=list(self._known.values()))


class Study:
    def __init__(self, data: Path, cache: Path) -> None:
        self.cache = cache
        self.train, self.val = (
            merge_references(read_groups(data / "abstracts" / f"{split}.jsonl"))
            for split in ("train", "val")
        )
        videos = read_captions(data / "vatex" / "validation.jsonl")
        self.captions = {video.video_id: video.captions for video in videos}
        halves = make_folds([group.video_ids for group in self.val], 2, seed=0)
        self.tuning = [group for group, half in zip(self.val, halves, strict=True) if half == 0]
        self.held_out = [place for place, half in enumerate(halves) if half == 1]
        self.encoder = KeptVectors(cache / "vectors.npz")

    def of(self, groups: Sequence[Group]) -> Captions:
        return {video: self.captions[video] for group in groups for video in group.video_ids}

    def predictions(self) -> dict[str, dict[str, list[str]]]:
        """Each input's, then each method's, captions of all val."""
        path = self.cache / "predictions.json"
        if path.exists():
            return json.loads(path.read_bytes())
        noisy = {
            **simulate_machine_captions(self.of(self.tuning), seed=1),
            **simulate_machine_captions(self.of([self.val[n] for n in self.held_out]), seed=2),
        }
        inputs = {
            "All videos, all captions": (self.captions, {}),
            "Two videos, one caption each": (self.captions, {"max_videos": 2, "max_captions": 1}),
            "All videos, one simulated machine caption each": (noisy, {}),
        }
        methods = [("plain", "plain", self.train), ("weighted", "weighted", self.train)]
        written: dict[str, dict[str, list[str]]] = {name: {} for name in inputs}
        for title, variant, bank in [*methods, ("weighted, no bank", "weighted", [])]:
            captioner = ConsensusCaptioner(bank, VARIANTS[variant], encoder=self.encoder)
            for name, (captions, limits) in inputs.items():
                captioner.settings = replace(VARIANTS[variant], **limits)
                written[name][title] = captioner.caption(self.val, captions)
        self.encoder.save()
        path.write_text(json.dumps(written))
        return written


def fit(study: Study) -> None:
    """Minimise the kernel score that CIDEr-D defines: a proper scoring rule, and a smooth one."""
    tuning, own = study.tuning, study.of(study.tuning)
    agreement = Agreement([caption for group in study.train for caption in group.captions])
    examples = []

    def add(
        bank: ConsensusCaptioner,
        groups: Sequence[Group],
        captions: Captions,
        videos: int,
        weight: float,
    ) -> None:
        assert isinstance(bank.method, WeightedMethod)
        read = [read_videos(group, captions, videos, 10) for group in groups]
        for group, pool in zip(groups, bank.method.pools(read), strict=True):
            truth = agreement.table(group.captions, pool.sentences)[0]
            arrays = pool.features, pool.agreement, truth
            examples.append((weight, *(torch.tensor(a, dtype=torch.float32) for a in arrays)))

    def only(place: int) -> Captions:
        return {video: texts[place : place + 1] for video, texts in own.items()}

    full = ConsensusCaptioner(study.train, encoder=study.encoder)
    add(full, tuning, own, 6, weight=3)
    add(full, tuning, only(0), 2, weight=1)
    add(full, tuning, only(1), 2, weight=1)
    add(full, tuning, only(3), 6, weight=1)
    add(full, tuning, simulate_machine_captions(own, seed=1), 6, weight=2)
    # Train's videos have no captions here, so each quarter of val is also the other's small bank.
    quarters = make_folds([group.video_ids for group in tuning], 2, seed=0)
    parts = [[g for g, q in zip(tuning, quarters, strict=True) if q == n] for n in (0, 1)]
    for bank, groups in (parts, parts[::-1]):
        small = ConsensusCaptioner(bank, bank_video_captions=own, encoder=study.encoder)
        add(small, groups, only(0), 6, weight=0.5)
    study.encoder.save()

    size = max(len(truth) for *_, truth in examples)
    shares = torch.tensor([weight for weight, *_ in examples])
    features = torch.zeros(len(examples), size, len(WEIGHTS))
    tables, truths = torch.zeros(len(examples), size, size), torch.zeros(len(examples), size)
    absent = torch.full_like(truths, -torch.inf)
    for n, (_, rows, table, truth) in enumerate(examples):
        used = slice(len(truth))
        features[n, used], tables[n, used, used], truths[n, used] = rows, table, truth
        absent[n, used] = 0
    weights = torch.zeros(len(WEIGHTS), requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        chances = (features @ weights + absent).softmax(dim=1)
        each = (chances * ((chances[:, None] @ tables)[:, 0] - 2 * truths)).sum(dim=1)
        value = 100 * (each @ shares / shares.sum() + PENALTY * weights @ weights)
        value.backward()
        return value

    optimizer.step(loss)
    rounded = [round(weight, 2) for weight in weights.tolist()]
    print("WEIGHTS =", json.dumps(dict(zip(WEIGHTS, rounded, strict=True)), indent=4))


def scores(study: Study) -> None:
    held_out = [study.val[place] for place in study.held_out]
    for name, methods in study.predictions().items():
        print(f"\n{name}")
        half = {
            method: evaluate(
                [texts[n] for n in study.held_out], held_out, video_captions=study.captions
            )
            for method, texts in methods.items()
        }
        report("held-out half", half, ["bleu4", "cider", "rouge_l", "cocoa", "cocoa_copy_baseline"])
        whole = {method: evaluate(texts, study.val) for method, texts in methods.items()}
        report("all of val, with the tuning half", whole, ["bleu4", "cider", "rouge_l"])


def entailment(study: Study, count: int) -> None:
    places = sorted(random.Random(0).sample(study.held_out, count))
    groups = [study.val[place] for place in places]
    # Not each video's first caption, which is the two-video input.
    premises = {video: texts[1:4] for video, texts in study.captions.items()}
    nli = NliModel(cache=FileCache(study.cache / "nli.sqlite3"))
    for name, methods in list(study.predictions().items())[:2]:
        print(f"\n{name}")
        results = {
            method: evaluate(
                [methods[method][n] for n in places], groups, video_captions=premises, nli=nli
            )
            for method in ("plain", "weighted")
        }
        report(f"{count} held-out groups", results, ["ter", "ter_kept", "specificity"])


def report(title: str, results: Mapping[str, Evaluation], metrics: Sequence[str]) -> None:
    def shown(metric: str, value: float | None, span: tuple[float, float] | None) -> str:
        ends = " to ".join(format_score(metric, end) for end in span or ())
        return f"{metric} {format_score(metric, value)} ({ends})"

    for method, result in results.items():
        cells = [
            shown(metric, result.scores[metric], result.intervals[metric]) for metric in metrics
        ]
        print(f"  {title}, {method}: {', '.join(cells)}")
    test = paired_test(results["weighted"], results["plain"], samples=10_000)
    cells = [
        f"{shown(m, test[m].difference, test[m].interval)} p={test[m].p_value:.2g}" for m in metrics
    ]
    print(f"  {title}, weighted minus plain: {', '.join(cells)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("step", choices=["fit", "scores", "entailment"])
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--groups", type=int, default=150, help="how many `entailment` samples")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        cache = arguments.cache or Path(scratch)
        cache.mkdir(parents=True, exist_ok=True)
        study = Study(arguments.data, cache)
        if arguments.step == "entailment":
            entailment(study, arguments.groups)
        else:
            {"fit": fit, "scores": scores}[arguments.step](study)


if __name__ == "__main__":
    main()
