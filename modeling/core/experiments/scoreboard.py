"""An experiment's rows as they are scored, and the tables that they go into."""

from collections.abc import Callable, Sequence
from pathlib import Path

from curation.core.chat.store import ReplyStore
from curation.core.formats.groups import Group
from curation.core.formats.paper_tables import Table
from groupcap_common.errors import ModelError
from groupcap_common.progress import Progress
from groupcap_common.wording import counted
from modeling.core.experiments.plan import COMPARISONS, Round, System
from modeling.core.experiments.predictions import predict
from modeling.core.experiments.report import cascade_table, write_text
from modeling.core.metrics import Evaluation
from modeling.core.metrics.collapse import collapse_note
from modeling.core.metrics.left_out import LeftOut
from modeling.core.results.breakdowns import by_abstractness, by_size, stated_abstractness
from modeling.core.results.rows import Row, summarize
from modeling.core.results.tables import Anchor, breakdown_table, scores_table


class Scoreboard:
    first: Evaluation  # what it says of the groups holds for all rows

    def __init__(
        self,
        groups: Sequence[Group],
        left_out: LeftOut,
        evaluate: Callable[..., Evaluation],
        notes: list[str],
        progress: Progress,
    ) -> None:
        self._groups, self._left_out, self._evaluate = groups, left_out, evaluate
        self._notes, self._progress = notes, progress
        self.systems: list[System] = []
        self.rows: dict[str, Row] = {}
        self.examples: dict[str, Table] = {}

    def run(
        self, system: System, seeds: int, rounds: Sequence[Round], out: Path, replies: ReplyStore
    ) -> None:
        """Train what is not trained yet, write the system's predictions, and add its row."""
        self.systems.append(system)
        reason, answers = system.missing, []
        try:
            for seed in range(0 if reason else seeds if system.trains else 1):
                answers.append(predict(system, seed, rounds, out, self._progress, replies))
        except ModelError as error:  # a pretrained model is an input too
            reason = f"{system.title}: {error}"
        if reason:
            self.rows[system.key] = Row(system.key, system.title, system.inputs, not_run=reason)
            return
        written = [[" ".join(one.caption.split()) for one in own] for own, _ in answers]
        (folder := out / "predictions").mkdir(exist_ok=True)
        for seed, captions in enumerate(written):
            write_text(folder / f"{system.key}-seed-{seed}.txt", "\n".join(captions) + "\n")
        predictions, notes = answers[0]
        self._notes += notes
        if not self.examples and any(one.intermediate for one in predictions):
            self.examples["cascade"] = cascade_table(system.inputs, predictions, self._groups)
        self.rows[system.key] = self.score(system.key, system.title, system.inputs, written)

    def score(self, key: str, name: str, inputs: str, seeds: Sequence[Sequence[str]]) -> Row:
        evaluations = []
        for seed, captions in enumerate(seeds):
            self._progress(f"Scoring {key}", seed, len(seeds))
            evaluations.append(self._evaluate(captions, self._groups, left_out=self._left_out))
        if not hasattr(self, "first"):
            self.first = evaluations[0]
        summary = summarize(evaluations)
        if empty := evaluations[0].coverage["empty_predictions"]:
            self._notes.append(
                f"{key} gave no caption for {counted(empty, 'group')}, scored as empty."
            )
        for seed, counts in summary.collapses.items():
            self._notes.append(f"{key}, seed {seed}. {collapse_note(counts)}")
        return Row(key, name, inputs, summary)

    def comparisons(
        self, names: Sequence[str], others: Sequence[Row], setting: str, anchor: Anchor | None
    ) -> dict[str, Table]:
        """`others` are the rows that every table of scores ends with."""
        tables = {}
        for name in (name for name in names if name in COMPARISONS):
            rows = [self.rows[system.key] for system in self.systems if name in system.comparisons]
            tables[name] = scores_table(COMPARISONS[name], [*rows, *others], setting, anchor)
        return tables

    def breakdowns(self, rows: Sequence[Row], setting: str) -> dict[str, Table]:
        stated = stated_abstractness(self._groups)
        found = {
            "abstractness": by_abstractness(stated, self.first.per_group, self._left_out),
            "size": by_size([group.video_ids for group in self._groups], self._left_out),
        }
        return {name: breakdown_table(each, rows, setting) for name, each in found.items() if each}
