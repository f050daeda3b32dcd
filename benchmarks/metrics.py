"""BLEU, CIDEr and ROUGE-L beside pycocoevalcap's, from raw text: agreement and time.

python -m benchmarks.metrics DATA_DIR
"""

import contextlib
import csv
import io
import json
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from modeling.core.metrics.columns import metric_columns
from modeling.core.metrics.ngrams import ngram_overlap
from modeling.core.metrics.resampling import bootstrap
from modeling.core.metrics.sequences import rouge_l
from modeling.core.metrics.tokenizer import tokenize, words

# Each group's first caption is the prediction, and the others are its references.
Corpus = list[list[str]]


def corpora(data: Path) -> dict[str, Corpus]:
    def lines(name: str) -> list[dict]:
        return [json.loads(line) for line in (data / name).read_bytes().splitlines()]

    msvd = defaultdict(list)
    with (data / "msvd" / "val.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            msvd[row["VideoID"], row["Start"], row["End"]].append(row["Description"])
    labels = json.loads((data / "msvd" / "training_label.json").read_bytes())
    # Neighbours in alphabetical order overlap enough to exercise every n-gram length.
    group_captions = sorted(
        line["caption"] for split in ("train", "val") for line in lines(f"abstracts/{split}.jsonl")
    )
    return {
        "VATEX": [video["captions"] for video in lines("vatex/validation.jsonl")],
        "MSVD": [*msvd.values(), *(video["caption"] for video in labels)],
        "AbstrActs": [group_captions[n - 1 : n + 1] for n in range(1, len(group_captions))],
    }


def java_tokens(corpus: Sequence[Sequence[str]]) -> dict[int, list[str]]:
    from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

    # Two MSVD captions hold a carriage return, at which the peer would shift all that follow.
    captions = {
        n: [{"caption": text.replace("\r", " ")} for text in group]
        for n, group in enumerate(corpus)
    }
    return PTBTokenizer().tokenize(captions)


def peer_scores(tokens: dict[int, list[str]]) -> dict[str, float]:
    from pycocoevalcap.bleu.bleu import Bleu
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.rouge.rouge import Rouge

    sides = {n: group[1:] for n, group in tokens.items()}, {n: g[:1] for n, g in tokens.items()}
    with contextlib.redirect_stdout(io.StringIO()):
        scores = {f"bleu{n}": v for n, v in enumerate(Bleu(4).compute_score(*sides)[0], 1)}
    scores |= {
        "cider": Cider().compute_score(*sides)[0],
        "rouge_l": Rouge().compute_score(*sides)[0],
    }
    return {name: 100 * float(value) for name, value in scores.items()}


def main(data: Path) -> None:
    for name, corpus in corpora(data).items():
        start = time.perf_counter()
        theirs = java_tokens(corpus)
        expected = peer_scores(theirs)
        peer_seconds = time.perf_counter() - start

        # The steps of `evaluate` that the peer has too.
        start = time.perf_counter()
        tokens = [[tokenize(text) for text in group] for group in corpus]
        overlap = ngram_overlap(
            [words(group[0]) for group in tokens], [list(map(words, g[1:])) for g in tokens]
        )
        assert overlap.cider is not None
        columns = metric_columns(
            {"cider": overlap.cider.tolist(), "rouge_l": [rouge_l(g[0], g[1:]) for g in tokens]},
            {"bleu": np.c_[overlap.matched, overlap.length, overlap.reference_length].tolist()},
        )
        scores = {key: metric.score(metric.rows.sum(axis=0))[0] for key, metric in columns.items()}
        seconds = time.perf_counter() - start

        start = time.perf_counter()
        bootstrap(columns, range(len(corpus)), 1000, seed=0)
        bootstrap_seconds = time.perf_counter() - start

        same = [
            " ".join(ours) == java
            for n, group in enumerate(tokens)
            for ours, java in zip(group, theirs[n], strict=True)
        ]
        gap = max(abs(scores[key] - expected[key]) for key in expected)
        print(
            f"{name}: {len(corpus):,} groups; same tokens for {sum(same):,} of {len(same):,} "
            f"captions; largest gap {gap:.1e} points; {seconds:.2f} s against {peer_seconds:.2f} s "
            f"({peer_seconds / seconds:.1f}x); 1,000 bootstrap samples in {bootstrap_seconds:.2f} s"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
