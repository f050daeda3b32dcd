"""Stored evaluations, read back on the groups that all results of a table were scored on."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import lru_cache, reduce
from operator import or_
from typing import Any, NamedTuple

from curation.core.languages import ENGLISH
from modeling.core.metrics.evaluation import CAPTIONER_MARK, Evaluation
from modeling.core.metrics.left_out import LeftOut
from modeling.core.metrics.scoring import narrow
from modeling.core.results.rows import Summary, summarize
from modeling.models import Result
from modeling.services.runs.files import load_captions, load_json

_FIELDS = ("scores", "intervals", "ceilings", "undefined", "coverage")


class Stored(NamedTuple):
    """Where a result's evaluation is. Stored files never change, so this is a key for caches."""

    evaluation_file: str
    predictions_file: str
    signature: str

    @classmethod
    def of(cls, result: Result) -> "Stored":
        return cls(result.evaluation_file, result.predictions_file, result.signature)

    def load(self, left_out: LeftOut) -> Evaluation:
        stored = load_json(self.evaluation_file)
        evaluation = Evaluation.from_json(stored)
        if stored["format_version"] == 1:  # It does not name each group's videos.
            groups = load_json(self.predictions_file)
            videos = [[*group["videos"], *group["reference_videos"]] for group in groups]
            evaluation = replace(evaluation, videos=videos)
        if evaluation.left_out.places != left_out.places:
            captions = [group["caption"] for group in load_captions(self.predictions_file)]
            language = evaluation.signature_parts.get("language", ENGLISH)
            evaluation = narrow(evaluation, left_out, captions, stored["references"], language)
        return replace(evaluation, signature=signed(evaluation, self.signature))


def signed(evaluation: Evaluation, earlier: str) -> str:
    """Its signature, with what an earlier one says of how the captions were written."""
    written = "".join(earlier.partition(CAPTIONER_MARK)[1:])
    return evaluation.signature.partition(CAPTIONER_MARK)[0] + written


def fields_of(evaluation: Evaluation) -> dict[str, Any]:
    """What a `Result` holds of an evaluation, apart from the signature."""
    stored = replace(evaluation, per_group={}, counts={}, videos=[]).to_json()
    return {name: stored[name] for name in _FIELDS}


def left_out_by_any(results: Iterable[Result]) -> LeftOut:
    return reduce(or_, (result.left_out for result in results), LeftOut())


def on_same_groups(results: Sequence[Result]) -> list[Result]:
    """The results, or unsaved copies of those that were scored on more groups than the others.

    They differ where one is older than this rule, or a chat model lacked the collection's clips.
    """
    left_out, found = left_out_by_any(results), []
    for result in results:
        if result.left_out.places != left_out.places:
            result = copy(result)
            vars(result).update(_narrowed(Stored.of(result), left_out))
        found.append(result)
    return found


@lru_cache(maxsize=256)
def _narrowed(stored: Stored, left_out: LeftOut) -> dict[str, Any]:
    evaluation = stored.load(left_out)
    return fields_of(evaluation) | {"signature": evaluation.signature}


@lru_cache(maxsize=512)
def summary_of(seeds: tuple[Stored, ...], left_out: LeftOut) -> Summary:
    return summarize([each.load(left_out) for each in seeds])


@lru_cache(maxsize=32)
def baselines_of(evaluation_file: str) -> dict[str, Summary]:
    """By a baseline's name, and for people. The files of earlier versions have none."""
    return {
        name: summarize([*map(Evaluation.from_json, evaluations)])
        for name, evaluations in load_json(evaluation_file).get("baselines", {}).items()
    }
