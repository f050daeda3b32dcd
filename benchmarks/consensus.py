"""The consensus captioner on AbstrActs val, with train as its bank.

    python -m benchmarks.consensus DATA_DIR fit|scores|entailment [--cache FOLDER]

`fit` prints the weighted method's weights, and reads only the tuning half of val. `scores` and
`entailment` report on the other half. With a cache folder, the captioning model, the answers and
NLI verdicts are kept between runs; delete its predictions.json when the method changes.
"""

import argparse
import json
import random
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import torch

from curation.core.formats.groups import Group
from curation.core.scoring.entailment import NliModel
from curation.core.scoring.nli.cache import FileCache
from devkit.consensus_study import NOISES, PEOPLES_CAPTIONS, Study
from devkit.noisy_captions import Captions, weak_captions, wordy_captions
from modeling.core.consensus import VARIANTS, ConsensusCaptioner, ConsensusSettings
from modeling.core.consensus.agreement import Agreement
from modeling.core.consensus.captioner import read_groups
from modeling.core.consensus.weighted import WeightedMethod
from modeling.core.consensus.weights import WEIGHTS
from modeling.core.folds import make_folds
from modeling.core.metrics import Evaluation, evaluate, paired_test
from modeling.core.metrics.formatting import format_score

PENALTY = 1e-4


def fit(study: Study) -> None:
    """Minimise the kernel score that CIDEr-D defines: a proper scoring rule, and a smooth one."""
    tuning, own = study.tuning, study.of(study.tuning)
    agreement = Agreement([caption for group in study.train for caption in group.captions])
    examples = []

    def add(
        bank: ConsensusCaptioner,
        groups: Sequence[Group],
        captions: Captions,
        weight: float,
        **limits: int,
    ) -> None:
        assert isinstance(bank.method, WeightedMethod)
        read = read_groups(groups, captions, ConsensusSettings(**limits))
        for group, pool in zip(groups, bank.method.pools(read), strict=True):
            truth = agreement.table(group.captions, pool.sentences)[0]
            arrays = pool.features, pool.agreement, truth
            examples.append((weight, *(torch.tensor(a, dtype=torch.float32) for a in arrays)))

    def only(place: int) -> Captions:
        return {video: texts[place : place + 1] for video, texts in own.items()}

    full = ConsensusCaptioner(study.train, encoder=study.encoder)
    add(full, tuning, own, weight=2)
    add(full, tuning, only(0), weight=1, max_videos=2, linked_videos=0)
    add(full, tuning, only(1), weight=1)
    add(full, tuning, wordy_captions(own, seed=1), weight=1)
    add(full, tuning, weak_captions(own, seed=1), weight=1)
    for seed, noise in enumerate(NOISES.values()):
        add(full, tuning, study.machine.describe(tuning, noise, seed), weight=1 + noise)
    # So that the weights suit a small bank too, each quarter of val is also the other's.
    quarters = make_folds([group.video_ids for group in tuning], 2, seed=0)
    parts = [[g for g, q in zip(tuning, quarters, strict=True) if q == n] for n in (0, 1)]
    for bank, groups in (parts, parts[::-1]):
        small = ConsensusCaptioner(bank, bank_video_captions=own, encoder=study.encoder)
        add(small, groups, only(0), weight=0.5)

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
    optimizer = torch.optim.LBFGS([weights], max_iter=40, line_search_fn="strong_wolfe")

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
    for name, methods in study.predictions().items():
        print(f"\n{name}")
        results = {
            method: evaluate(texts, study.held_out, quick=True) for method, texts in methods.items()
        }
        report("held-out half", results, ["bleu4", "cider", "rouge_l"])
    print("\nThe plain method, which has nothing fitted, on all of val")
    captioner = ConsensusCaptioner(study.train, VARIANTS["plain"], encoder=study.encoder)
    for name, limits in PEOPLES_CAPTIONS.items():
        captioner.settings = replace(VARIANTS["plain"], **limits)
        found = evaluate(captioner.caption(study.val, study.captions), study.val, samples=0).scores
        print(f"  {name}:", *(f"{m} {found[m]:.2f}" for m in ("bleu4", "cider", "rouge_l")))


def entailment(study: Study, count: int, bfloat16: bool) -> None:
    """Where the two methods answer alike they score alike, so only the other groups are drawn."""
    order = random.Random(0).sample(range(len(study.held_out)), len(study.held_out))
    # Not each video's first caption, which is the two-video input.
    premises = {video: texts[1:4] for video, texts in study.captions.items()}
    nli = NliModel(cache=FileCache(study.cache / f"nli{16 if bfloat16 else 32}.sqlite3"))
    for name, methods in list(study.predictions().items())[:2]:
        differing = [n for n in order if methods["plain"][n] != methods["weighted"][n]]
        print(f"\n{name}: the methods differ on {len(differing)} of {len(order)} held-out groups")
        places = sorted(differing[:count])
        groups = [study.held_out[place] for place in places]
        results = {
            method: evaluate(
                [methods[method][n] for n in places], groups, video_captions=premises, nli=nli
            )
            for method in ("plain", "weighted")
        }
        report(f"{len(places)} of those", results, ["ter", "ter_kept", "specificity"])


def report(title: str, results: Mapping[str, Evaluation], metrics: Sequence[str]) -> None:
    def shown(metric: str, value: float | None, span: tuple[float, float] | None) -> str:
        ends = " to ".join(format_score(metric, end) for end in span or ())
        return f"{metric} {format_score(metric, value)} ({ends})"

    for method, result in results.items():
        cells = [
            shown(metric, result.scores[metric], result.intervals[metric]) for metric in metrics
        ]
        print(f"  {title}, {method}: {', '.join(cells)}")
    for other in ("plain", "weighted, each group alone"):
        if other in results:
            test = paired_test(results["weighted"], results[other])
            cells = [
                f"{shown(m, test[m].difference, test[m].interval)} p={test[m].p_value:.2g}"
                for m in metrics
            ]
            print(f"  {title}, weighted minus {other}: {', '.join(cells)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("step", choices=["fit", "scores", "entailment"])
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--groups", type=int, default=100, help="how many `entailment` samples")
    parser.add_argument("--bfloat16", action="store_true", help="quicker NLI, on some processors")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        cache = arguments.cache or Path(scratch)
        cache.mkdir(parents=True, exist_ok=True)
        study = Study(arguments.data, cache)
        if arguments.step == "entailment":
            with torch.autocast("cpu", enabled=arguments.bfloat16):
                entailment(study, arguments.groups, arguments.bfloat16)
        else:
            {"fit": fit, "scores": scores}[arguments.step](study)


if __name__ == "__main__":
    main()
