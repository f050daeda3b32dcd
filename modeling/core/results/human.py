"""The human row: one of a group's captions by people, scored against the others."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace

from curation.core.formats.groups import Group
from modeling.core.metrics.evaluation import Evaluation
from modeling.core.metrics.left_out import LeftOut
from modeling.core.results.rows import Row, Summary

HUMAN_ROW = "human"
_DRAWS = 3


def score_people(
    groups: Sequence[Group], left_out: LeftOut, evaluate: Callable[..., Evaluation]
) -> list[Evaluation]:
    """An evaluation for each of a few draws. There is none unless a group has two such captions."""
    written = [
        [
            line.caption
            for line in group.lines
            if line.caption and line.raw.get("source") not in ("model", "mined")
        ]
        for group in groups
    ]
    left_out |= LeftOut(frozenset(n for n, own in enumerate(written) if len(own) < 2))
    if not (places := left_out.kept(range(len(groups)))):
        return []
    evaluations = []
    for seed in range(_DRAWS):
        draws, held_out, rest = random.Random(seed), [""] * len(groups), list(groups)
        for place in places:
            captions = list(written[place])
            held_out[place] = captions.pop(draws.randrange(len(captions)))
            rest[place] = replace(groups[place], captions=captions)
        evaluations.append(evaluate(held_out, rest, left_out=left_out))
    return evaluations


def human_row(summary: Summary) -> Row:
    total = summary.groups + len(summary.left_out.places)
    inputs = f"the videos; {summary.groups:,} of {total:,} groups, with one reference fewer"
    return Row(HUMAN_ROW, "Human, leave one out", inputs, summary, is_human=True)
