"""The distributions of the scores, as in Figures 3 and 4 of the AbstrActs paper."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from curation.core.formats.groups import GroupLine
from curation.core.report.dataset import Dataset
from curation.core.report.histograms import histogram
from curation.core.report.items import Item, LeftOut
from curation.core.report.summaries import SUMMARY_HEADER, summary_rows
from curation.core.report.tabulating import Value, number_table

_ABSTRACTNESS = "Abstractness is the WordNet distance from a caption to its videos' own captions."
_TER = "The TER score counts a video's own captions that entail the group's caption."
_FIT = "Fit is the estimated probability that the group's caption is true of a video."
_RESCORED = " These were computed by groupcap, for imported lines."
_AGAINST = " These are the reference videos, which the caption must not describe."
_PAIRS = "pairs"


@dataclass(frozen=True)
class _Score:
    name: str
    title: str
    note: str
    read: Callable[[GroupLine], Iterable[Any]]
    counted: str
    span: tuple[float, float] | None = (0, 1)
    # A report says so where it is absent.
    expected: bool = False
    # An imported line keeps the score that it was published with under this key.
    keeps_imported: bool = False


_SCORES = (
    _Score(
        "abstractness",
        "Abstractness",
        _ABSTRACTNESS,
        lambda line: [line.abstractness],
        "captions",
        expected=True,
        keeps_imported=True,
    ),
    _Score(
        "ter",
        "TER score",
        _TER,
        lambda line: (video.ter_score for video in line.videos),
        _PAIRS,
        span=None,
        expected=True,
        keeps_imported=True,
    ),
    _Score("fit", "Fit", _FIT, lambda line: (v.fit for v in line.videos), _PAIRS, expected=True),
    _Score(
        "abstractness-rescored",
        "Abstractness, rescored",
        _ABSTRACTNESS + _RESCORED,
        lambda line: [line.raw.get("groupcap_abstractness")],
        "captions",
    ),
    _Score(
        "ter-rescored",
        "TER score, rescored",
        _TER + _RESCORED,
        lambda line: (video.raw.get("groupcap_ter_score") for video in line.videos),
        _PAIRS,
        span=None,
    ),
    _Score(
        "ter-references",
        "TER score of references",
        _TER + _AGAINST,
        lambda line: (video.ter_score for video in line.references),
        _PAIRS,
        span=None,
    ),
    _Score(
        "fit-references",
        "Fit of references",
        _FIT + _AGAINST,
        lambda line: (video.fit for video in line.references),
        _PAIRS,
    ),
)


def scores(dataset: Dataset) -> Iterator[Item]:
    rows: list[list[Value]] = []
    figures = []
    splits = [split for split in dataset.groups if not dataset.is_withheld(split)]
    for score in _SCORES:
        found = {
            split: [value for line in dataset.lines(split) for value in score.read(line)]
            for split in splits
        }
        kind = float if score.span else int
        values = {split: [*map(kind, filter(_is_number, own))] for split, own in found.items()}
        if not (known := sum(map(len, values.values()))):
            if score.expected:
                yield LeftOut(score.title, "No line of the release has this score.")
            continue
        note = score.note
        if score.counted == _PAIRS:
            note += " A pair is a caption and one video."
        if unknown := sum(map(len, found.values())) - known:
            note += f" {score.counted.capitalize()} with no score are not counted ({unknown:,})."
        if score.name == "ter":
            note += _premises_note(dataset, splits)
        if score.keeps_imported and _mixes_scorers(dataset, splits, score):
            note += " Imported lines keep their published scores, so two scorers are mixed here."
        rows += ([score.title, *row] for row in summary_rows(values))
        title = f"{score.title}, by split"
        note += dataset.without_test
        figures.append(
            histogram(score.name, title, note, values, score.title, score.counted, span=score.span)
        )
    if rows:
        note = (
            "Abstractness has a value for each caption, and the others for each caption and video."
        )
        header = ["Score", "Split", *SUMMARY_HEADER]
        yield number_table(
            "scores", "Scores", note + dataset.without_test, header, rows, text_columns=2, wide=True
        )
    yield from figures


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _premises_note(dataset: Dataset, splits: Iterable[str]) -> str:
    """A count of captions means little without the number that were tested."""
    tested = {
        video.raw["ter_premises"]
        for split in splits
        for line in dataset.lines(split)
        for video in line.videos
        if video.ter_score is not None and _is_number(video.raw.get("ter_premises"))
    }
    if len(tested) < 2:
        return ""
    return f" The videos have from {min(tested):,} to {max(tested):,} captions of their own."


def _mixes_scorers(dataset: Dataset, splits: Iterable[str], score: _Score) -> bool:
    scored = (
        line
        for split in splits
        for line in dataset.lines(split)
        if any(map(_is_number, score.read(line)))
    )
    return len({line.raw.get("source", "imported") == "imported" for line in scored}) > 1
