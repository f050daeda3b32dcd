"""A release's results on one split, as the rows and tables of `modeling.core.results`."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any

from django.db.models import QuerySet

from accounts.models import Role
from curation.core.formats.paper_tables import Table
from curation.models import Release
from groupcap_common.errors import UserError
from groupcap_common.wording import counted
from modeling.core.captioners.registry import CAPTIONERS
from modeling.core.metrics.registry import MAIN_METRIC, METRICS
from modeling.core.results import breakdowns, tables
from modeling.core.results.human import HUMAN_ROW, human_row
from modeling.core.results.rows import Row, Score
from modeling.models import Result, Run
from modeling.services.runs.catalog import scored_splits
from modeling.services.runs.evaluations import Stored, baselines_of, on_same_groups, summary_of
from modeling.services.runs.files import load_json
from modeling.services.runs.human import HUMAN, HumanScore, human_notes, human_scores
from modeling.services.runs.results import BOOTSTRAPPED_NOTE, may_see_answers

TABLES = {
    "scores": "Scores",
    "abstractness": "By abstractness",
    "size": "By group size",
    "versions": "By version",
}
# Where answers are withheld, a score of fewer groups could tell something of one of them.
MIN_BLIND_GROUPS = 50
_MAX_MARK_LENGTH = 60


class NoTable(UserError):
    """Why this table cannot be made of these results, or for this reader."""


@dataclass(frozen=True)
class Entry:
    row: Row
    results: Sequence[Result] = ()  # one per seed; none for a baseline that nobody has run


@dataclass(frozen=True)
class Leaderboard:
    release: Release
    split: str
    sort: str
    results: list[Result]  # one per run, in the order of `sort`, all on the same groups
    human: dict[int, HumanScore]  # by run, for those that people have judged
    shows_answers: bool

    @cached_property
    def entries(self) -> list[Entry]:
        """A row for each system and each baseline, in the order of `sort`, then the human row."""
        systems = _systems(self.results)
        entries = [
            Entry(self._row(seeds, name), seeds)
            for seeds, name in zip(systems, _names([own[0].run for own in systems]), strict=True)
        ]
        extra = self._baselines()
        entries += [Entry(row) for row in extra if not row.is_human]
        scores = [_sort_score(entry.row, self.sort.removeprefix("-")) for entry in entries]
        order = _order(self.sort, [entry.row.name for entry in entries], scores)
        return [entries[place] for place in order] + [Entry(row) for row in extra if row.is_human]

    @property
    def rows(self) -> list[Row]:
        return [entry.row for entry in self.entries]

    @property
    def setting(self) -> str:
        total = self.release.manifest["sizes"][self.split]["groups"]
        return f"{counted(total, 'group')} of {self.split}, version {self.release.version}."

    @property
    def notes(self) -> list[str]:
        """What the leaderboard adds to the notes of every results table."""
        notes = []
        if self.split == "val" and any(result.run.summary for result in self.results):
            notes.append("Val also picked the trained models' checkpoints, which flatters them.")
        for entry in self.entries:
            replies = sum(
                (Counter(r.coverage.get("replies", {})) for r in entry.results), Counter()
            )
            if bare := [f"{n:,} {kind}" for kind, n in replies.items() if kind != "answered"]:
                name = entry.row.name_among(self.rows)
                notes.append(f"Replies of {name} with no caption: {', '.join(bare)}.")
        if any(result.is_bootstrapped for result in self.results):
            notes.append(BOOTSTRAPPED_NOTE)
        return notes + human_notes(list(self.human.values()))

    def table(self, name: str = "scores") -> Table:
        if name not in TABLES:
            raise UserError(f"The tables are {', '.join(TABLES)}, and not {name!r:.20}.")
        if name == "versions":
            return self._versions()
        if not self.results:
            others = _scored(self.split).filter(run__release__collection=self.release.collection)
            versions = sorted(set(others.values_list("run__release__version", flat=True)))
            hint = f" Versions that have some: {', '.join(map(str, versions))}." if versions else ""
            raise NoTable(f"{self.release} has no scores on {self.split} yet.{hint}")
        setting = " ".join([self.setting, *self.notes])
        if name == "scores":
            return tables.scores_table(f"Results on {self.release.collection}", self.rows, setting)
        # A band may hold only a few of the human row's groups.
        rows = [row for row in self.rows if self.shows_answers or not row.is_human]
        breakdown = self._by_size() if name == "size" else self._by_abstractness()
        return tables.breakdown_table(breakdown, rows, setting)

    def to_csv(self) -> str:
        """A line for each run, with every metric."""
        return Table("", (), (), [*map(self._run_record, self.results)], "").to_csv()

    def _row(self, seeds: Sequence[Result], name: str) -> Row:
        run = seeds[0].run
        labels = {"runs": " ".join(str(result.run_id) for result in seeds)}
        row = Row(run.model, name, run.inputs, judged=self._judged(seeds), labels=labels)
        try:
            summary = summary_of(tuple(map(Stored.of, seeds)), seeds[0].left_out)
        except UserError as error:  # One lost file must not take the other rows with it.
            return replace(row, not_run=f"{name}: {error}")
        return replace(row, summary=summary)

    def _judged(self, seeds: Sequence[Result]) -> Score | None:
        found = [self.human[result.run_id] for result in seeds if result.run_id in self.human]
        if not found:
            return None
        # The seeds were judged on the same videos, so their mean is taken to be no more precise.
        low, high = (fmean(each.interval[end] for each in found) for end in (0, 1))
        return Score.of([each.score for each in found], (low, high))

    @cached_property
    def _latest(self) -> Result | None:
        """The newest result that can be read, and that was itself scored on the table's groups."""
        for result in sorted(self.results, key=lambda result: -result.pk):
            try:
                coverage = load_json(result.evaluation_file)["coverage"]
            except UserError:
                continue
            if coverage["groups"] == result.coverage["groups"]:
                return result
        return None

    def _baselines(self) -> list[Row]:
        found = baselines_of(self._latest.evaluation_file) if self._latest else {}
        run = {result.run.model for result in self.results}
        rows = [
            Row(name, each.title, each.describe_inputs(each.make_settings(), None), found[name])
            for name, each in CAPTIONERS.items()
            if name in found and name not in run
        ]
        people = found.get(HUMAN_ROW)
        if people and (self.shows_answers or people.groups >= MIN_BLIND_GROUPS):
            rows.append(human_row(people))
        return rows

    def _by_abstractness(self) -> breakdowns.Breakdown:
        if not self.shows_answers:
            raise NoTable(
                "Abstractness is measured on the test captions, which are withheld from your role."
            )
        result = self._latest or self.results[0]
        stored = load_json(result.evaluation_file)
        stated = stored.get("stated_abstractness", [])
        if found := breakdowns.by_abstractness(stated, stored["per_group"], result.left_out):
            return found
        raise NoTable("These groups have no abstractness, which needs the videos' own captions.")

    def _by_size(self) -> breakdowns.Breakdown:
        result = self._latest or self.results[0]
        videos = [group["videos"] for group in load_json(result.predictions_file)]
        minimum = 1 if self.shows_answers else MIN_BLIND_GROUPS
        if found := breakdowns.by_size(videos, result.left_out, minimum):
            return found
        if breakdowns.by_size(videos, result.left_out):
            raise NoTable(
                f"The test captions are withheld from your role, so a band needs {minimum} groups. "
                "There are too few for two."
            )
        raise NoTable("All of these groups have the same number of videos.")

    def _versions(self) -> Table:
        """Each system's CIDEr on each version that it was run on, newest first."""
        of_version = defaultdict(list)
        for result in _scored(self.split).filter(run__release__collection=self.release.collection):
            of_version[result.run.release.version].append(result)
        if not of_version:
            raise NoTable(f"No version has scores on {self.split} yet.")
        runs: dict[object, Run] = {}
        scores: dict[object, dict[int, Score]] = defaultdict(dict)
        sizes, alike = {}, defaultdict(list)
        for version in sorted(of_version, reverse=True):
            results = on_same_groups(of_version[version])
            sizes[version] = results[0].coverage["groups"]
            alike[_references(results[0]), results[0].left_out.places].append(f"v{version}")
            repeats = Counter[object]()
            for seeds in _systems(results):
                repeats[system := _system(seeds[0].run)] += 1
                runs.setdefault(row := (system, repeats[system]), seeds[0].run)
                scores[row][version] = Score.of([each.scores[MAIN_METRIC] for each in seeds])
        lines = []
        records: list[dict[str, Any]] = []
        for (key, run), name in zip(runs.items(), _names([*runs.values()]), strict=True):
            cells = [tables.format_mean(MAIN_METRIC, scores[key].get(each)) for each in sizes]
            lines.append([name, run.inputs, *cells])
            records.append({"system": run.model, "model": name, "inputs": run.inputs})
            for version in sizes:
                score = scores[key].get(version, Score())
                records[-1] |= {f"cider_v{version}": score.mean, f"cider_v{version}_sd": score.sd}
        notes = [f"Scores on {self.split}, with the standard deviation where there are seeds."]
        notes += [
            f"{' and '.join(own)} have the same groups and references."
            for own in alike.values()
            if len(own) > 1
        ]
        if len(alike) > 1:
            notes.append("Scores on other groups or references do not compare.")
        header = ["Model", "Inputs", *(f"v{each} (n = {n:,})" for each, n in sizes.items())]
        return Table("CIDEr by version", header, lines, records, " ".join(notes))

    def _run_record(self, result: Result) -> dict[str, object]:
        run = result.run
        record: dict[str, object] = {"run": run.pk, "name": run.name, "model": run.model}
        record |= {"preset": run.preset, "seed": run.seed, "inputs": run.inputs}
        record |= {"release": self.release.version, "split": self.split}
        shared = tables.row_record(self._row([result], run.name))
        record |= {name: value for name, value in shared.items() if name not in record}
        record |= dict.fromkeys(result.undefined, "undefined")
        if human := self.human.get(run.pk):
            record |= {"human_study": human.study, "human_pairs": human.finding.pairs}
            record["human_undecided"] = human.finding.undecided + human.finding.waiting
        return record | {"collapsed": "collapsed" in result.coverage}


def leaderboard(
    release: Release, split: str = "", sort: str = "", role: Role = Role.VIEWER
) -> Leaderboard:
    """Rank a release's results by a metric, best first, or by "name". A leading "-" reverses."""
    sort = sort or MAIN_METRIC
    if (column := sort.removeprefix("-")) not in (*METRICS, HUMAN, "name"):
        raise UserError(f"Sort by name or by one of {', '.join([*METRICS, HUMAN])}.")
    if split not in ("", "val", "test"):
        raise UserError(f"Runs are scored on val and test, not on {split!r:.20}.")
    if not split:
        present = set(Result.objects.filter(run__release=release).values_list("split", flat=True))
        splits = scored_splits(release)
        split = ([each for each in splits if each in present] or splits or ["val"])[-1]
    results = on_same_groups(list(_scored(split).filter(run__release=release)))
    runs = {result.run_id for result in results}
    human = {run: score for run, score in human_scores(release, split).items() if run in runs}
    scores = {result.run_id: result.scores.get(column) for result in results}
    if column == HUMAN:
        scores |= {run: found.score for run, found in human.items()}
    order = _order(sort, [result.run.name for result in results], [*scores.values()])
    shows_answers = not results or may_see_answers(results[0], role)
    return Leaderboard(release, split, sort, [results[n] for n in order], human, shows_answers)


def _scored(split: str) -> QuerySet[Result]:
    results = Result.objects.filter(split=split).select_related("run__release")
    return results.defer("run__curves", "run__release__manifest")


def _order(sort: str, names: Sequence[str], scores: Sequence[float | None]) -> list[int]:
    column, turned = sort.removeprefix("-"), sort.startswith("-")
    if column == "name":
        return sorted(range(len(names)), key=lambda n: names[n].casefold(), reverse=turned)
    sign = 1 if (column in METRICS and METRICS[column].better == "lower") != turned else -1
    return sorted(range(len(names)), key=lambda n: (scores[n] is None, sign * (scores[n] or 0)))


def _sort_score(row: Row, column: str) -> float | None:
    score = row.judged if column == HUMAN else row.score(column)
    return score.mean if score else None


def _settings(run: Run) -> dict[str, Any]:
    return {} if run.is_uploaded else {n: v for n, v in run.config.items() if n != "seed"}


def _system(run: Run) -> tuple[str, ...]:
    """What the seeds of one system have in common. An upload is known by its name."""
    name = run.name if run.is_uploaded else ""
    return run.model, name, run.inputs, json.dumps(_settings(run), sort_keys=True)


def _systems(results: Sequence[Result]) -> list[list[Result]]:
    """The results of each system, by seed. A run with no seed, or with one twice, stands alone."""
    systems: dict[object, list[Result]] = defaultdict(list)
    repeats = Counter[object]()
    for result in sorted(results, key=lambda result: (result.run.seed or 0, result.run_id)):
        system, seed = _system(result.run), result.run.seed
        repeats[system, seed] += 1
        systems[system, seed is None, repeats[system, seed]].append(result)
    return list(systems.values())


def _names(runs: Sequence[Run]) -> list[str]:
    """Each run's name, with the settings or the number that tell it from a row that looks alike."""
    names = []
    for run in runs:
        twins = [_settings(r) for r in runs if (r.name, r.inputs) == (run.name, run.inputs)]
        own = _settings(run)
        mark = ", ".join(f"{n}={v}" for n, v in own.items() if any(t.get(n) != v for t in twins))
        if twins.count(own) > 1 or len(mark) > _MAX_MARK_LENGTH:
            mark = f"run {run.pk}"
        names.append(f"{run.name} ({mark})" if mark else run.name)
    return names


def _references(result: Result) -> str:
    return result.signature.partition("|references:")[2].partition("|")[0]
