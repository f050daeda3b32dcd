"""Read results: group by group, on a leaderboard, and two side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from accounts.models import Role
from curation.core.formats.paper_tables import Table
from curation.models import Release, Split
from curation.services.releases.withholding import Readable
from groupcap_common.errors import UserError
from modeling.core.metrics.evaluation import Comparison, Evaluation, paired_test
from modeling.core.metrics.formatting import INTERVALS_NOTE, NO_INTERVAL_NOTE, ceilings_note
from modeling.core.metrics.registry import MAIN_METRIC, METRICS
from modeling.models import CAPTIONER_MARK, Result, Run
from modeling.services.runs.catalog import scored_splits
from modeling.services.runs.files import load_json
from modeling.services.runs.human import HUMAN, HumanScore, human_notes, human_scores

ORDERS = {"": "The release's order", "high": "Highest first", "low": "Lowest first"}
_HUMAN_COLUMNS = (HUMAN, "human_low", "human_high", "human_study")
_GROUP_KEYS = ("image_id", "videos", "reference_videos")
_BOOTSTRAPPED_NOTE = (
    "An earlier version of groupcap scored some of these captions. It gave no interval where "
    "shared videos join all groups. Download the captions and upload them to score them again."
)


def find_result(run: Run, split: str = "") -> Result:
    """The run's result on that split, or else on the last that it was scored on."""
    found = [result for result in run.results.all() if split in ("", result.split)]
    if not found:
        raise UserError(f"{run} has no captions{f' for {split!r:.20}' if split else ''} yet.")
    return found[-1]


def may_see_answers(result: Result, role: Role) -> bool:
    if result.is_withheld:
        return role == Role.OWNER
    return result.split != Split.TEST or not Readable(result.run.release.collection, role).is_blind


class GroupRows:
    """The groups of one result, or of two on one split, for a paginator to slice.

    `order` is by CIDEr, or by the first's lead in it. For one who may not see the answers, the
    file with the references and per-group values is never opened, and no order applies.
    """

    def __init__(self, results: Sequence[Result], role: Role, order: str = "") -> None:
        if order not in ORDERS:
            raise UserError(f"Order by high or low, not {order!r:.20}.")
        self._predictions = [load_json(result.predictions_file) for result in results]
        self.shows_answers = may_see_answers(results[0], role)
        self._private = [load_json(r.evaluation_file) for r in results if self.shows_answers]
        self._positions = list(range(len(self._predictions[0])))
        if order and self._private:
            self._positions.sort(key=self._lead, reverse=order == "high")

    def _lead(self, position: int) -> float:
        first, *rest = (each["per_group"][MAIN_METRIC][position] or 0 for each in self._private)
        return first - sum(rest)

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, part: slice) -> list[dict[str, Any]]:
        return [self._row(position) for position in self._positions[part]]

    def _row(self, position: int) -> dict[str, Any]:
        group = {key: self._predictions[0][position][key] for key in _GROUP_KEYS}
        answers = [
            {
                "caption": each[position]["caption"],
                "intermediate": each[position]["intermediate"],
                "reply": each[position].get("reply"),
                "outcome": each[position].get("outcome"),
                "values": self._values(side, position) if self._private else None,
            }
            for side, each in enumerate(self._predictions)
        ]
        references = self._private[0]["references"][position] if self._private else None
        return {"position": position, **group, "references": references, "answers": answers}

    def _values(self, side: int, position: int) -> dict[str, float | None]:
        columns = self._private[side]["per_group"]
        # Files of format 1 hold each group's connected set beside its scores.
        return {name: values[position] for name, values in columns.items() if name != "set"}


def coco_results(result: Result) -> list[dict[str, Any]]:
    """The captions as COCO result JSON, which `groupcap evaluate` and the upload read back."""
    source = {} if result.run.is_baseline else {"source": "model"}
    return [
        {"image_id": each["image_id"], "caption": each["caption"], **source}
        for each in load_json(result.predictions_file)
    ]


def paired_results(first: Run, second: Run, split: str = "") -> tuple[Result, Result]:
    """Two runs' results on one split: the one named, or else the last that both have."""
    if first.pk == second.pk or first.release_id != second.release_id:
        raise UserError("Choose two different runs of one release.")
    shared = [r.split for r in first.results.all() if second.results.filter(split=r.split).exists()]
    if not shared:
        raise UserError(f"{first} and {second} have no split that both were scored on.")
    return find_result(first, split or shared[-1]), find_result(second, split or shared[-1])


def compare(first: Result, second: Result) -> dict[str, Comparison]:
    return _paired_test(first.evaluation_file, second.evaluation_file, first.predictions_file)


@lru_cache(maxsize=64)
def _paired_test(first: str, second: str, predictions: str) -> dict[str, Comparison]:
    # Predictions name each group's videos, which evaluations of format 1 do not.
    videos = [[*group["videos"], *group["reference_videos"]] for group in load_json(predictions)]
    a, b = (Evaluation.from_json(load_json(name)) for name in (first, second))
    return paired_test(replace(a, videos=videos), b)


def metrics_of(results: Sequence[Result]) -> list[str]:
    return [name for name in METRICS if any(name in result.scores for result in results)]


def score_notes(results: Sequence[Result]) -> list[str]:
    """What to say under a table of these results' scores."""
    notes = []
    several_splits = len({result.split for result in results}) > 1
    for result in results:
        if capped := ceilings_note(result.ceilings):
            notes.append(f"{result.split.capitalize()}: {capped}" if several_splits else capped)
    several_runs = len({result.run_id for result in results}) > 1
    notes += [
        f"{result.run.name} #{result.run_id}: {result.collapse_note}"
        for result in results
        if several_runs and result.collapse_note
    ]
    for result in results:
        if result.is_bootstrapped:
            notes.append(_BOOTSTRAPPED_NOTE)
            continue
        intervals = [result.intervals[n] for n in result.scores if n not in result.undefined]
        notes += [INTERVALS_NOTE if interval else NO_INTERVAL_NOTE for interval in intervals]
    return list(dict.fromkeys(notes))


@dataclass(frozen=True)
class Leaderboard:
    release: Release
    split: str
    sort: str
    metrics: list[str]
    results: list[Result]
    # By run, for those that people have judged.
    human: dict[int, HumanScore]

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.split == "val" and any(result.run.summary for result in self.results):
            notes.append("Val also picked the trained models' checkpoints, which flatters them.")
        for result in self.results:
            replies = result.coverage.get("replies", {})
            if bare := [
                f"{n:,} {outcome}" for outcome, n in replies.items() if outcome != "answered"
            ]:
                notes.append(
                    f"{result.run} has no caption for some groups, which score as empty: "
                    f"{', '.join(bare)}."
                )
        scorings = [result.signature.partition(CAPTIONER_MARK)[0] for result in self.results]
        parts = {part for scoring in scorings for part in scoring.split("|")}
        if len({part.partition(":")[0] for part in parts}) < len(parts):
            notes.append("These rows were not all scored alike. Compare their signatures.")
        return notes + human_notes(list(self.human.values()))

    def to_csv(self) -> str:
        return Table("", (), (), [self._record(result) for result in self.results], "").to_csv()

    def _record(self, result: Result) -> dict[str, object]:
        run = result.run
        record: dict[str, object] = {"run": run.pk, "name": run.name, "model": run.model}
        record |= {"preset": run.preset, "seed": run.seed, "inputs": run.inputs}
        record |= {"release": self.release.version, "split": self.split}
        for name in self.metrics:
            low, high = result.intervals.get(name) or (None, None)
            score = "undefined" if name in result.undefined else result.scores.get(name)
            record |= {name: score, f"{name}_low": low, f"{name}_high": high}
            if any(name in each.ceilings for each in self.results):
                record[f"{name}_ceiling"] = result.ceilings.get(name)
        if self.human:
            human = self.human.get(run.pk)
            values = (human.score, *human.interval, human.study) if human else (None,) * 4
            record |= zip(_HUMAN_COLUMNS, values, strict=True)
            record["human_pairs"] = human and human.finding.pairs
            record["human_undecided"] = human and human.finding.undecided + human.finding.waiting
        return record | {
            "groups": result.coverage["groups"],
            "empty_predictions": result.coverage["empty_predictions"],
            "collapsed": "collapsed" in result.coverage,
            "undefined": " ".join(dict.fromkeys(result.undefined.values())),
            "signature": result.signature,
        }


def leaderboard(release: Release, split: str = "", sort: str = "") -> Leaderboard:
    """Rank a release's results by a metric, best first, or by "name". A leading "-" reverses."""
    sort = sort or MAIN_METRIC
    column, turned = sort.removeprefix("-"), sort.startswith("-")
    if column not in (*METRICS, HUMAN, "name"):
        raise UserError(f"Sort by name or by one of {', '.join([*METRICS, HUMAN])}.")
    if split not in ("", "val", "test"):
        raise UserError(f"Runs are scored on val and test, not on {split!r:.20}.")
    scored = Result.objects.filter(run__release=release)
    if not split:
        present = set(scored.values_list("split", flat=True))
        splits = scored_splits(release)
        split = ([each for each in splits if each in present] or splits or ["val"])[-1]
    results = list(scored.filter(split=split).select_related("run").defer("run__curves"))
    runs = {result.run_id for result in results}
    human = {run: score for run, score in human_scores(release, split).items() if run in runs}
    if column == "name":
        results.sort(key=lambda result: result.run.name.casefold(), reverse=turned)
    else:
        scores = {result.run_id: result.scores.get(column) for result in results}
        if column == HUMAN:
            scores |= {run: found.score for run, found in human.items()}
        sign = 1 if (column in METRICS and METRICS[column].better == "lower") != turned else -1
        results.sort(key=lambda r: (scores[r.run_id] is None, sign * (scores[r.run_id] or 0)))
    metrics = metrics_of(results)
    return Leaderboard(release, split, sort, metrics, results, human)
