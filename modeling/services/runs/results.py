"""Read results: group by group, and two side by side."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from accounts.models import Role
from curation.models import Split
from curation.services.releases.withholding import Readable
from groupcap_common.errors import UserError
from modeling.core.metrics.evaluation import Comparison, paired_test
from modeling.core.metrics.formatting import INTERVALS_NOTE, NO_INTERVAL_NOTE, ceilings_note
from modeling.core.metrics.left_out import LeftOut
from modeling.core.metrics.registry import MAIN_METRIC, METRICS
from modeling.models import Result, Run
from modeling.services.runs.evaluations import Stored, left_out_by_any, on_same_groups
from modeling.services.runs.files import load_captions, load_json

ORDERS = {"": "The release's order", "high": "Highest first", "low": "Lowest first"}
_GROUP_KEYS = ("image_id", "videos", "reference_videos")
BOOTSTRAPPED_NOTE = (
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
        self._left_out = left_out_by_any(results).places
        if order and self._private:
            self._positions.sort(key=self._lead, reverse=order == "high")
            self._positions.sort(key=self._left_out.__contains__)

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
        group["scored"] = position not in self._left_out
        return {"position": position, **group, "references": references, "answers": answers}

    def _values(self, side: int, position: int) -> dict[str, float | None]:
        columns = self._private[side]["per_group"]
        # Files of format 1 hold each group's connected set beside its scores.
        return {name: values[position] for name, values in columns.items() if name != "set"}


def coco_results(result: Result) -> list[dict[str, Any]]:
    """The captions as COCO result JSON, which `groupcap evaluate` and the upload read back."""
    source = {} if result.run.is_baseline else {"source": "model"}
    return [each | source for each in load_captions(result.predictions_file)]


def paired_results(first: Run, second: Run, split: str = "") -> tuple[Result, Result]:
    """Two runs' results on one split: the one named, or else the last that both have."""
    if first.pk == second.pk or first.release_id != second.release_id:
        raise UserError("Choose two different runs of one release.")
    shared = [r.split for r in first.results.all() if second.results.filter(split=r.split).exists()]
    if not shared:
        raise UserError(f"{first} and {second} have no split that both were scored on.")
    one, other = on_same_groups([find_result(run, split or shared[-1]) for run in (first, second)])
    return one, other


def compare(first: Result, second: Result) -> dict[str, Comparison]:
    return _paired_test(Stored.of(first), Stored.of(second), left_out_by_any([first, second]))


@lru_cache(maxsize=64)
def _paired_test(first: Stored, second: Stored, left_out: LeftOut) -> dict[str, Comparison]:
    return paired_test(first.load(left_out), second.load(left_out))


def metrics_of(results: Sequence[Result]) -> list[str]:
    return [name for name in METRICS if any(name in result.scores for result in results)]


def score_notes(results: Sequence[Result]) -> list[str]:
    """What to say under a table of these results' scores."""
    notes = []
    several_splits = len({result.split for result in results}) > 1
    for result in results:
        own = result.left_out.note(result.coverage["groups"]), ceilings_note(result.ceilings)
        for note in filter(None, own):
            notes.append(f"{result.split.capitalize()}: {note}" if several_splits else note)
    several_runs = len({result.run_id for result in results}) > 1
    notes += [
        f"{result.run.name} #{result.run_id}: {result.collapse_note}"
        for result in results
        if several_runs and result.collapse_note
    ]
    for result in results:
        if result.is_bootstrapped:
            notes.append(BOOTSTRAPPED_NOTE)
            continue
        intervals = [result.intervals[n] for n in result.scores if n not in result.undefined]
        notes += [INTERVALS_NOTE if interval else NO_INTERVAL_NOTE for interval in intervals]
    return list(dict.fromkeys(notes))
